import java.util.Map;
import org.apache.kafka.streams.kstream.CogroupedKStream;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.Suppressed.BufferConfig;

/** Aggregates without windows, and suppression for a time. */
final class Aggregates {
  static void addTo(Map<String, Operator> all) {
    all.put("count", app -> App.write(app.input("left").groupByKey().count()));
    all.put("reduce", app -> App.write(app.input("left").groupByKey().reduce(App::add)));
    all.put("aggregate", app -> App.write(sum(app.input("left").groupByKey())));
    all.put("aggregate_delete", app -> App.write(
        app.input("left").groupByKey().aggregate(() -> "0", (key, value, sum) -> App.addOrDelete(sum, value))));
    all.put("group_by", app -> App.write(sum(app.input("left").groupBy((key, value) -> App.tag(value)))));
    all.put("cogroup", app -> App.write(cogroup(app).aggregate(() -> "0")));
    all.put("suppress_table", app -> App.write(suppress(app, app.plain("left"))));
    all.put("suppress_aggregate", app -> App.write(suppress(app, sum(app.input("left").groupByKey()))));
  }

  static KTable<String, String> sum(KGroupedStream<String, String> grouped) {
    return grouped.aggregate(() -> "0", (key, value, sum) -> App.add(sum, value));
  }

  static CogroupedKStream<String, String> cogroup(App app) {
    return app.input("left").groupByKey().<String>cogroup((key, value, sum) -> App.add(sum, value))
        .cogroup(app.input("right").groupByKey(), (key, value, sum) -> App.subtract(sum, value));
  }

  static <K> KTable<K, String> suppress(App app, KTable<K, String> table) {
    return table.suppress(Suppressed.untilTimeLimit(app.duration("wait"), BufferConfig.unbounded()));
  }
}
