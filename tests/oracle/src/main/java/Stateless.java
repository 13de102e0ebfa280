import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Branched;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.TimestampExtractor;

/** Sources, sinks, and the operators that keep nothing. */
final class Stateless {
  @SuppressWarnings("removal") // The only method of StreamPartitioner that a lambda can implement.
  static void addTo(Map<String, Operator> all) {
    all.put("filter", app -> app.input("left").filter((key, value) -> App.isWanted(value)).to("out"));
    all.put("map", app -> app.input("left").map((key, value) -> KeyValue.pair(App.tag(value), key)).to("out"));
    all.put("map_values", app -> app.input("left").mapValues(App::tag).to("out"));
    all.put("select_key", app -> app.input("left").selectKey((key, value) -> App.tag(value)).to("out"));
    all.put("flat_map", app -> app.input("left")
        .flatMap((key, value) -> letters(value).stream().map(letter -> KeyValue.pair(letter, key)).toList())
        .to("out"));
    all.put("flat_map_values", app -> app.input("left").flatMapValues(Stateless::letters).to("out"));
    all.put("inspect", app -> app.input("left").peek((key, value) -> {}).to("out"));
    all.put("branch", app -> app.input("left").split()
        .branch((key, value) -> App.isWanted(value), Branched.withConsumer(wanted -> wanted.to("out")))
        .defaultBranch(Branched.withConsumer(rest -> rest.to("other"))));
    all.put("merge", app -> app.input("left").merge(app.input("right").mapValues(App::tag)).to("out"));
    all.put("fan_out", app -> {
      var stream = app.input("left");
      stream.mapValues(App::tag).to("out");
      stream.to("out");
    });
    all.put("repartition", app -> app.input("left")
        .map((key, value) -> KeyValue.pair(App.tag(value), key)).repartition().to("out"));
    all.put("several_topics", app -> app.stream(List.of("left", "right")).to("out"));
    all.put("extractor", app -> {
      long shift = app.millis("shift");
      TimestampExtractor earlier = (record, partitionTime) ->
          App.isWanted((String) record.value()) ? record.timestamp() - shift : record.timestamp();
      app.stream("left", Consumed.with(earlier)).to("out");
    });
    all.put("partitioner", app -> {
      StreamPartitioner<String, String> lastOrNone = (topic, key, value, count) ->
          Optional.of(App.isWanted(value) ? Set.of(count - 1) : Set.of());
      app.input("left").to("out", Produced.streamPartitioner(lastOrNone));
    });
    all.put("dynamic_sink", app -> app.input("left").to((key, value, at) -> App.isWanted(value) ? "out" : "other"));
  }

  static List<String> letters(String value) {
    return value == null ? List.of() : List.of(value.split(""));
  }
}
