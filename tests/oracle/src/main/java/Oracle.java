import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** Answers each line of its input, a JSON array of cases, with a line of what Kafka Streams gives for them. */
public final class Oracle {
  public static void main(String[] arguments) throws IOException {
    Map<String, Operator> operators = new HashMap<>();
    Stateless.addTo(operators);
    Tables.addTo(operators);
    Aggregates.addTo(operators);
    Windows.addTo(operators);
    StreamJoins.addTo(operators);
    TableJoins.addTo(operators);
    GlobalJoins.addTo(operators);
    Processors.addTo(operators);
    Chains.addTo(operators);

    var json = new ObjectMapper();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      var answers = Arrays.stream(json.readValue(line, Case[].class)).parallel()
          .map(test -> Driver.run(operators.get(test.operator()), test));
      System.out.writeBytes(json.writeValueAsBytes(answers.toList()));
      System.out.println();
    }
  }
}
