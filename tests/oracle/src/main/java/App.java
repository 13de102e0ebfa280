import java.time.Duration;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** A topology under construction, with the parameters of its case and the pieces that operators share. */
final class App extends StreamsBuilder {
  private final Map<String, Long> parameters;

  App(Map<String, Long> parameters) {
    this.parameters = parameters;
  }

  long millis(String parameter) {
    return parameters.get(parameter);
  }

  Duration duration(String parameter) {
    return Duration.ofMillis(millis(parameter));
  }

  KStream<String, String> input(String topic) {
    return stream(topic);
  }

  KTable<String, String> plain(String topic) {
    return table(topic, Materialized.<String, String, KeyValueStore<Bytes, byte[]>>as(topic + "-rows"));
  }

  KTable<String, String> versioned(String topic) {
    return table(topic, versions(topic + "-rows"));
  }

  Materialized<String, String, KeyValueStore<Bytes, byte[]>> versions(String name) {
    return Materialized.as(Stores.persistentVersionedKeyValueStore(name, duration("history")));
  }

  static void write(KTable<String, ?> table) {
    table.toStream().mapValues(value -> value == null ? null : value.toString())
        .to("out", Produced.with(Serdes.String(), Serdes.String()));
  }

  /** The first letter of a value, as a new key. An x gives none. */
  static String tag(String value) {
    return value == null || value.startsWith("x") ? null : value.substring(0, 1);
  }

  static boolean isWanted(String value) {
    return !"b".equals(tag(value));
  }

  static String pair(Object left, Object right) {
    return "(" + left + " " + right + ")";
  }

  static String add(String aggregate, String value) {
    return aggregate + "+" + value;
  }

  static String subtract(String aggregate, String value) {
    return aggregate + "-" + value;
  }

  /** Deletes the row for a value that is not wanted. */
  static String addOrDelete(String aggregate, String value) {
    return isWanted(value) ? add(aggregate, value) : null;
  }
}
