package codecs;

import codecs.StateDuration.Position;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TField;
import org.apache.thrift.protocol.TProtocol;
import org.apache.thrift.protocol.TProtocolException;
import org.apache.thrift.protocol.TProtocolUtil;
import org.apache.thrift.protocol.TStruct;
import org.apache.thrift.protocol.TType;
import org.apache.thrift.transport.TIOStreamTransport;
import org.apache.thrift.transport.TMemoryInputTransport;

/**
 * libthrift's binary protocol, on the transports that TSerializer and TDeserializer use. It makes the calls
 * that generated structs make, so that the build needs no Thrift compiler.
 */
final class ThriftCodec implements Codec {
  private static final TStruct STATE_DURATION_STRUCT = new TStruct("StateDuration");
  private static final TField ID = new TField("id", TType.STRING, (short) 1);
  private static final TField READING = new TField("reading", TType.STRUCT, (short) 2);
  private static final TField DURATION = new TField("duration", TType.I64, (short) 3);
  private static final TStruct READING_STRUCT = new TStruct("Reading");
  private static final TField TIME = new TField("time", TType.I64, (short) 1);
  private static final TField POSITION = new TField("position", TType.I32, (short) 2);
  private static final Position[] POSITIONS = Position.values();

  private record Reading(long time, Position position) {}

  private final TMemoryInputTransport source = new TMemoryInputTransport();
  private final TProtocol in = new TBinaryProtocol(source);
  private final TProtocol out;

  ThriftCodec(Buffer out) throws TException {
    this.out = new TBinaryProtocol(new TIOStreamTransport(out));
  }

  @Override
  public void encode(StateDuration value) throws TException {
    out.writeStructBegin(STATE_DURATION_STRUCT);
    out.writeFieldBegin(ID);
    out.writeString(value.id());
    out.writeFieldEnd();
    out.writeFieldBegin(READING);
    writeReading(value);
    out.writeFieldEnd();
    out.writeFieldBegin(DURATION);
    out.writeI64(value.duration().toNanos());
    out.writeFieldEnd();
    out.writeFieldStop();
    out.writeStructEnd();
  }

  private void writeReading(StateDuration value) throws TException {
    out.writeStructBegin(READING_STRUCT);
    out.writeFieldBegin(TIME);
    out.writeI64(value.epochNanos());
    out.writeFieldEnd();
    out.writeFieldBegin(POSITION);
    out.writeI32(value.position().ordinal());
    out.writeFieldEnd();
    out.writeFieldStop();
    out.writeStructEnd();
  }

  @Override
  public StateDuration decode(byte[] message) throws TException {
    source.reset(message);
    String id = null;
    Reading reading = null;
    long duration = 0;
    boolean hasDuration = false;
    in.readStructBegin();
    for (TField field; (field = in.readFieldBegin()).type != TType.STOP; in.readFieldEnd()) {
      if (field.equals(ID)) {
        id = in.readString();
      } else if (field.equals(READING)) {
        reading = readReading();
      } else if (field.equals(DURATION)) {
        duration = in.readI64();
        hasDuration = true;
      } else {
        TProtocolUtil.skip(in, field.type);
      }
    }
    in.readStructEnd();
    if (id == null || reading == null || !hasDuration) {
      throw new TProtocolException("StateDuration lacks a field");
    }
    return StateDuration.ofNanos(id, reading.time(), reading.position(), duration);
  }

  private Reading readReading() throws TException {
    long time = 0;
    boolean hasTime = false;
    Position position = null;
    in.readStructBegin();
    for (TField field; (field = in.readFieldBegin()).type != TType.STOP; in.readFieldEnd()) {
      if (field.equals(TIME)) {
        time = in.readI64();
        hasTime = true;
      } else if (field.equals(POSITION)) {
        position = POSITIONS[in.readI32()];
      } else {
        TProtocolUtil.skip(in, field.type);
      }
    }
    in.readStructEnd();
    if (!hasTime || position == null) {
      throw new TProtocolException("Reading lacks a field");
    }
    return new Reading(time, position);
  }
}
