import java.util.List;
import java.util.Map;

/** An operator, its parameters in milliseconds, and its input. */
record Case(String operator, Map<String, Long> parameters, List<String> outputs, List<Step> steps) {
  /** Sends a record or, if there is none, moves the wall clock. */
  record Step(Message send, long pause) {}

  /** A record. Each character of its texts stands for one byte. */
  record Message(String topic, String key, String value, long time, List<List<String>> headers) {}

  /** What each step wrote, up to the step that failed, if one did. */
  record Answer(List<List<Message>> steps, String failure) {}
}
