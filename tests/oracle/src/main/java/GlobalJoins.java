import java.util.Map;

/** Joins of a stream with a global table. */
final class GlobalJoins {
  static void addTo(Map<String, Operator> all) {
    all.put("global_inner", app -> app.input("left")
        .join(app.<String, String>globalTable("right"), (key, value) -> App.tag(value), App::pair).to("out"));
    all.put("global_left", app -> app.input("left")
        .leftJoin(app.<String, String>globalTable("right"), (key, value) -> App.tag(value), App::pair).to("out"));
  }
}
