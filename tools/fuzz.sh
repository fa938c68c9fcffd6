#!/bin/sh
# Usage: fuzz.sh PROGRAM SECONDS [TARGET...]
# Runs each fuzz target, or all, for that long. Corpora and findings stay beside the program.
set -eu
program=$1
seconds=$2
shift 2
corpora=$(dirname "$program")/corpus
mkdir -p "$corpora"

for target in ${*:-$("$program")}; do
  "$program" "$corpora/$target" -max_total_time="$seconds" -max_len=4096 -timeout=60 \
    -artifact_prefix="$corpora/$target/" -print_final_stats=1
done
