import java.time.Duration;
import java.util.List;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.processor.internals.ProcessorNode;
import org.apache.kafka.streams.processor.internals.ProcessorTopology;

/**
 * Where Kafka Streams loses or delays results and Tidemill does not, this takes the cause away, so that the
 * comparison stays exact. ORACLE_UNMENDED=1 leaves the causes in place, which shows a case of each.
 */
final class Departures {
  private static final boolean UNMENDED = System.getenv("ORACLE_UNMENDED") != null;

  /** With the default retention, windows expire before they are emitted when stream time jumps. */
  static Duration keepWindowsUntilEmitted(Duration retention) {
    return UNMENDED ? retention : Duration.ofDays(1);
  }

  /** With the default retention, a session is hidden during the last millisecond in which it is open. */
  static Duration keepOpenSessions(Duration retention) {
    return UNMENDED ? retention : retention.plusMillis(1);
  }

  /** If a join window reaches to one side only, the default retention hides a partner at its far end. */
  static Duration keepPartnersInReach(JoinWindows window, Duration retention) {
    return UNMENDED || Math.min(window.beforeMs, window.afterMs) > 0 ? retention : retention.plusMillis(1);
  }

  /**
   * An outer join skips its search for unmatched records unless `minTime` says that one is due. That field is
   * left at the last record visited, not the oldest, and is compared with the bound of the wrong side.
   */
  static void flushJoinsOnTime(List<Object> joinClocks) {
    joinClocks.forEach(clock -> set(clock, "minTime", Long.MIN_VALUE));
  }

  static List<Object> joinClocks(TopologyTestDriver driver) {
    if (UNMENDED) {
      return List.of();
    }
    var topology = (ProcessorTopology) get(TopologyTestDriver.class, "processorTopology", driver);
    return topology.processors().stream()
        .map(node -> get(ProcessorNode.class, "processor", node))
        .filter(processor -> processor != null && processor.getClass().getName().contains("KStreamKStreamJoin"))
        .map(join -> get(join.getClass().getSuperclass(), "sharedTimeTracker", join))
        .toList();
  }

  private static Object get(Class<?> type, String name, Object owner) {
    try {
      var field = type.getDeclaredField(name);
      field.setAccessible(true);
      return field.get(owner);
    } catch (ReflectiveOperationException changed) {
      throw new AssertionError(changed);
    }
  }

  private static void set(Object owner, String name, long value) {
    try {
      var field = owner.getClass().getDeclaredField(name);
      field.setAccessible(true);
      field.setLong(owner, value);
    } catch (ReflectiveOperationException changed) {
      throw new AssertionError(changed);
    }
  }
}
