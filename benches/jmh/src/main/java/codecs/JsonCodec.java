package codecs;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.ObjectWriter;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.io.IOException;

/** Jackson databind, bound straight to the model. */
record JsonCodec(ObjectWriter writer, ObjectReader reader, Buffer out) implements Codec {
  private enum PositionNames {
    @JsonProperty("off")
    OFF,
    @JsonProperty("on")
    ON
  }

  static JsonCodec numeric(Buffer out) {
    return of(JsonMapper.builder(), out);
  }

  static JsonCodec iso(Buffer out) {
    return of(JsonMapper.builder().disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS), out);
  }

  private static JsonCodec of(JsonMapper.Builder builder, Buffer out) {
    var mapper =
        builder
            .addModule(new JavaTimeModule())
            .addMixIn(StateDuration.Position.class, PositionNames.class)
            .build();
    return new JsonCodec(mapper.writerFor(StateDuration.class), mapper.readerFor(StateDuration.class), out);
  }

  @Override
  public void encode(StateDuration value) throws IOException {
    writer.writeValue(out, value);
  }

  @Override
  public StateDuration decode(byte[] message) throws IOException {
    return reader.readValue(message);
  }
}
