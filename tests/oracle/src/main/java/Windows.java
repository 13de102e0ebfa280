import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.kstream.Suppressed.BufferConfig;

/** Each kind of window, with each aggregate and each way to emit. */
final class Windows {
  private static final Initializer<String> ZERO = () -> "0";
  private static final Aggregator<String, String, String> ADD = (key, value, sum) -> App.add(sum, value);
  private static final Aggregator<String, String, String> ADD_OR_DELETE =
      (key, value, sum) -> App.addOrDelete(sum, value);
  private static final Merger<String, String> MERGE = (key, one, other) -> App.pair(one, other);

  static void addTo(Map<String, Operator> all) {
    addTimeWindows(all, "tumbling", (app, grouped) -> grouped.windowedBy(tumbling(app)));
    addTimeWindows(all, "hopping", (app, grouped) -> grouped.windowedBy(hopping(app)));
    addTimeWindows(all, "sliding", (app, grouped) -> grouped.windowedBy(sliding(app)));
    addSessions(all);
    all.put("tumbling_cogroup", app -> write(Aggregates.cogroup(app).windowedBy(tumbling(app)).aggregate(ZERO)));
    all.put("hopping_cogroup", app -> write(Aggregates.cogroup(app).windowedBy(hopping(app)).aggregate(ZERO)));
    all.put("sliding_cogroup", app -> write(Aggregates.cogroup(app).windowedBy(sliding(app)).aggregate(ZERO)));
    all.put("session_cogroup", app -> write(Aggregates.cogroup(app).windowedBy(sessions(app)).aggregate(ZERO, MERGE)));
    all.put("hopping_delete", app -> write(everything(app).windowedBy(hopping(app)).aggregate(ZERO, ADD_OR_DELETE)));
    all.put("session_delete", app ->
        write(everything(app).windowedBy(sessions(app)).aggregate(ZERO, ADD_OR_DELETE, MERGE)));
    all.put("hopping_time_limit", app ->
        write(Aggregates.suppress(app, sum(everything(app).windowedBy(hopping(app))))));
  }

  private static void addTimeWindows(Map<String, Operator> all, String kind,
      BiFunction<App, KGroupedStream<String, String>, TimeWindowedKStream<String, String>> window) {
    Function<App, TimeWindowedKStream<String, String>> windowed = app -> window.apply(app, everything(app));
    all.put(kind + "_count", app -> writeBytes(
        windowed.apply(app).count(), WindowedSerdes.timeWindowedSerdeFrom(String.class, app.millis("size"))));
    all.put(kind + "_reduce", app -> write(window.apply(app, values(app)).reduce(App::add)));
    all.put(kind + "_aggregate", app -> write(sum(windowed.apply(app))));
    all.put(kind + "_on_close", app -> write(sum(windowed.apply(app).emitStrategy(EmitStrategy.onWindowClose()))));
    all.put(kind + "_suppress", app -> write(untilClosed(sum(windowed.apply(app)))));
  }

  private static void addSessions(Map<String, Operator> all) {
    Function<App, SessionWindowedKStream<String, String>> windowed = app -> everything(app).windowedBy(sessions(app));
    all.put("session_count", app ->
        writeBytes(windowed.apply(app).count(), WindowedSerdes.sessionWindowedSerdeFrom(String.class)));
    all.put("session_reduce", app -> write(values(app).windowedBy(sessions(app)).reduce(App::add)));
    all.put("session_aggregate", app -> write(sum(windowed.apply(app))));
    all.put("session_on_close", app -> write(sum(windowed.apply(app).emitStrategy(EmitStrategy.onWindowClose()))));
    all.put("session_suppress", app -> write(untilClosed(sum(windowed.apply(app)))));
  }

  static TimeWindows tumbling(App app) {
    return TimeWindows.ofSizeAndGrace(app.duration("size"), app.duration("grace"));
  }

  private static TimeWindows hopping(App app) {
    return tumbling(app).advanceBy(app.duration(app.millis("advance") < app.millis("size") ? "advance" : "size"));
  }

  private static SlidingWindows sliding(App app) {
    return SlidingWindows.ofTimeDifferenceAndGrace(app.duration("size"), app.duration("grace"));
  }

  static SessionWindows sessions(App app) {
    return SessionWindows.ofInactivityGapAndGrace(app.duration("size"), app.duration("grace"));
  }

  private static KGroupedStream<String, String> everything(App app) {
    return app.input("left").groupByKey();
  }

  /** A reducer's null result means deletion, so it cannot be given null values. */
  private static KGroupedStream<String, String> values(App app) {
    return app.input("left").filter((key, value) -> value != null).groupByKey();
  }

  static KTable<Windowed<String>, String> sum(TimeWindowedKStream<String, String> windowed) {
    return windowed.aggregate(ZERO, ADD, Materialized.with(Serdes.String(), Serdes.String()));
  }

  static KTable<Windowed<String>, String> sum(SessionWindowedKStream<String, String> windowed) {
    return windowed.aggregate(ZERO, ADD, MERGE, Materialized.with(Serdes.String(), Serdes.String()));
  }

  private static KTable<Windowed<String>, String> untilClosed(KTable<Windowed<String>, String> table) {
    return table.suppress(Suppressed.untilWindowCloses(BufferConfig.unbounded()));
  }

  static void write(KTable<Windowed<String>, String> table) {
    table.toStream((key, value) -> key.key() + " " + key.window().start() + ".." + key.window().end())
        .to("out", Produced.with(Serdes.String(), Serdes.String()));
  }

  /** Shows the layout of windowed keys on a topic. */
  private static void writeBytes(KTable<Windowed<String>, Long> table, Serde<Windowed<String>> keys) {
    table.toStream().to("out", Produced.with(keys, Serdes.Long()));
  }
}
