package codecs;

import java.io.OutputStream;
import java.util.Arrays;

/** Room for one message. ByteArrayOutputStream would charge the libraries for a lock on each write. */
final class Buffer extends OutputStream {
  final byte[] bytes = new byte[1024];
  int length;

  @Override
  public void write(int value) {
    bytes[length++] = (byte) value;
  }

  @Override
  public void write(byte[] source, int offset, int count) {
    System.arraycopy(source, offset, bytes, length, count);
    length += count;
  }

  void clear() {
    length = 0;
  }

  byte[] toByteArray() {
    return Arrays.copyOf(bytes, length);
  }
}
