"""Checks an APK for the model, the runtime, 16 KB aligned, and no permission or telemetry."""

import struct
import sys
import zipfile

from hetgan_edge.defaults import DEFAULT_MODEL
from hetgan_edge.models.catalogue import bundled_int8

PAGE = 16384
AARCH64 = 183
LIBRARIES = ("libLiteRt.so", "liblitert_jni.so", "libLiteRtClGlAccelerator.so")


def check(apk: zipfile.ZipFile) -> None:
    model = bundled_int8(DEFAULT_MODEL)
    entry = apk.getinfo(f"assets/{model.name}")
    assert entry.compress_type == zipfile.ZIP_STORED, "the model must be stored uncompressed"
    card = model.with_suffix(".json")
    assert apk.read(entry)[4:8] == b"TFL3" and f"assets/{card.name}" in apk.namelist()

    for name in LIBRARIES:
        assert f"lib/armeabi-v7a/{name}" in apk.namelist(), name
        entry = apk.getinfo(f"lib/arm64-v8a/{name}")
        assert apk.fp
        apk.fp.seek(entry.header_offset + 26)
        start = entry.header_offset + 30 + sum(struct.unpack("<HH", apk.fp.read(4)))
        assert entry.compress_type == zipfile.ZIP_STORED and start % PAGE == 0, name
        elf = apk.read(entry)
        machine, table, size, count = struct.unpack_from("<18xH12xQ14xHH", elf)
        segments = [struct.unpack_from("<I44xQ", elf, table + i * size) for i in range(count)]
        assert machine == AARCH64 and min(a for kind, a in segments if kind == 1) >= PAGE, name

    for unwanted in ("uses-permission", "Telemetry"):
        assert unwanted.encode("utf-16-le") not in apk.read("AndroidManifest.xml"), unwanted
    assert "uses-sdk".encode("utf-16-le") in apk.read("AndroidManifest.xml")


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1]) as file:
        check(file)
    print(f"{sys.argv[1]}: model stored, arm64 runtime 16 KB aligned, no permissions")
