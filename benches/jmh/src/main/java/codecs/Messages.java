package codecs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The messages that the Rust benchmarks ran on: the same values, in every format. */
record Messages(Map<String, List<byte[]>> byFormat) {
  /** Each line has a format, a tab and a message in hex. */
  static Messages read(Path file) throws IOException {
    var byFormat = new LinkedHashMap<String, List<byte[]>>();
    for (var line : Files.readAllLines(file)) {
      var columns = line.split("\t");
      var message = HexFormat.of().parseHex(columns[1]);
      byFormat.computeIfAbsent(columns[0], format -> new ArrayList<>()).add(message);
    }
    return new Messages(byFormat);
  }

  List<byte[]> in(String format) {
    if (!byFormat.containsKey(format)) {
      throw new IllegalArgumentException("the Rust benchmarks wrote no messages in " + format);
    }
    return byFormat.get(format);
  }

  long meanSize(String format) {
    return Math.round(in(format).stream().mapToInt(message -> message.length).average().orElseThrow());
  }
}
