package codecs;

import com.fillmore_labs.kafka.sensors.proto.v1.Reading;
import codecs.StateDuration.Position;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Timestamp;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;

/** protobuf-java, with the classes that protoc makes of the project's schemas. */
record ProtobufCodec(Buffer out) implements Codec {
  @Override
  public void encode(StateDuration value) throws IOException {
    var time =
        Timestamp.newBuilder().setSeconds(value.time().getEpochSecond()).setNanos(value.time().getNano());
    var position =
        value.position() == Position.ON ? Reading.Position.POSITION_ON : Reading.Position.POSITION_OFF;
    var duration =
        com.google.protobuf.Duration.newBuilder()
            .setSeconds(value.duration().getSeconds())
            .setNanos(value.duration().getNano());
    var coded = CodedOutputStream.newInstance(out.bytes, out.length, out.bytes.length - out.length);
    com.fillmore_labs.kafka.sensors.proto.v1.StateDuration.newBuilder()
        .setId(value.id())
        .setReading(Reading.newBuilder().setTime(time).setPosition(position))
        .setDuration(duration)
        .build()
        .writeTo(coded);
    out.length += coded.getTotalBytesWritten();
  }

  @Override
  public StateDuration decode(byte[] message) throws IOException {
    var parsed = com.fillmore_labs.kafka.sensors.proto.v1.StateDuration.parseFrom(message);
    var time = parsed.getReading().getTime();
    var position =
        switch (parsed.getReading().getPosition()) {
          case POSITION_OFF -> Position.OFF;
          case POSITION_ON -> Position.ON;
          default -> throw new IOException("the position is neither on nor off");
        };
    return new StateDuration(
        parsed.getId(),
        Instant.ofEpochSecond(time.getSeconds(), time.getNanos()),
        position,
        Duration.ofSeconds(parsed.getDuration().getSeconds(), parsed.getDuration().getNanos()));
  }
}
