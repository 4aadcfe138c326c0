"""Checks that a minified APK still has every class and method that LiteRT's JNI code names."""

import re
import struct
import sys
import zipfile

PACKAGE = "com/google/ai/edge/litert/"


def read_dex(dex: bytes) -> tuple[set[str], set[tuple[str, str]]]:
    """The classes that it defines, and the (class, name) of the methods that it mentions."""

    def table(header_offset: int, entry: str) -> list[tuple[int, ...]]:
        count, start = struct.unpack_from("<II", dex, header_offset)
        return list(struct.iter_unpack(entry, dex[start : start + count * struct.calcsize(entry)]))

    def text(start: int) -> str:
        # Its length comes first, in seven bits a byte.
        while dex[start] & 0x80:
            start += 1
        return dex[start + 1 : dex.index(0, start + 1)].decode(errors="replace")

    strings = [text(start) for (start,) in table(56, "<I")]
    types = [strings[index][1:-1] for (index,) in table(64, "<I")]
    methods = {(types[owner], strings[name]) for owner, name in table(88, "<H2xI")}
    return {types[index] for (index,) in table(96, "<I28x")}, methods


def check(apk: zipfile.ZipFile) -> int:
    classes, methods = read_dex(apk.read("classes.dex"))
    assert "com/example/MainActivity" in classes and "dev/hetganedge/core/Tiler" not in classes, (
        "it was not minified"
    )
    native = apk.read("lib/arm64-v8a/liblitert_jni.so").decode("latin-1")
    looked_up = set(re.findall(PACKAGE + r"[\w$]+", native))
    exports = re.findall(f"Java_{PACKAGE.replace('/', '_')}([A-Za-z]+)_([A-Za-z0-9]+)\0", native)
    called = {(PACKAGE + owner, name) for owner, name in exports}
    # The native code builds these two itself.
    called |= {(PACKAGE + owner, "<init>") for owner in ("LiteRtException", "TensorType")}
    assert len(looked_up) >= 4 and len(exports) >= 30, "the JNI names were not found"
    assert not looked_up - classes, looked_up - classes
    assert not called - methods, called - methods
    return len(looked_up) + len(called)


if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1]) as file:
        print(f"{sys.argv[1]}: minified, with all {check(file)} names that JNI needs")
