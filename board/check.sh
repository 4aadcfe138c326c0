#!/usr/bin/env bash
# Makes the board install from aarch64 wheels alone, and runs its commands under qemu.
# Needs Debian 12 on x86-64, and this package in the Python on PATH. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/tools.sh

unpack_debs board-qemu amd64 "bookworm bookworm-backports" qemu-user/bookworm-backports
unpack_debs board-arm64 arm64 bookworm python3.11 libstdc++6

HETGAN_EDGE_BOARD=$(mktemp -d)
trap 'rm -rf "$HETGAN_EDGE_BOARD"' EXIT
platforms=(--platform manylinux2014_aarch64)
for glibc in {17..28}; do platforms+=(--platform "manylinux_2_${glibc}_aarch64"); done
python -m pip install -q --only-binary :all: --python-version 3.11 "${platforms[@]}" \
    --root-user-action ignore --no-warn-conflicts --target "$HETGAN_EDGE_BOARD" ./board

export HETGAN_EDGE_BOARD HETGAN_EDGE_CACHE=$CACHE
python -m pytest board "$@"
