package codecs;

import codecs.Row.Direction;
import codecs.Row.Times;
import java.util.List;

/** A bar chart in SVG: a line for each format, and a panel for each direction. Both have one scale. */
final class Chart {
  private static final int MARGIN = 20;
  private static final int SIZES_RIGHT = 200;
  private static final int PANELS_LEFT = 224;
  private static final int PANEL_WIDTH = 320;
  private static final int LONGEST_BAR = 260;
  private static final int BAR_HEIGHT = 12;
  private static final int ROWS_TOP = 76;
  private static final int ROW_HEIGHT = 38;
  private static final int WIDTH = PANELS_LEFT + Direction.values().length * PANEL_WIDTH + MARGIN;

  // It paints its own background, because a page's theme need not be the one that the browser prefers.
  private static final String FRAME =
      """
      <svg xmlns="http://www.w3.org/2000/svg" width="%1$d" height="%2$d" viewBox="0 0 %1$d %2$d" role="img"
           font-family="Helvetica, Arial, sans-serif" font-size="13">
      <title>%3$s</title>
      <style>
        .paper { fill: #fff } .rule { fill: #e1e4e8 } .tidemill { fill: #0b6fc2 } .java { fill: #e39a3b }
        text { fill: #1f2328 } .heading { font-weight: bold } .value { font-size: 11px }
        .number { text-anchor: end }
        @media (prefers-color-scheme: dark) {
          .paper { fill: #0d1117 } .rule { fill: #30363d } .tidemill { fill: #58a6ff } text { fill: #e6edf3 }
        }
      </style>
      <rect class="paper" width="%1$d" height="%2$d" rx="6"/>
      %4$s</svg>
      """;
  private static final String TITLE = "Nanoseconds a message (shorter is faster)";

  private final StringBuilder shapes = new StringBuilder();
  private final double pixelsPerNano;

  private Chart(double longestTime) {
    pixelsPerNano = LONGEST_BAR / longestTime;
  }

  static String svg(List<Row> rows) {
    var times = rows.stream().flatMap(row -> row.times().values().stream());
    var chart = new Chart(times.mapToDouble(Times::longest).max().orElseThrow());
    chart.headings();
    int top = ROWS_TOP;
    for (var row : rows) {
      chart.row(row, top);
      top += ROW_HEIGHT;
    }
    return FRAME.formatted(WIDTH, top + MARGIN / 2, TITLE, chart.shapes);
  }

  private void headings() {
    int titleLine = 30;
    text("heading", MARGIN, titleLine, TITLE);
    legend("tidemill", left(Direction.DESERIALIZE), titleLine, "Tidemill");
    legend("java", left(Direction.DESERIALIZE) + 90, titleLine, "The usual Java library");

    int columnsLine = ROWS_TOP - 10;
    text("heading", MARGIN, columnsLine, "Format");
    text("heading number", SIZES_RIGHT, columnsLine, "Bytes");
    for (var direction : Direction.values()) {
      text("heading", left(direction), columnsLine, direction.title);
    }
  }

  private void legend(String series, int x, int baseline, String label) {
    rectangle(series, x, baseline - BAR_HEIGHT + 1, BAR_HEIGHT, BAR_HEIGHT);
    text("label", x + BAR_HEIGHT + 6, baseline, label);
  }

  private void row(Row row, int top) {
    int middle = top + ROW_HEIGHT / 2;
    rectangle("rule", MARGIN, top, WIDTH - 2 * MARGIN, 1);
    text("label", MARGIN, middle + 5, row.format());
    text("number", SIZES_RIGHT, middle + 5, Long.toString(row.bytes()));
    row.times().forEach((direction, times) -> {
      bar("tidemill", left(direction), middle - BAR_HEIGHT, times.tidemill());
      times.java().ifPresent(nanos -> bar("java", left(direction), middle + 1, nanos));
    });
  }

  private void bar(String series, int x, int y, double nanos) {
    double length = nanos * pixelsPerNano;
    rectangle(series, x, y, length, BAR_HEIGHT);
    text("value", x + length + 5, y + BAR_HEIGHT - 2, "%,.0f".formatted(nanos));
  }

  private static int left(Direction direction) {
    return PANELS_LEFT + direction.ordinal() * PANEL_WIDTH;
  }

  private void rectangle(String style, int x, int y, double width, int height) {
    shapes.append(
        "<rect class=\"%s\" x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\"/>\n"
            .formatted(style, x, y, width, height));
  }

  private void text(String style, double x, int baseline, String text) {
    shapes.append("<text class=\"%s\" x=\"%.0f\" y=\"%d\">%s</text>\n".formatted(style, x, baseline, text));
  }
}
