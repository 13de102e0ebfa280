import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TopologyConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;
import org.apache.kafka.streams.state.BuiltInDslStoreSuppliers;

/**
 * The shop's jobs on the Kafka Streams DSL, one for each kind of operator.
 *
 * <p>Beside {@link Launcher}'s arguments, job and output are required, and store is memory or rocksdb. The
 * names of the input topics start with that of the output. It runs until SIGTERM.
 */
public final class ShopBaseline {
  private static final Duration WINDOW = Duration.ofSeconds(60);
  private static final Duration GAP = Duration.ofSeconds(30);
  private static final Duration TIME_TO_PAY = Duration.ofSeconds(10);
  private static final Duration GRACE = Duration.ofSeconds(30);
  private static final Serde<String> TEXT = Serdes.String();

  private final StreamsBuilder builder;
  private final String output;

  private ShopBaseline(StreamsBuilder builder, String output) {
    this.builder = builder;
    this.output = output;
  }

  private <V> KStream<String, V> stream(String name, Serde<V> values) {
    return builder.stream(output + "-" + name, Consumed.with(TEXT, values));
  }

  private <V> KTable<String, V> table(String name, Serde<V> values) {
    return builder.table(output + "-" + name, Consumed.with(TEXT, values));
  }

  private void wordCount() {
    stream("lines", TEXT)
        .flatMapValues(line -> Arrays.asList(line.toLowerCase(Locale.ROOT).split(" ")))
        .groupBy((id, word) -> word, Grouped.with(TEXT, TEXT))
        .count()
        .toStream()
        .to(output, Produced.with(TEXT, Serdes.Long()));
  }

  private void tumbling() {
    var keys = WindowedSerdes.timeWindowedSerdeFrom(String.class, WINDOW.toMillis());
    stream("orders", Shop.ORDER)
        .groupByKey()
        .windowedBy(TimeWindows.ofSizeAndGrace(WINDOW, GRACE))
        .aggregate(
            () -> Shop.Basket.EMPTY, (id, order, basket) -> basket.plus(order), Materialized.with(TEXT, Shop.BASKET))
        .toStream()
        .to(output, Produced.with(keys, Shop.BASKET));
  }

  private void sessions() {
    stream("orders", Shop.ORDER)
        .groupByKey()
        .windowedBy(SessionWindows.ofInactivityGapAndGrace(GAP, GRACE))
        .aggregate(
            () -> Shop.Basket.EMPTY,
            (id, order, basket) -> basket.plus(order),
            (id, basket, other) -> basket.plus(other),
            Materialized.with(TEXT, Shop.BASKET))
        .toStream()
        .to(output, Produced.with(WindowedSerdes.sessionWindowedSerdeFrom(String.class), Shop.BASKET));
  }

  private void streamTable() {
    stream("orders", Shop.ORDER)
        .join(table("customers", Shop.CUSTOMER), Shop.Order::shippedTo)
        .to(output, Produced.with(TEXT, Shop.ORDER));
  }

  private void streamStream() {
    stream("orders", Shop.ORDER)
        .join(
            stream("payments", Shop.PAYMENT),
            Shop.Order::paidBy,
            JoinWindows.ofTimeDifferenceAndGrace(TIME_TO_PAY, GRACE),
            StreamJoined.with(TEXT, Shop.ORDER, Shop.PAYMENT))
        .to(output, Produced.with(TEXT, Shop.ORDER));
  }

  private void foreignKey() {
    table("orders", Shop.ORDER)
        .join(table("customers", Shop.CUSTOMER), Shop.Order::customer, Shop.Order::shippedTo)
        .toStream()
        .to(output, Produced.with(TEXT, Shop.ORDER));
  }

  public static void main(String[] argv) {
    var args = Launcher.parse(argv);
    var config = Launcher.config(args);
    // A table's own topic then serves as its changelog.
    config.putIfAbsent("topology.optimization", "all");
    if (args.getProperty("store", "memory").equals("memory")) {
      config.put("dsl.store.suppliers.class", BuiltInDslStoreSuppliers.InMemoryDslStoreSuppliers.class);
    }
    var builder = new StreamsBuilder(new TopologyConfig(new StreamsConfig(config)));
    var jobs = new ShopBaseline(builder, args.getProperty("output"));
    switch (args.getProperty("job")) {
      case "word-count" -> jobs.wordCount();
      case "tumbling" -> jobs.tumbling();
      case "sessions" -> jobs.sessions();
      case "stream-table" -> jobs.streamTable();
      case "stream-stream" -> jobs.streamStream();
      case "foreign-key" -> jobs.foreignKey();
      default -> throw new IllegalArgumentException("there is no job " + args.getProperty("job"));
    }
    Launcher.start(builder.build(config), config);
  }
}
