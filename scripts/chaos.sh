#!/usr/bin/env bash
# Does seeded faults to three brokers and three instances under load, then checks results and state.
set -euo pipefail
shopt -s extglob
source "$(dirname "$0")/kafka/lib.sh"
cd "$root"

job=sensors faults=200 seed=$RANDOM
while (($#)); do
  case $1=${2:-} in
    --job=sensors | --job=orders) job=$2 ;;
    --faults=+([0-9])) faults=$2 ;;
    --seed=+([0-9])) seed=$2 ;;
    *) echo "usage: scripts/chaos.sh [--job sensors|orders] [--faults N] [--seed N]" >&2 && exit 2 ;;
  esac
  shift 2
done

fetch_kafka
cargo build --release --locked -p sensors -p versus -p orders --bin "$job"
data=$(mktemp -d "${TMPDIR:-/tmp}/tidemill-chaos.XXXXXX")
trap 'rm -rf "$data"' EXIT
CHAOS_FAULTS=$faults TEST_SEED=$seed TEST_PROGRAM=$target/release/sensors TMPDIR=$data \
  cargo test --workspace --locked --test kafka -- --ignored --nocapture "chaos::$job"
