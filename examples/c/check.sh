#!/usr/bin/env bash
# Lints the C code, builds it as C and as C++ under sanitizers, and compares it with Python's bytes.
# Needs Linux, a C and a C++ compiler, CMake, micromamba, and this package in the Python on PATH.
# The argument, if any, is a folder that tests.expected_outputs has already written.
set -euo pipefail
expected=${1:+$(realpath "$1")}
cd "$(dirname "$0")"
source ../../.ci/tools.sh

version=1.24.2
runtime=$CACHE/onnxruntime-$version
[ -e "$runtime/lib/libonnxruntime.so" ] ||
    micromamba create -qy -p "$runtime" -c conda-forge "onnxruntime-cpp=$version=*cpu"
python_env clang-tools clang-tidy==21.1.6 clang-format==21.1.8
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

flags="-O1 -g -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror"
flags+=" -fsanitize=address,undefined -fno-sanitize-recover=all"
cmake -S . -B "$work" --log-level=WARNING -DCMAKE_PREFIX_PATH="$runtime" -DCMAKE_C_FLAGS="$flags"
cmake --build "$work"
include=$(sed -n 's/^ORT_INCLUDE:PATH=//p' "$work/CMakeCache.txt")
"$CACHE/clang-tools/bin/clang-format" --dry-run --Werror ./*.[ch]
"$CACHE/clang-tools/bin/clang-tidy" --quiet ./*.c -- -std=gnu11 -isystem "$include"
# shellcheck disable=SC2086
{
    cc -std=c99 $flags test_header.c -o "$work/test_c"
    cc -std=c99 $flags test_mosaic.c -o "$work/test_mosaic" -lm
    c++ -std=c++11 $flags -x c++ test_header.c -o "$work/test_cpp"
    c++ -std=c++17 $flags -isystem "$include" -x c++ denoise.c -o "$work/denoise_cpp" \
        -L"$runtime/lib" -Wl,-rpath,"$runtime/lib" -lonnxruntime
}
"$work/test_c"
"$work/test_cpp"
(cd ../.. && python -m examples.c.test_mosaic "$work/test_mosaic")

models=(strided wide grey reflect replicate zeros upscaler level rgba)
if [ -z "$expected" ]; then
    expected=$work/expected
    (cd ../.. && python -m tests.expected_outputs "$expected" "${models[@]}")
fi
# ONNX Runtime's CPU detection leaks 32 bytes, once.
echo leak:cpuinfo_ >"$work/leaks"
export LSAN_OPTIONS=suppressions=$work/leaks:print_suppressions=0
cases=0
for folder in "${models[@]/#/$expected/}"; do
    while read -r _ _ _ noisy wanted sigma; do
        [ "$sigma" != 0 ] || sigma=
        for program in denoise denoise_cpp; do
            "$work/$program" "$folder/model.onnx" "$folder/$noisy" "$work/result.ppm" ${sigma:+"$sigma"}
            cmp "$work/result.ppm" "$folder/$wanted"
            rm "$work/result.ppm"
        done
        cases=$((cases + 1))
    done < <(grep '^onnx 1 1 ' "$folder/cases.txt")
done
[ "$cases" -ge 45 ]

# refused MESSAGE ARGUMENT...
refused() {
    local status=0
    "$work/denoise" "${@:2}" 2>"$work/errors" || status=$?
    [ $status = 1 ] && grep -q "$1" "$work/errors" && ! grep -q Sanitizer "$work/errors" &&
        [ ! -e "$work/result.ppm" ] && return
    echo "not refused with '$1': $(cat "$work/errors")" >&2
    exit 1
}
model=$expected/strided/model.onnx noisy=$expected/strided/37x50.ppm
head -c 100 "$noisy" >"$work/short.ppm"
printf 'P6 99999999999 1 255\n' >"$work/huge.ppm"
refused "cut short" "$model" "$work/short.ppm" "$work/result.ppm"
refused "not a binary PPM" "$model" "$work/huge.ppm" "$work/result.ppm"
refused "not a binary PPM" "$model" "${noisy%ppm}png" "$work/result.ppm"
refused "ONNX Runtime" "$noisy" "$noisy" "$work/result.ppm"
refused "give SIGMA" "$expected/level/model.onnx" "$noisy" "$work/result.ppm"
sed 's/{"format":1,/{"format":3,/' "$model" >"$work/newer.onnx"
refused "has a format" "$work/newer.onnx" "$noisy" "$work/result.ppm"
refused "exists" "$model" "$noisy" "$work/short.ppm"
echo "C and C++ give Python's bytes in $cases cases"
