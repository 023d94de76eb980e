#!/bin/bash
# Builds the library with clang's fuzzer and sanitizers in FOLDER, and fuzzes each parser.
#
#   tests/fuzz/fuzz.sh FOLDER SECONDS
set -eu
source=$(realpath "$(dirname "$0")/../..")
mkdir -p "$1"
cd "$1"

[ -f Makefile ] || "$source/configure" --quiet --without-python --disable-shared CC=clang \
    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all' \
    BLOCK_CFLAGS='-O0 -fno-sanitize=all'
make -s fuzzer
for parser in npy mesh spec slice; do
    mkdir -p "corpus/$parser"
    PARSER=$parser tests/fuzz/fuzzer -max_total_time="$2" -max_len=512 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="$parser-" "corpus/$parser"
done
