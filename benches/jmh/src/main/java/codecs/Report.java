package codecs;

import codecs.Row.Direction;
import codecs.Row.Times;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;

/** Joins the medians of criterion and JMH: prints a Markdown table and writes a chart. */
public final class Report {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws IOException {
    if (args.length != 4) {
      System.err.println("usage: Report MESSAGES CRITERION_DIRECTORY JMH_JSON CHART_SVG");
      System.exit(2);
    }
    Locale.setDefault(Locale.ROOT);
    var rows = rows(Messages.read(Path.of(args[0])), Path.of(args[1]), readJson(Path.of(args[2])));
    System.out.print(table(rows));
    Files.writeString(Path.of(args[3]), Chart.svg(rows));
  }

  /** The fastest format comes first. */
  private static List<Row> rows(Messages messages, Path criterion, JsonNode jmh) throws IOException {
    var rows = new ArrayList<Row>();
    for (var format : messages.byFormat().keySet()) {
      var times = new EnumMap<Direction, Times>(Direction.class);
      for (var direction : Direction.values()) {
        times.put(
            direction,
            new Times(criterionMedian(criterion, direction, format), jmhMedian(jmh, direction, format)));
      }
      rows.add(new Row(format, messages.meanSize(format), times));
    }
    rows.sort(Comparator.comparingDouble(Row::roundTrip));
    return rows;
  }

  private static double criterionMedian(Path home, Direction direction, String format) throws IOException {
    var estimates = home.resolve(Path.of(direction.benchmark, format, "new", "estimates.json"));
    return readJson(estimates).requiredAt("/median/point_estimate").asDouble();
  }

  private static OptionalDouble jmhMedian(JsonNode runs, Direction direction, String format) {
    return runs.valueStream()
        .filter(run -> run.required("benchmark").asText().endsWith("." + direction.benchmark))
        .filter(run -> run.requiredAt("/params/format").asText().equals(format))
        .mapToDouble(run -> run.requiredAt("/primaryMetric/scorePercentiles/50.0").asDouble())
        .findFirst();
  }

  private static JsonNode readJson(Path file) throws IOException {
    return JSON.readTree(file.toFile());
  }

  private static String table(List<Row> rows) {
    var table = new StringBuilder("| Format | Bytes |");
    for (var direction : Direction.values()) {
      table.append(" %s, ns | Java, ns | Ratio |".formatted(direction.title));
    }
    table.append("\n|---|--:|").append("--:|--:|--:|".repeat(Direction.values().length)).append('\n');
    for (var row : rows) {
      table.append("| `%s` | %d |".formatted(row.format(), row.bytes()));
      row.times().values().forEach(times -> table.append(cells(times)));
      table.append('\n');
    }
    return table.toString();
  }

  private static String cells(Times times) {
    if (times.java().isEmpty()) {
      return " %,.0f | | |".formatted(times.tidemill());
    }
    double java = times.java().getAsDouble();
    return " %,.0f | %,.0f | %.1fx |".formatted(times.tidemill(), java, java / times.tidemill());
  }
}
