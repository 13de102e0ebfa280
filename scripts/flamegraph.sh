#!/usr/bin/env bash
# Draws a flame graph of one benchmark, such as deserialize/json-iso, and prints its path. It needs perf.
set -euo pipefail
source "$(dirname "$0")/kafka/lib.sh"
cd "$root"

if ! command -v perf >/dev/null; then
  echo "error: perf is not installed; Debian has it as linux-perf" >&2
  exit 1
fi
benchmarks=$(cargo bench --locked -- --list | sed -n 's/: benchmark$//p')
if [[ $# != 1 ]] || ! grep -qxF -- "$1" <<<"$benchmarks"; then
  printf 'usage: %s BENCHMARK, which is one of\n%s\n' "$0" "$benchmarks" >&2
  exit 2
fi

tools=$target/inferno
if [[ ! -x $tools/bin/inferno-flamegraph ]]; then
  # For a few thousand samples, optimizing it would take longer than it saves.
  cargo install inferno --version '^0.12' --locked --debug --root "$tools" \
    --no-default-features --features cli --bin inferno-collapse-perf --bin inferno-flamegraph
fi

mkdir -p "$target/flamegraphs"
stem=$target/flamegraphs/${1//\//-}
# As cargo's runner, perf sees the benchmark alone. Its DWARF unwinder needs no frame pointers, so no rebuild.
runner="['perf', 'record', '--freq=997', '--call-graph=dwarf,16384', '--output=$stem.perf']"
cargo bench --locked --config "target.'cfg(all())'.runner = $runner" -- --exact "$1" --profile-time 3 >&2
# Criterion reaches the benchmark by two paths, which would split the graph in two.
perf script --no-inline --input "$stem.perf" | "$tools/bin/inferno-collapse-perf" |
  sed -E 's/^.*(::warm_up|alloca::trampoline)/criterion/' >"$stem.folded"
"$tools/bin/inferno-flamegraph" --title "$1" --deterministic "$stem.folded" >"$stem.svg"
echo "$stem.svg"
