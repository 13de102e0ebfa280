import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.Windowed;
import org.apache.kafka.streams.kstream.internals.SessionWindow;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.*;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.*;

/** The processor API: metadata, stores and punctuation. */
final class Processors {
  private interface Body extends BiConsumer<ProcessorContext<String, String>, Record<String, String>> {}

  static void addTo(Map<String, Operator> all) {
    all.put("process_metadata", app -> process(app, context -> {}, (context, record) -> {
      var origin = context.recordMetadata().orElseThrow();
      var trace = record.headers().lastHeader("trace");
      var text = trace == null || trace.value() == null ? null : new String(trace.value(), UTF_8);
      context.forward(record.withValue(
          origin.topic() + " " + origin.partition() + " " + origin.offset() + " " + record.timestamp() + " " + text));
    }));
    all.put("process_forward", app -> process(app, context -> {}, (context, record) -> {
      context.forward(record.withTimestamp(record.timestamp() + app.millis("shift")));
      context.forward(record.withHeaders(new RecordHeaders().add("seen", "yes".getBytes(UTF_8))));
      context.forward(record);
    }));
    all.put("process_values", app -> app.input("left")
        .processValues(() -> new ContextualFixedKeyProcessor<String, String, String>() {
          @Override
          public void process(FixedKeyRecord<String, String> record) {
            Stateless.letters(record.value()).forEach(letter -> context().forward(record.withValue(letter)));
          }
        }).to("out"));
    all.put("process_key_value_store", app -> {
      addRows(app);
      process(app, context -> {}, (context, record) -> {
        if (record.key() != null) {
          KeyValueStore<String, String> rows = context.getStateStore("store");
          context.forward(record.withValue(rows.get(record.key())));
          rows.put(record.key(), record.value());
        }
      }, "store");
    });
    all.put("process_window_store", Processors::windowStore);
    all.put("process_session_store", Processors::sessionStore);
    all.put("punctuate_stream_time", app -> punctuate(app, PunctuationType.STREAM_TIME));
    all.put("punctuate_wall_clock", app -> punctuate(app, PunctuationType.WALL_CLOCK_TIME));
  }

  /** Stores each record at its time, and forwards the entries of its key that are within reach. */
  private static void windowStore(App app) {
    Duration retention = app.duration("retention"), size = Duration.ofMillis(1);
    var store = Storage.ON_DISK
        ? Stores.persistentWindowStore("store", retention, size, false)
        : Stores.inMemoryWindowStore("store", retention, size, false);
    app.addStateStore(Stores.windowStoreBuilder(store, Serdes.String(), Serdes.String()));
    long reach = app.millis("reach");
    process(app, context -> {}, (context, record) -> {
      if (record.key() == null || record.value() == null) {
        return;
      }
      WindowStore<String, String> windows = context.getStateStore("store");
      windows.put(record.key(), record.value(), record.timestamp());
      try (var found = windows.fetch(record.key(), record.timestamp() - reach, record.timestamp() + reach)) {
        found.forEachRemaining(entry -> context.forward(record.withValue(entry.key + " " + entry.value)));
      }
    }, "store");
  }

  /** Stores each record as a session that ends at its time, and forwards those of its key within reach. */
  private static void sessionStore(App app) {
    var retention = app.duration("retention");
    var store = Storage.ON_DISK
        ? Stores.persistentSessionStore("store", retention)
        : Stores.inMemorySessionStore("store", retention);
    app.addStateStore(Stores.sessionStoreBuilder(store, Serdes.String(), Serdes.String()));
    long reach = app.millis("reach");
    process(app, context -> {}, (context, record) -> {
      if (record.key() == null || record.value() == null) {
        return;
      }
      SessionStore<String, String> sessions = context.getStateStore("store");
      long time = record.timestamp();
      sessions.put(new Windowed<>(record.key(), new SessionWindow(time - time % 4, time)), record.value());
      try (var found = sessions.findSessions(record.key(), time - reach, time + reach)) {
        found.forEachRemaining(entry -> context.forward(
            record.withValue(entry.key.window().start() + ".." + entry.key.window().end() + " " + entry.value)));
      }
    }, "store");
  }

  /** Passes records on, and at each punctuation forwards the time and the last value. */
  private static void punctuate(App app, PunctuationType type) {
    addRows(app);
    process(app, context -> context.schedule(app.duration("interval"), type, now -> {
      KeyValueStore<String, String> rows = context.getStateStore("store");
      context.forward(new Record<>("tick", App.pair(now, rows.get("last")), now));
    }), (context, record) -> {
      context.<KeyValueStore<String, String>>getStateStore("store").put("last", String.valueOf(record.value()));
      context.forward(record);
    }, "store");
  }

  private static void addRows(App app) {
    var store = Storage.ON_DISK ? Stores.persistentKeyValueStore("store") : Stores.inMemoryKeyValueStore("store");
    app.addStateStore(Stores.keyValueStoreBuilder(store, Serdes.String(), Serdes.String()));
  }

  private static void process(App app, Consumer<ProcessorContext<String, String>> start, Body body, String... stores) {
    app.input("left").process(() -> new ContextualProcessor<String, String, String, String>() {
      @Override
      public void init(ProcessorContext<String, String> context) {
        super.init(context);
        start.accept(context);
      }

      @Override
      public void process(Record<String, String> record) {
        body.accept(context(), record);
      }
    }, stores).to("out");
  }
}
