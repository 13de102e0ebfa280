import java.util.Map;
import org.apache.kafka.streams.kstream.EmitStrategy;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;

/** Several operators in a row, most of them across a repartition topic. */
final class Chains {
  static void addTo(Map<String, Operator> all) {
    all.put("chain_word_count", app ->
        App.write(app.input("left").flatMapValues(Stateless::letters).groupBy((key, letter) -> letter).count()));
    all.put("chain_rekey_table", app -> App.write(rekeyed(app).toTable()));
    all.put("chain_rekey_window", app -> Windows.write(Windows.sum(
        rekeyed(app).groupByKey().windowedBy(Windows.tumbling(app)).emitStrategy(EmitStrategy.onWindowClose()))));
    all.put("chain_rekey_sessions", app ->
        Windows.write(Windows.sum(rekeyed(app).groupByKey().windowedBy(Windows.sessions(app)))));
    all.put("chain_rekey_lookup", app -> rekeyed(app).leftJoin(app.plain("right"), App::pair).to("out"));
    all.put("chain_rekey_join", app -> rekeyed(app)
        .leftJoin(app.input("right"), App::pair, StreamJoins.window(app), StreamJoins.stores(app)).to("out"));
    all.put("chain_join_window", app -> Windows.write(Windows.sum(app.input("left")
        .outerJoin(app.input("right"), App::pair, StreamJoins.window(app), StreamJoins.stores(app))
        .groupByKey().windowedBy(Windows.tumbling(app)))));
    all.put("chain_reduce_regroup", app ->
        App.write(Tables.history(app.input("left").groupByKey().reduce((sum, value) -> App.add(value, sum)))));
    all.put("chain_suppress_lookup", app ->
        app.input("left").leftJoin(Aggregates.suppress(app, app.plain("right")), App::pair).to("out"));
    all.put("chain_filter_join", app ->
        App.write(Tables.wanted(app.plain("left")).outerJoin(sums(app), App::pair)));
    all.put("chain_join_regroup", app ->
        App.write(Tables.history(app.plain("left").leftJoin(app.plain("right"), App::add))));
    all.put("chain_foreign_key_regroup", app ->
        App.write(Tables.history(app.plain("left").join(app.plain("right"), TableJoins.FOREIGN_KEY, App::add))));
  }

  private static KStream<String, String> rekeyed(App app) {
    return app.input("left").selectKey((key, value) -> App.tag(value));
  }

  private static KTable<String, String> sums(App app) {
    return Aggregates.sum(app.input("right").groupByKey());
  }
}
