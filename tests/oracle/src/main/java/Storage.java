import java.time.Duration;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.kstream.EmitStrategy.StrategyType;
import org.apache.kafka.streams.state.*;
import org.apache.kafka.streams.state.internals.InMemoryWindowBytesStoreSupplier;
import org.apache.kafka.streams.state.internals.InMemoryWindowStore;
import org.rocksdb.Options;

/**
 * Stores in memory wherever they behave as the default ones do, because RocksDB is slow to open.
 * ORACLE_ROCKSDB=1 uses RocksDB throughout, which checks that they do.
 */
public final class Storage implements DslStoreSuppliers {
  static final boolean ON_DISK = System.getenv("ORACLE_ROCKSDB") != null;
  private static final DslStoreSuppliers USUAL =
      ON_DISK ? BuiltInDslStoreSuppliers.ROCKS_DB : BuiltInDslStoreSuppliers.IN_MEMORY;

  private final UnaryOperator<Duration> windowRetention;

  public Storage() {
    this(Departures::keepWindowsUntilEmitted);
  }

  Storage(UnaryOperator<Duration> windowRetention) {
    this.windowRetention = windowRetention;
  }

  @Override
  public KeyValueBytesStoreSupplier keyValueStore(DslKeyValueParams store) {
    return USUAL.keyValueStore(store);
  }

  @Override
  public WindowBytesStoreSupplier windowStore(DslWindowParams store) {
    var retention = windowRetention.apply(store.retentionPeriod());
    if (store.retainDuplicates() && !ON_DISK) {
      return joinStore(store.name(), retention.toMillis(), store.windowSize().toMillis());
    }
    return USUAL.windowStore(new DslWindowParams(store.name(), retention, store.windowSize(),
        store.retainDuplicates(), store.emitStrategy(), store.isSlidingWindow(), store.dslStoreFormat()));
  }

  @Override
  public SessionBytesStoreSupplier sessionStore(DslSessionParams store) {
    // The store in memory forgets a session as soon as it closes, before it can be emitted.
    var kind = store.emitStrategy().type() == StrategyType.ON_WINDOW_CLOSE ? BuiltInDslStoreSuppliers.ROCKS_DB : USUAL;
    var retention = Departures.keepOpenSessions(store.retentionPeriod());
    return kind.sessionStore(new DslSessionParams(store.name(), retention, store.emitStrategy(), store.storeFormat()));
  }

  /** On RocksDB a null value does not move the clock of a join's store, so here it must not either. */
  private static WindowBytesStoreSupplier joinStore(String name, long retention, long size) {
    return new InMemoryWindowBytesStoreSupplier(name, retention, size, true) {
      @Override
      public WindowStore<Bytes, byte[]> get() {
        return new InMemoryWindowStore(name, retention, size, true, metricsScope()) {
          @Override
          public void put(Bytes key, byte[] value, long time) {
            if (value != null) {
              super.put(key, value, time);
            }
          }
        };
      }
    };
  }

  /** Leaves out what a database that lives for a few milliseconds has no use for. */
  public static final class QuickToOpen implements RocksDBConfigSetter {
    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
      options.setMaxFileOpeningThreads(1).setAllowFAllocate(false).setAvoidFlushDuringShutdown(true)
          .setStatsDumpPeriodSec(0).setStatsPersistPeriodSec(0);
    }

    @Override
    public void close(String store, Options options) {}
  }
}
