import java.util.Properties;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;

/**
 * Sets up and starts a baseline, exactly-once.
 *
 * <p>Arguments are key=value pairs, of which the last for a key counts. bootstrap is required, and
 * tuned=false keeps the defaults of Kafka's clients and of RocksDB. Any key with a dot goes to Kafka Streams
 * as it is.
 */
final class Launcher {
  static Properties parse(String[] argv) {
    var args = new Properties();
    for (var pair : argv) args.put(pair.split("=", 2)[0], pair.split("=", 2)[1]);
    return args;
  }

  static Properties config(Properties args) {
    var config = new Properties();
    config.put("application.id", "baseline-" + ProcessHandle.current().pid());
    config.put("bootstrap.servers", args.getProperty("bootstrap"));
    config.put("processing.guarantee", "exactly_once_v2");
    if (Boolean.parseBoolean(args.getProperty("tuned", "true"))) {
      config.put("statestore.cache.max.bytes", String.valueOf(256 << 20));
      config.put("consumer.max.poll.records", "10000");
      config.put("producer.batch.size", String.valueOf(512 << 10));
      config.put("buffered.records.per.partition", "100000");
      config.put("producer.linger.ms", "10");
      config.put("producer.send.buffer.bytes", "-1");
      config.put("consumer.receive.buffer.bytes", "-1");
      config.put("restore.consumer.max.poll.records", "50000");
      config.put("restore.consumer.max.partition.fetch.bytes", String.valueOf(8 << 20));
      // A fetch that waits on a finished partition would hold up the others.
      config.put("restore.consumer.fetch.max.wait.ms", "10");
      // A write stall in RocksDB must not cost a transaction.
      config.put("producer.transaction.timeout.ms", "60000");
      config.put("rocksdb.config.setter", TunedRocksDb.class);
    }
    args.stringPropertyNames().stream()
        .filter(key -> key.contains("."))
        .forEach(key -> config.put(key, args.getProperty(key)));
    return config;
  }

  /** It runs until the process is told to exit. */
  static void start(Topology topology, Properties config) {
    var streams = new KafkaStreams(topology, config);
    streams.setStateListener(
        (now, before) -> {
          if (now == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
        });
    // There is no logger, so nothing else would say why it stopped.
    streams.setUncaughtExceptionHandler(
        error -> {
          error.printStackTrace();
          return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
        });
    // By default it stays in the group, and the next start would wait for its session to end.
    var leaving = CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> streams.close(leaving)));
    streams.start();
  }
}
