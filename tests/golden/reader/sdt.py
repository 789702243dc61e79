"""The arguments of a probe: docs/format-sdt.md."""

import math
import struct

from wire import Cursor, Json, require, signed, text

INT, UINT, HEX, FLOAT, STR = range(5)
VALUE, UNREADABLE, STRING, TRUNCATED, BAD_POINTER = range(5)


def real(bits: int, size: int) -> float | str:
    """The number with the fewest digits that has these bits."""
    layout = "<f" if size == 4 else "<d"
    data = bits.to_bytes(size, "little")
    (exact,) = struct.unpack(layout, data)
    if not math.isfinite(exact):
        return str(exact)
    rounded = (float(f"{exact:.{digits}g}") for digits in range(1, 18))
    return next(number for number in rounded if struct.pack(layout, number) == data)


def scalar(kind: int, size: int, value: int) -> object:
    bits = value & ((1 << 8 * size) - 1)
    if kind == INT:
        return signed(bits, 8 * size)
    if kind == FLOAT:
        return real(bits, size)
    if kind == STR and bits == 0:
        return None
    return bits if kind == UINT else hex(bits)


def decode(detail: bytes, data: bytes) -> Json:
    schema, c = Cursor(detail), Cursor(data)
    out: Json = {"args": {}}
    for index in range(schema.varint()):
        name, kind, size, state = f"arg{index + 1}", schema.varint(), schema.byte(), c.varint()
        require(kind <= STR and state <= BAD_POINTER, "an unknown type or state")
        out["args"][name] = None if state == UNREADABLE else scalar(kind, size, c.svarint())
        if state == BAD_POINTER:
            out["args"][name] = None
        if state in (STRING, TRUNCATED):
            out["args"][name] = text(c.blob())
        if state not in (VALUE, STRING):
            out.setdefault("truncated" if state == TRUNCATED else "unreadable", []).append(name)
    return out
