import java.util.Map;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Windowed;

/** Several operators in a row, most of them across a repartition topic. */
final class Chains {
  static void addTo(Map<String, Operator> all) {
    addStreams(all);
    addTables(all);
  }

  private static void addStreams(Map<String, Operator> all) {
    all.put("chain_word_count", app ->
        App.write(app.input("left").flatMapValues(Stateless::letters).groupBy((key, letter) -> letter).count()));
    all.put("chain_rekey_table", app -> App.write(rekeyed(app, "left").toTable()));
    all.put("chain_rekey_window", app -> Windows.write(finals(app, rekeyed(app, "left"))));
    all.put("chain_rekey_sessions", app ->
        Windows.write(Windows.sum(rekeyed(app, "left").groupByKey().windowedBy(Windows.sessions(app)))));
    all.put("chain_rekey_lookup", app -> rekeyed(app, "left").leftJoin(app.plain("right"), App::pair).to("out"));
    all.put("chain_rekey_join", app -> rekeyed(app, "left")
        .leftJoin(app.input("right"), App::pair, StreamJoins.window(app), StreamJoins.stores(app)).to("out"));
    all.put("chain_rekey_both_join", app -> outerJoin(app, rekeyed(app, "left"), rekeyed(app, "right")).to("out"));
    all.put("chain_self_join", app -> {
      var stream = app.input("left");
      outerJoin(app, stream.filter((key, value) -> App.isWanted(value)), stream.mapValues(App::tag)).to("out");
    });
    all.put("chain_join_window", app -> Windows.write(Windows.sum(
        outerJoin(app, app.input("left"), app.input("right")).groupByKey().windowedBy(Windows.tumbling(app)))));
    all.put("chain_window_window", app -> Windows.write(Windows.sum(
        finals(app, app.input("left")).toStream((key, sum) -> "all").groupByKey().windowedBy(Windows.sessions(app)))));
    all.put("chain_lookup_own_sum", app -> {
      var stream = app.input("left");
      stream.leftJoin(Aggregates.sum(stream.groupByKey()), App::pair).to("out");
    });
  }

  private static void addTables(Map<String, Operator> all) {
    all.put("chain_reduce_regroup", app ->
        App.write(Tables.history(app.input("left").groupByKey().reduce((sum, value) -> App.add(value, sum)))));
    all.put("chain_sessions_regroup", app -> App.write(
        Windows.sum(app.input("left").groupByKey().windowedBy(Windows.sessions(app)))
            .groupBy((session, sum) -> KeyValue.pair(session.key(), sum)).count()));
    all.put("chain_regroup_join", app ->
        App.write(Tables.history(app.plain("left")).leftJoin(app.plain("right"), App::pair)));
    all.put("chain_suppress_lookup", app ->
        app.input("left").leftJoin(Aggregates.suppress(app, app.plain("right")), App::pair).to("out"));
    all.put("chain_suppress_join", app ->
        App.write(Aggregates.suppress(app, app.plain("left")).join(app.plain("right"), App::pair)));
    all.put("chain_versioned_lookup", app -> app.input("left")
        .leftJoin(Tables.wanted(app.versioned("right")).mapValues(value -> value + "!"), App::pair).to("out"));
    all.put("chain_filter_join", app -> App.write(
        Tables.wanted(app.plain("left")).outerJoin(Aggregates.sum(app.input("right").groupByKey()), App::pair)));
    all.put("chain_join_filter", app ->
        App.write(Tables.wanted(app.plain("left").outerJoin(app.plain("right"), App::add))));
    all.put("chain_join_join", app ->
        App.write(app.plain("left").join(app.plain("right"), App::pair).outerJoin(app.plain("third"), App::pair)));
    all.put("chain_join_regroup", app ->
        App.write(Tables.history(app.plain("left").leftJoin(app.plain("right"), App::add))));
    all.put("chain_foreign_key_regroup", app ->
        App.write(Tables.history(app.plain("left").join(app.plain("right"), TableJoins.FOREIGN_KEY, App::add))));
  }

  private static KStream<String, String> rekeyed(App app, String topic) {
    return app.input(topic).selectKey((key, value) -> App.tag(value));
  }

  private static KStream<String, String> outerJoin(
      App app, KStream<String, String> left, KStream<String, String> right) {
    return left.outerJoin(right, App::pair, StreamJoins.window(app), StreamJoins.stores(app));
  }

  private static KTable<Windowed<String>, String> finals(App app, KStream<String, String> stream) {
    return Windows.sum(
        stream.groupByKey().windowedBy(Windows.tumbling(app)).emitStrategy(EmitStrategy.onWindowClose()));
  }
}
