package codecs;

import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;

/** The twin of benches/micro/codecs.rs. The system property {@code messages} names the file that it wrote. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 3, time = 1)
// The collector that is tuned for throughput, and a heap whose pages are mapped before the clock starts.
@Fork(value = 1, jvmArgsAppend = {"-XX:+UseParallelGC", "-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch"})
public class CodecBenchmark {
  @Param({"protobuf", "json", "json-iso", "avro", "xml", "thrift", "ion-binary", "ion-text"})
  public String format;

  private final Buffer out = new Buffer();
  private Codec codec;
  private byte[][] messages;
  private StateDuration[] values;
  private int index;

  @Setup
  public void loadAndCheck() throws Exception {
    var exported = Messages.read(Path.of(System.getProperty("messages")));
    var reference = Codec.of("protobuf", out);
    codec = Codec.of(format, out);
    messages = exported.in(format).toArray(byte[][]::new);
    values = new StateDuration[messages.length];
    for (int i = 0; i < messages.length; i++) {
      values[i] = reference.decode(exported.in("protobuf").get(i));
      requireDecodesTo(values[i], messages[i]);
      requireDecodesTo(values[i], encode(values[i]).toByteArray());
    }
  }

  @Benchmark
  public Object serialize() throws Exception {
    return encode(values[next()]);
  }

  @Benchmark
  public Object deserialize() throws Exception {
    return codec.decode(messages[next()]);
  }

  private Buffer encode(StateDuration value) throws Exception {
    out.clear();
    codec.encode(value);
    return out;
  }

  private int next() {
    index = index + 1 < messages.length ? index + 1 : 0;
    return index;
  }

  private void requireDecodesTo(StateDuration expected, byte[] message) throws Exception {
    var actual = codec.decode(message);
    if (!actual.equals(expected)) {
      throw new IllegalStateException(format + " gives " + actual + " for " + expected);
    }
  }
}
