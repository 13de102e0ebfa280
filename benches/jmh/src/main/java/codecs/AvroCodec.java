package codecs;

import codecs.StateDuration.Position;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.SchemaNormalization;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericData.EnumSymbol;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;

/**
 * Avro's single-object encoding, on reused generic records and the fast reader. The header is handled here
 * because BinaryMessageDecoder would read the array through a synchronized stream.
 */
final class AvroCodec implements Codec {
  private static final String NAMESPACE = "com.fillmore_labs.kafka.sensors.avro.";
  private static final Schema POSITION =
      SchemaBuilder.enumeration(NAMESPACE + "Position").symbols("OFF", "ON");
  private static final Schema READING =
      SchemaBuilder.record(NAMESPACE + "Reading").fields()
          .requiredLong("time")
          .name("position").type(POSITION).noDefault()
          .endRecord();
  private static final Schema STATE_DURATION =
      SchemaBuilder.record(NAMESPACE + "StateDuration").fields()
          .requiredString("id")
          .name("reading").type(READING).noDefault()
          .requiredLong("duration")
          .endRecord();
  private static final EnumSymbol OFF = new EnumSymbol(POSITION, "OFF");
  private static final EnumSymbol ON = new EnumSymbol(POSITION, "ON");
  private static final byte[] HEADER =
      ByteBuffer.allocate(10)
          .order(ByteOrder.LITTLE_ENDIAN)
          .put(new byte[] {(byte) 0xC3, 0x01})
          .putLong(SchemaNormalization.parsingFingerprint64(STATE_DURATION))
          .array();

  private final GenericData data = new GenericData().setFastReaderEnabled(true);
  private final DatumWriter<GenericRecord> writer = new GenericDatumWriter<>(STATE_DURATION, data);
  private final DatumReader<GenericRecord> reader =
      new GenericDatumReader<>(STATE_DURATION, STATE_DURATION, data);
  private final GenericRecord reading = new GenericData.Record(READING);
  private final GenericRecord written = new GenericData.Record(STATE_DURATION);
  private final BinaryEncoder encoder;
  private BinaryDecoder decoder;
  private GenericRecord read;

  AvroCodec(Buffer out) {
    encoder = EncoderFactory.get().binaryEncoder(out, null);
  }

  @Override
  public void encode(StateDuration value) throws IOException {
    reading.put(0, value.epochNanos());
    reading.put(1, value.position() == Position.ON ? ON : OFF);
    written.put(0, value.id());
    written.put(1, reading);
    written.put(2, value.duration().toNanos());
    encoder.writeFixed(HEADER);
    writer.write(written, encoder);
    encoder.flush();
  }

  @Override
  public StateDuration decode(byte[] message) throws IOException {
    if (!Arrays.equals(message, 0, HEADER.length, HEADER, 0, HEADER.length)) {
      throw new IOException("the message has another schema's fingerprint");
    }
    decoder =
        DecoderFactory.get().binaryDecoder(message, HEADER.length, message.length - HEADER.length, decoder);
    read = reader.read(read, decoder);
    var nested = (GenericRecord) read.get(1);
    var position = ON.equals(nested.get(1)) ? Position.ON : Position.OFF;
    return StateDuration.ofNanos(read.get(0).toString(), (long) nested.get(0), position, (long) read.get(2));
  }
}
