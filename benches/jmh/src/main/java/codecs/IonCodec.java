package codecs;

import codecs.StateDuration.Position;
import com.amazon.ion.IonReader;
import com.amazon.ion.IonType;
import com.amazon.ion.IonWriter;
import com.amazon.ion.system.IonBinaryWriterBuilder;
import com.amazon.ion.system.IonReaderBuilder;
import com.amazon.ion.system.IonTextWriterBuilder;
import java.io.Flushable;
import java.io.IOException;

/** ion-java's streaming API, with one writer. A reader cannot be reset, so each message gets its own. */
record IonCodec(IonWriter writer, Flushable endOfMessage) implements Codec {
  private static final IonReaderBuilder READERS = IonReaderBuilder.standard().immutable();

  private record Reading(long time, Position position) {}

  static IonCodec binary(Buffer out) {
    var writer = IonBinaryWriterBuilder.standard().build(out);
    // Finishing the stream gives the next message its own symbol table.
    return new IonCodec(writer, writer::finish);
  }

  static IonCodec text(Buffer out) {
    var writer = IonTextWriterBuilder.minimal().build(out);
    // Finishing would put a version marker before the next message. Flushing puts only a space.
    return new IonCodec(writer, writer::flush);
  }

  @Override
  public void encode(StateDuration value) throws IOException {
    writer.stepIn(IonType.STRUCT);
    writer.setFieldName("id");
    writer.writeString(value.id());
    writer.setFieldName("reading");
    writer.stepIn(IonType.STRUCT);
    writer.setFieldName("time");
    writer.writeInt(value.epochNanos());
    writer.setFieldName("position");
    writer.writeSymbol(value.position().name());
    writer.stepOut();
    writer.setFieldName("duration");
    writer.writeInt(value.duration().toNanos());
    writer.stepOut();
    endOfMessage.flush();
  }

  @Override
  public StateDuration decode(byte[] message) throws IOException {
    try (var reader = READERS.build(message)) {
      String id = null;
      Reading reading = null;
      long duration = 0;
      reader.next();
      reader.stepIn();
      while (reader.next() != null) {
        switch (reader.getFieldName()) {
          case "id" -> id = reader.stringValue();
          case "reading" -> reading = readReading(reader);
          case "duration" -> duration = reader.longValue();
          default -> {}
        }
      }
      return StateDuration.ofNanos(id, reading.time(), reading.position(), duration);
    }
  }

  private static Reading readReading(IonReader reader) {
    long time = 0;
    Position position = null;
    reader.stepIn();
    while (reader.next() != null) {
      switch (reader.getFieldName()) {
        case "time" -> time = reader.longValue();
        case "position" -> position = Position.valueOf(reader.stringValue());
        default -> {}
      }
    }
    reader.stepOut();
    return new Reading(time, position);
  }
}
