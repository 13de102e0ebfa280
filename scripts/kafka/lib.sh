# shellcheck shell=bash
# Fetches, starts and stops Apache Kafka for the other scripts.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
kafka_jars=$target/kafka
kafka_port=${KAFKA_PORT:-9092}
java=${JAVA_HOME:+$JAVA_HOME/bin/}java

# fetch_jars POM DIR: copies the dependencies of POM into DIR, unless they are there already.
fetch_jars() {
  cmp -s "$1" "$2/pom.xml" && return
  if ! command -v mvn >/dev/null || ! command -v "$java" >/dev/null; then
    echo "error: Kafka needs Java 17 or later, and Maven to fetch it" >&2
    return 1
  fi
  echo "Fetching the jars of ${1#"$root"/} with Maven" >&2
  rm -rf "$2"
  mvn -q -B -f "$1" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    -DoutputDirectory="$2" >&2 && cp "$1" "$2/pom.xml"
}

fetch_kafka() {
  fetch_jars "$root/scripts/kafka/pom.xml" "$kafka_jars"
}

# Compiles the Kafka Streams side of the oracle, unless it is up to date, and tells the tests where it is.
build_oracle() {
  local project=$root/tests/oracle jars=$target/oracle/jars classes=$target/oracle/classes
  fetch_jars "$project/pom.xml" "$jars" || return
  if ! diff -r "$project/src" "$classes/src" &>/dev/null; then
    rm -rf "$classes"
    "${java}c" --release 17 -cp "$jars/*" -d "$classes" "$project"/src/main/java/*.java || return
    cp -r "$project/src" "$classes"
  fi
  export ORACLE_JAVA=$java ORACLE_CLASSPATH="$classes:$jars/*"
}

# kafka_tool CLASS ARGS...: runs one of Kafka's own command-line tools.
kafka_tool() {
  fetch_kafka && "$java" -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=error \
    -cp "$kafka_jars/*" "$@"
}

is_listening() {
  (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# Sets kafka_port to one that is free, as is the next, so that a broker that runs already is left alone.
choose_kafka_port() {
  kafka_port=$((20000 + RANDOM % 10000))
  while is_listening "$kafka_port" || is_listening $((kafka_port + 1)); do
    kafka_port=$((kafka_port + 2))
  done
}

# run_broker CONFIG CLUSTER_ID JVM_FLAGS...: becomes a broker. The first start on CONFIG formats its directory.
run_broker() {
  if [[ ! -e $1.formatted ]]; then
    kafka_tool kafka.tools.StorageTool format --cluster-id "$2" --config "$1" && touch "$1.formatted" || exit
  fi
  exec "$java" "${@:3}" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
    -Dorg.slf4j.simpleLogger.showDateTime=true -cp "$kafka_jars/*" kafka.Kafka "$1"
}

# Starts a broker on kafka_port, with its controller on the next. It is stopped and its data deleted on exit.
# kafka_settings may hold more lines for its configuration.
start_kafka() {
  fetch_kafka || return
  local controller=127.0.0.1:$((kafka_port + 1))
  if is_listening "$kafka_port" || is_listening $((kafka_port + 1)); then
    echo "error: port $kafka_port or the next is in use; choose others with KAFKA_PORT" >&2
    return 1
  fi
  kafka_data=$(mktemp -d "${TMPDIR:-/tmp}/tidemill-kafka.XXXXXX") || return
  trap stop_kafka EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM
  cat "$root/scripts/kafka/server.properties" - >"$kafka_data/server.properties" <<END
listeners=PLAINTEXT://127.0.0.1:$kafka_port,CONTROLLER://$controller
controller.quorum.voters=1@$controller
log.dirs=$kafka_data/logs
${kafka_settings:-}
END
  run_broker "$kafka_data/server.properties" "tidemill-$kafka_port-$RANDOM" -Xmx1g -XX:+UseParallelGC \
    >"$kafka_data/server.log" 2>&1 &
  kafka_pid=$!
  for _ in {1..600}; do
    is_listening "$kafka_port" && return
    kill -0 "$kafka_pid" 2>/dev/null || break
    sleep 0.2
  done
  echo "error: Kafka did not start" >&2
  tail -n 20 "$kafka_data/server.log" >&2
  return 1
}

stop_kafka() {
  if [[ -n ${kafka_pid:-} ]]; then
    # Its data is about to be deleted, so there is nothing to shut down cleanly for.
    kill -KILL "$kafka_pid" 2>/dev/null || true
    wait "$kafka_pid" 2>/dev/null || true
  fi
  rm -rf "$kafka_data"
}
