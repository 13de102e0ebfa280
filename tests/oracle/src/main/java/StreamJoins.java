import java.util.Map;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.StreamJoined;

/** Joins of two streams. */
final class StreamJoins {
  static void addTo(Map<String, Operator> all) {
    all.put("stream_join_inner", app ->
        app.input("left").join(app.input("right"), App::pair, window(app), stores(app)).to("out"));
    all.put("stream_join_left", app ->
        app.input("left").leftJoin(app.input("right"), App::pair, window(app), stores(app)).to("out"));
    all.put("stream_join_outer", app ->
        app.input("left").outerJoin(app.input("right"), App::pair, window(app), stores(app)).to("out"));
  }

  static JoinWindows window(App app) {
    return JoinWindows.ofTimeDifferenceAndGrace(app.duration("before"), app.duration("grace"))
        .after(app.duration("after"));
  }

  static StreamJoined<String, String, String> stores(App app) {
    return StreamJoined.with(new Storage(retention -> Departures.keepPartnersInReach(window(app), retention)));
  }
}
