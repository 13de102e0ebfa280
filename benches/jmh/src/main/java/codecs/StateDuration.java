package codecs;

import java.time.Duration;
import java.time.Instant;

/** The plain model that every codec starts from and ends at. */
record StateDuration(String id, Instant time, Position position, Duration duration) {
  private static final long NANOS_PER_SECOND = 1_000_000_000;

  enum Position {
    OFF,
    ON
  }

  static StateDuration ofNanos(String id, long time, Position position, long duration) {
    return new StateDuration(id, Instant.ofEpochSecond(0, time), position, Duration.ofNanos(duration));
  }

  long epochNanos() {
    return Math.addExact(Math.multiplyExact(time.getEpochSecond(), NANOS_PER_SECOND), time.getNano());
  }
}
