#!/usr/bin/env bash
# Times each codec and its usual Java library on the same messages. Prints a table, and draws docs/codecs.svg.
# It needs Java 17, Maven and an otherwise idle machine. Arguments go to JMH, such as -f 3 for more forks.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"
cd "$root"

work=$target/codecs
messages=$target/tmp/messages.tsv
classpath="$work/java/classes:$work/jars/*"

fetch_jars "$root/benches/jmh/pom.xml" "$work/jars"
mvn -q -B -f benches/jmh/pom.xml -Doutput="$work/java" compile >&2

CRITERION_HOME=$work/criterion cargo bench --locked -- '^(de)?serialize/' >&2
"$java" -cp "$classpath" -Dmessages="$messages" org.openjdk.jmh.Main \
  -foe true -rf json -rff "$work/jmh.json" "$@" >&2
"$java" -cp "$classpath" codecs.Report "$messages" "$work/criterion" "$work/jmh.json" docs/codecs.svg
