import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KTable;

/** Joins of a stream or a table with a plain or versioned table. */
final class TableJoins {
  static final Function<String, String> FOREIGN_KEY = App::tag;

  static void addTo(Map<String, Operator> all) {
    addJoins(all, "", App::plain);
    addJoins(all, "_versioned", App::versioned);
    all.put("lookup_inner_grace", app ->
        app.input("left").join(app.versioned("right"), App::pair, grace(app)).to("out"));
    all.put("lookup_left_grace", app ->
        app.input("left").leftJoin(app.versioned("right"), App::pair, grace(app)).to("out"));
  }

  private static void addJoins(
      Map<String, Operator> all, String kind, BiFunction<App, String, KTable<String, String>> table) {
    Function<App, KTable<String, String>> left = app -> table.apply(app, "left");
    Function<App, KTable<String, String>> right = app -> table.apply(app, "right");
    all.put("lookup_inner" + kind, app -> app.input("left").join(right.apply(app), App::pair).to("out"));
    all.put("lookup_left" + kind, app -> app.input("left").leftJoin(right.apply(app), App::pair).to("out"));
    all.put("table_join_inner" + kind, app -> App.write(left.apply(app).join(right.apply(app), App::pair)));
    all.put("table_join_left" + kind, app -> App.write(left.apply(app).leftJoin(right.apply(app), App::pair)));
    all.put("table_join_outer" + kind, app -> App.write(left.apply(app).outerJoin(right.apply(app), App::pair)));
    all.put("foreign_key_inner" + kind, app ->
        App.write(left.apply(app).join(right.apply(app), FOREIGN_KEY, App::pair)));
    all.put("foreign_key_left" + kind, app ->
        App.write(left.apply(app).leftJoin(right.apply(app), FOREIGN_KEY, App::pair)));
  }

  private static Joined<String, String, String> grace(App app) {
    return Joined.with(Serdes.String(), Serdes.String(), Serdes.String(), "held", app.duration("grace"));
  }
}
