import java.util.Map;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.KGroupedTable;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;

/** Plain and versioned tables, and their regrouping. */
final class Tables {
  static void addTo(Map<String, Operator> all) {
    all.put("table_source", app -> App.write(app.plain("left")));
    all.put("table_to_topic", app -> app.plain("left").toStream().to("out"));
    all.put("table_of_stream", app -> App.write(app.input("left").toTable(Materialized.as("rows"))));
    all.put("table_filter", app -> App.write(wanted(app.plain("left"))));
    all.put("table_map_values", app -> App.write(app.plain("left").mapValues(value -> value + "!")));
    all.put("table_materialize", app ->
        App.write(wanted(app.plain("left").mapValues(value -> value + "!", Materialized.as("mapped")))));
    all.put("regroup_count", app -> App.write(byTag(app.plain("left")).count()));
    all.put("regroup_reduce", app -> App.write(byTag(app.plain("left")).reduce(App::add, App::subtract)));
    all.put("regroup_aggregate", app -> App.write(history(app.plain("left"))));
    all.put("regroup_delete", app -> App.write(byTag(app.plain("left")).aggregate(
        () -> "0",
        (key, value, sum) -> App.add(sum, value),
        (key, value, sum) -> sum.endsWith(value) ? null : App.subtract(sum, value))));
    all.put("versioned_source", app -> App.write(app.versioned("left")));
    all.put("versioned_of_stream", app -> App.write(app.input("left").toTable(app.versions("rows"))));
    all.put("versioned_filter", app -> App.write(wanted(app.versioned("left"))));
    all.put("versioned_regroup", app -> App.write(history(app.versioned("left"))));
  }

  static KTable<String, String> wanted(KTable<String, String> table) {
    return table.filter((key, value) -> App.isWanted(value));
  }

  /** All that was added to and subtracted from each group, in order. */
  static KTable<String, String> history(KTable<String, String> table) {
    return byTag(table).aggregate(
        () -> "0", (key, value, sum) -> App.add(sum, value), (key, value, sum) -> App.subtract(sum, value));
  }

  /** Groups by the first letter of the value, where x is no group. */
  private static KGroupedTable<String, String> byTag(KTable<String, String> table) {
    return table.groupBy((key, value) -> KeyValue.pair(App.tag(value), value));
  }
}
