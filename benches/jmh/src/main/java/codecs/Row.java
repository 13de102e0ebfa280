package codecs;

import java.util.Map;
import java.util.OptionalDouble;

/** What was measured for one format. */
record Row(String format, long bytes, Map<Direction, Times> times) {
  enum Direction {
    SERIALIZE("serialize", "Serialize"),
    DESERIALIZE("deserialize", "Deserialize");

    /** The name of the criterion group, and of the JMH method. */
    final String benchmark;

    final String title;

    Direction(String benchmark, String title) {
      this.benchmark = benchmark;
      this.title = title;
    }
  }

  /** Nanoseconds a message. Not every format has a Java peer. */
  record Times(double tidemill, OptionalDouble java) {
    double longest() {
      return Math.max(tidemill, java.orElse(0));
    }
  }

  double roundTrip() {
    return times.values().stream().mapToDouble(Times::tidemill).sum();
  }
}
