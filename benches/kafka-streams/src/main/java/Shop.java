import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;

/** The shop's protobuf messages, with hand-written serdes that make no builder and no copy. */
final class Shop {
  static final Serde<Order> ORDER = serde(Order::read);
  static final Serde<Customer> CUSTOMER = serde(Customer::read);
  static final Serde<Payment> PAYMENT = serde(Payment::read);
  static final Serde<Basket> BASKET = serde(Basket::read);

  private interface Message {
    int size();

    void write(CodedOutputStream out) throws IOException;
  }

  private interface Reader<T> {
    T read(CodedInputStream in) throws IOException;
  }

  record Order(String customer, String product, long cents, String city, String method) implements Message {
    Order shippedTo(Customer buyer) {
      return new Order(customer, product, cents, buyer.city(), method);
    }

    Order paidBy(Payment payment) {
      return new Order(customer, product, cents, city, payment.method());
    }

    public int size() {
      return sizeOf(1, customer) + sizeOf(2, product) + sizeOf(3, cents) + sizeOf(4, city) + sizeOf(5, method);
    }

    public void write(CodedOutputStream out) throws IOException {
      put(out, 1, customer);
      put(out, 2, product);
      put(out, 3, cents);
      put(out, 4, city);
      put(out, 5, method);
    }

    static Order read(CodedInputStream in) throws IOException {
      String customer = "", product = "", city = "", method = "";
      long cents = 0;
      for (int tag; (tag = in.readTag()) != 0; ) {
        switch (tag >>> 3) {
          case 1 -> customer = in.readStringRequireUtf8();
          case 2 -> product = in.readStringRequireUtf8();
          case 3 -> cents = in.readInt64();
          case 4 -> city = in.readStringRequireUtf8();
          case 5 -> method = in.readStringRequireUtf8();
          default -> in.skipField(tag);
        }
      }
      return new Order(customer, product, cents, city, method);
    }
  }

  record Customer(String name, String city, long points) implements Message {
    public int size() {
      return sizeOf(1, name) + sizeOf(2, city) + sizeOf(3, points);
    }

    public void write(CodedOutputStream out) throws IOException {
      put(out, 1, name);
      put(out, 2, city);
      put(out, 3, points);
    }

    static Customer read(CodedInputStream in) throws IOException {
      String name = "", city = "";
      long points = 0;
      for (int tag; (tag = in.readTag()) != 0; ) {
        switch (tag >>> 3) {
          case 1 -> name = in.readStringRequireUtf8();
          case 2 -> city = in.readStringRequireUtf8();
          case 3 -> points = in.readInt64();
          default -> in.skipField(tag);
        }
      }
      return new Customer(name, city, points);
    }
  }

  record Payment(String method, long cents) implements Message {
    public int size() {
      return sizeOf(1, method) + sizeOf(2, cents);
    }

    public void write(CodedOutputStream out) throws IOException {
      put(out, 1, method);
      put(out, 2, cents);
    }

    static Payment read(CodedInputStream in) throws IOException {
      String method = "";
      long cents = 0;
      for (int tag; (tag = in.readTag()) != 0; ) {
        switch (tag >>> 3) {
          case 1 -> method = in.readStringRequireUtf8();
          case 2 -> cents = in.readInt64();
          default -> in.skipField(tag);
        }
      }
      return new Payment(method, cents);
    }
  }

  record Basket(long orders, long cents) implements Message {
    static final Basket EMPTY = new Basket(0, 0);

    Basket plus(Order order) {
      return new Basket(orders + 1, cents + order.cents());
    }

    Basket plus(Basket other) {
      return new Basket(orders + other.orders, cents + other.cents);
    }

    public int size() {
      return sizeOf(1, orders) + sizeOf(2, cents);
    }

    public void write(CodedOutputStream out) throws IOException {
      put(out, 1, orders);
      put(out, 2, cents);
    }

    static Basket read(CodedInputStream in) throws IOException {
      long orders = 0, cents = 0;
      for (int tag; (tag = in.readTag()) != 0; ) {
        switch (tag >>> 3) {
          case 1 -> orders = in.readInt64();
          case 2 -> cents = in.readInt64();
          default -> in.skipField(tag);
        }
      }
      return new Basket(orders, cents);
    }
  }

  private static int sizeOf(int field, String text) {
    return text.isEmpty() ? 0 : CodedOutputStream.computeStringSize(field, text);
  }

  private static int sizeOf(int field, long number) {
    return number == 0 ? 0 : CodedOutputStream.computeInt64Size(field, number);
  }

  private static void put(CodedOutputStream out, int field, String text) throws IOException {
    if (!text.isEmpty()) out.writeString(field, text);
  }

  private static void put(CodedOutputStream out, int field, long number) throws IOException {
    if (number != 0) out.writeInt64(field, number);
  }

  private static <T extends Message> Serde<T> serde(Reader<T> reader) {
    return Serdes.serdeFrom(
        (topic, message) -> message == null ? null : encode(message),
        (topic, bytes) -> bytes == null ? null : decode(reader, bytes));
  }

  private static byte[] encode(Message message) {
    var bytes = new byte[message.size()];
    try {
      message.write(CodedOutputStream.newInstance(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes;
  }

  private static <T> T decode(Reader<T> reader, byte[] bytes) {
    try {
      return reader.read(CodedInputStream.newInstance(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
