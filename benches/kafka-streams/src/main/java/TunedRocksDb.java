import java.util.Map;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.CompactionStyle;
import org.rocksdb.CompressionType;
import org.rocksdb.DataBlockIndexType;
import org.rocksdb.Filter;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;

/**
 * RocksDB for random reads and writes of small values, where memory is plentiful and cores are few.
 *
 * <p>To try other settings, pass rocksdb.cache.mib, rocksdb.buffer.mib, rocksdb.compaction (LEVEL or
 * UNIVERSAL) or rocksdb.compression (NO, LZ4 or ZSTD).
 */
public final class TunedRocksDb implements RocksDBConfigSetter {
  private static Cache sharedCache;

  private final Filter filter = new BloomFilter(10);

  private static synchronized Cache sharedCache(long bytes) {
    if (sharedCache == null) sharedCache = new LRUCache(bytes);
    return sharedCache;
  }

  private static String setting(Map<String, Object> configs, String name, String fallback) {
    return configs.getOrDefault("rocksdb." + name, fallback).toString();
  }

  @Override
  public void setConfig(String store, Options options, Map<String, Object> configs) {
    var table = (BlockBasedTableConfig) options.tableFormatConfig();
    // The default holds the blocks of 20 million sensors. Indexes and filters stay in memory beside it.
    table.setBlockCache(sharedCache(Long.parseLong(setting(configs, "cache.mib", "2048")) << 20));
    table.setFilterPolicy(filter);
    table.setDataBlockIndexType(DataBlockIndexType.kDataBlockBinaryAndHash);
    options.setTableFormatConfig(table);

    options.setWriteBufferSize(Long.parseLong(setting(configs, "buffer.mib", "64")) << 20);
    options.setMaxWriteBufferNumber(4);
    // Spares most reads the search of a write buffer's skip list.
    options.setMemtablePrefixBloomSizeRatio(0.05);
    options.setMemtableWholeKeyFiltering(true);

    options.setCompactionStyle(CompactionStyle.valueOf(setting(configs, "compaction", "LEVEL")));
    options.setCompressionType(CompressionType.valueOf(setting(configs, "compression", "NO") + "_COMPRESSION"));
  }

  @Override
  public void close(String store, Options options) {
    filter.close();
  }
}
