#!/usr/bin/env bash
# Builds the fuzz targets into $OUT as OSS-Fuzz and ClusterFuzzLite expect, each with its seeds and its dictionary.
# The image needs micromamba on PATH. The libraries that we link are built on libstdc++, so the compiler is our own.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
[[ -x dev ]] || cd "$SRC/axcheck"

build=${WORK:-build}/fuzzers
./dev with cmake --preset fuzz -B "$build" --log-level=WARNING -DCMAKE_CXX_FLAGS="${CXXFLAGS//-stdlib=libc++/}" \
  -DCMAKE_CXX_FLAGS_RELEASE= -DAXCHECK_FUZZING_ENGINE="$LIB_FUZZING_ENGINE"
./dev with ninja -C "$build" -j "$(nproc)"

mkdir -p "$OUT/lib"
for target in "$build"/bin/fuzz-*; do
  name=${target##*/fuzz-}
  ldd "$target" | awk -v own="$PWD/.env/" 'index($3, own) == 1 { print $3 }' | xargs cp -L -u -t "$OUT/lib"
  # shellcheck disable=SC2016
  ./dev with patchelf --force-rpath --set-rpath '$ORIGIN/lib' --output "$OUT/fuzz-$name" "$target"
  chmod +x "$OUT/fuzz-$name"
  ./dev with python -m zipfile -c "$OUT/fuzz-${name}_seed_corpus.zip" "corpus/seeds/$name"/*
  [[ ! -f fuzz/$name.dict ]] || cp "fuzz/$name.dict" "$OUT/fuzz-$name.dict"
done
