#!/usr/bin/env bash
# Runs the device suite: real adb, ssh, ARM kernels, a software GPU, NPU compilers, old runtimes.
# Needs Debian 12 on x86-64, root, and this package in the Python on PATH. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/tools.sh

backports=(adb adbd android-lib{base,boringssl,cutils,log,ziparchive} qemu-user mesa-vulkan-drivers)
unpack_debs host amd64 "bookworm bookworm-backports" \
    "${backports[@]/%//bookworm-backports}" libvulkan1 openssh-server openssh-client iproute2
unpack_debs arm64 arm64 bookworm python3.11 libstdc++6
python_env tensorflow tensorflow-cpu
python_env tflite-runtime tflite-runtime==2.14.0 'numpy<2'

# The same runtime versions as on the host, so that any difference is the CPU's.
wheels=$(python -c 'from importlib.metadata import version
print(*(f"{name}=={version(name)}" for name in ("ai-edge-litert", "onnxruntime", "numpy")))')
if [ "$(cat "$CACHE/arm64-wheels/.packages" 2>/dev/null)" != "$wheels" ]; then
    rm -rf "$CACHE/arm64-wheels"
    # shellcheck disable=SC2086
    python -m pip install -q --no-deps --only-binary :all: --python-version 3.11 --root-user-action ignore \
        --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 \
        --target "$CACHE/arm64-wheels" $wheels
    echo "$wheels" >"$CACHE/arm64-wheels/.packages"
fi

# The NPUs' compilers need nothing that this package does not, so they only join the path.
compilers="ethos-u-vela>=5.2 onnxruntime-qnn>=2.7"
if [ "$(cat "$CACHE/compilers/.packages" 2>/dev/null)" != "$compilers" ]; then
    rm -rf "$CACHE/compilers"
    # shellcheck disable=SC2086
    python -m pip install -q --no-deps --root-user-action ignore --target "$CACHE/compilers" $compilers
    echo "$compilers" >"$CACHE/compilers/.packages"
fi
export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$CACHE/compilers
cc -shared -fPIC -o "$CACHE/no_vsock.so" device_tests/no_vsock.c

# The Keras tests guard against running a file's code, so they must not be skipped.
tensorflow=$(echo "$CACHE"/tensorflow/lib/python3*/site-packages)
[ -d "$tensorflow/tensorflow" ]
PYTHONPATH=$tensorflow python -m pytest -q tests/converters/test_keras.py

# adbd is a root shell with no authentication that listens on every address. So the suite runs
# in a network namespace that has only loopback, and adbd is denied vsock.
export HETGAN_EDGE_CACHE=$CACHE
exec unshare --net --mount bash -c '
    root=$HETGAN_EDGE_CACHE/host
    LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu "$root/bin/ip" link set lo up &&
    mount -t tmpfs none /run && mkdir /run/sshd &&
    { cat /etc/passwd; echo sshd:x:65533:65534::/run/sshd:/usr/sbin/nologin; } >/run/passwd &&
    mount --bind /run/passwd /etc/passwd &&
    exec python -m pytest device_tests "$@"' bash "$@"
