import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.StreamsConfig.InternalConfig;
import org.apache.kafka.streams.TopologyTestDriver;
import org.apache.kafka.streams.test.TestRecord;

/** Runs one case on a driver of its own. */
final class Driver {
  static Case.Answer run(Operator operator, Case test) {
    var steps = new ArrayList<List<Case.Message>>();
    var app = new App(test.parameters());
    operator.build(app);
    try (var driver = new TopologyTestDriver(app.build(), settings(), Instant.EPOCH)) {
      var joinClocks = Departures.joinClocks(driver);
      for (var step : test.steps()) {
        Departures.flushJoinsOnTime(joinClocks);
        if (step.send() == null) {
          driver.advanceWallClockTime(Duration.ofMillis(step.pause()));
        } else {
          send(driver, step.send());
        }
        steps.add(test.outputs().stream().flatMap(topic -> read(driver, topic).stream()).toList());
      }
      return new Case.Answer(steps, null);
    } catch (RuntimeException failure) {
      return new Case.Answer(steps, failure.getMessage() + ": " + failure.getCause());
    }
  }

  private static Properties settings() {
    var settings = new Properties();
    // The state directory is named after the application, and closing a driver empties it.
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "oracle-" + Thread.currentThread().getName());
    settings.put(StreamsConfig.STATE_DIR_CONFIG, System.getProperty("oracle.state"));
    settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    settings.put(StreamsConfig.DSL_STORE_SUPPLIERS_CLASS_CONFIG, Storage.class);
    settings.put(StreamsConfig.ROCKSDB_CONFIG_SETTER_CLASS_CONFIG, Storage.QuickToOpen.class);
    settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0L);
    settings.put(InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
    settings.put(InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_WINDOWED_AGGREGATION, 0L);
    return settings;
  }

  private static void send(TopologyTestDriver driver, Case.Message message) {
    var headers = new RecordHeaders();
    message.headers().forEach(header -> headers.add(header.get(0), bytes(header.get(1))));
    driver.createInputTopic(message.topic(), new ByteArraySerializer(), new ByteArraySerializer())
        .pipeInput(new TestRecord<>(bytes(message.key()), bytes(message.value()), headers, message.time()));
  }

  private static List<Case.Message> read(TopologyTestDriver driver, String topic) {
    var output = driver.createOutputTopic(topic, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    return output.readRecordsToList().stream().map(record -> {
      var headers = Arrays.stream(record.headers().toArray())
          .map(header -> Arrays.asList(header.key(), text(header.value())));
      return new Case.Message(topic, text(record.key()), text(record.value()), record.timestamp(), headers.toList());
    }).toList();
  }

  private static byte[] bytes(String text) {
    return text == null ? null : text.getBytes(ISO_8859_1);
  }

  private static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, ISO_8859_1);
  }
}
