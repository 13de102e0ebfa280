package codecs;

import codecs.StateDuration.Position;
import jakarta.xml.bind.JAXBContext;
import jakarta.xml.bind.JAXBException;
import jakarta.xml.bind.Marshaller;
import jakarta.xml.bind.Unmarshaller;
import jakarta.xml.bind.annotation.XmlAttribute;
import jakarta.xml.bind.annotation.XmlElement;
import jakarta.xml.bind.annotation.XmlEnumValue;
import jakarta.xml.bind.annotation.XmlRootElement;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import java.time.Instant;

/** JAXB's reference implementation, with one marshaller and one unmarshaller. */
final class XmlCodec implements Codec {
  @XmlRootElement(name = "StateDuration")
  static final class Document {
    @XmlAttribute String id;
    @XmlAttribute String duration;
    @XmlElement Reading reading;
  }

  static final class Reading {
    @XmlAttribute String time;
    @XmlAttribute XmlPosition position;
  }

  enum XmlPosition {
    @XmlEnumValue("off")
    OFF,
    @XmlEnumValue("on")
    ON
  }

  private final Marshaller marshaller;
  private final Unmarshaller unmarshaller;
  private final Buffer out;

  XmlCodec(Buffer out) throws JAXBException {
    var context = JAXBContext.newInstance(Document.class);
    this.marshaller = context.createMarshaller();
    this.unmarshaller = context.createUnmarshaller();
    this.out = out;
  }

  @Override
  public void encode(StateDuration value) throws JAXBException {
    var document = new Document();
    document.id = value.id();
    document.duration = value.duration().toString();
    document.reading = new Reading();
    document.reading.time = value.time().toString();
    document.reading.position = value.position() == Position.ON ? XmlPosition.ON : XmlPosition.OFF;
    marshaller.marshal(document, out);
  }

  @Override
  public StateDuration decode(byte[] message) throws JAXBException {
    var document = (Document) unmarshaller.unmarshal(new ByteArrayInputStream(message));
    var position =
        switch (document.reading.position) {
          case OFF -> Position.OFF;
          case ON -> Position.ON;
        };
    return new StateDuration(
        document.id, Instant.parse(document.reading.time), position, Duration.parse(document.duration));
  }
}
