"""The encodings of docs/format.md, and zstd through the system's library."""

import ctypes
from typing import Any

Json = dict[str, Any]
MASK = (1 << 64) - 1


class Malformed(Exception):
    """The bytes are not what the specification says."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise Malformed(problem)


def signed(value: int, bits: int) -> int:
    value &= (1 << bits) - 1
    return value - (value >> (bits - 1) << bits)


def little(data: bytes) -> int:
    return int.from_bytes(data, "little")


def text(data: bytes) -> str:
    """Bytes as a string of JSON lines, by the rule in docs/kt-script.md."""
    pieces = []
    for char in data.decode("utf-8", "surrogateescape"):
        if "\udc80" <= char <= "\udcff" or "\uf780" <= char <= "\uf7ff":
            pieces += [chr(0xF700 + byte) for byte in char.encode("utf-8", "surrogateescape")]
        else:
            pieces.append(char)
    return "".join(pieces)


def until_nul(data: bytes) -> str:
    return text(data.partition(b"\0")[0])


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def left(self) -> int:
        return len(self.data) - self.at

    def take(self, size: int) -> bytes:
        require(size <= self.left(), "a field runs past the end")
        self.at += size
        return self.data[self.at - size : self.at]

    def byte(self) -> int:
        return self.take(1)[0]

    def varint(self) -> int:
        value = 0
        for shift in range(0, 64, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise Malformed("a varint has more than 64 bits")

    def svarint(self) -> int:
        value = self.varint()
        return (value >> 1) ^ -(value & 1)

    def blob(self) -> bytes:
        return self.take(self.varint())

    def name(self) -> str:
        return text(self.blob())

    def string(self) -> str:
        """Up to and past a NUL."""
        end = self.data.find(0, self.at)
        require(end >= 0, "a string has no end")
        return until_nul(self.take(end + 1 - self.at))


class ZstdBuffer(ctypes.Structure):
    _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("at", ctypes.c_size_t)]


class Zstd:
    """One frame, given in pieces."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libzstd.so.1")
        self.library.ZSTD_createDCtx.restype = ctypes.c_void_p
        self.library.ZSTD_decompressStream.restype = ctypes.c_ssize_t
        self.context = ctypes.c_void_p(self.library.ZSTD_createDCtx())

    def __del__(self) -> None:
        self.library.ZSTD_freeDCtx(self.context)

    def feed(self, stored: bytes, size: int) -> bytes:
        # The spare byte shows a body that is longer than its header says.
        plain = ctypes.create_string_buffer(size + 1)
        source = ZstdBuffer(stored, len(stored), 0)
        sink = ZstdBuffer(ctypes.cast(plain, ctypes.c_char_p), size + 1, 0)
        while source.at < source.size and sink.at < sink.size:
            status = self.library.ZSTD_decompressStream(
                self.context, ctypes.byref(sink), ctypes.byref(source)
            )
            require(status >= 0, "a body does not decompress")
        return plain.raw[: sink.at]
