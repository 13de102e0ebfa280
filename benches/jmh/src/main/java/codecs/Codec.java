package codecs;

/** One format on its usual library. It belongs to one thread, so it reuses all that it can. */
interface Codec {
  /** Appends one message to the buffer that the codec was made with. */
  void encode(StateDuration value) throws Exception;

  StateDuration decode(byte[] message) throws Exception;

  static Codec of(String format, Buffer out) throws Exception {
    return switch (format) {
      case "protobuf" -> new ProtobufCodec(out);
      case "json" -> JsonCodec.numeric(out);
      case "json-iso" -> JsonCodec.iso(out);
      case "avro" -> new AvroCodec(out);
      case "xml" -> new XmlCodec(out);
      case "thrift" -> new ThriftCodec(out);
      case "ion-binary" -> IonCodec.binary(out);
      case "ion-text" -> IonCodec.text(out);
      default -> throw new IllegalArgumentException("there is no Java codec for " + format);
    };
  }
}
