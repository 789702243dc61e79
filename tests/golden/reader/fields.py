"""Named fields: docs/format-fields.md."""

from typing import NamedTuple

from wire import Cursor, Json, require, text

UNSIGNED, SIGNED, ADDRESS, TEXT, CHOICE = range(5)
ARGUMENT = 1


class Field(NamedTuple):
    name: str
    type: int
    unit: int
    flags: int
    names: dict[int, str]


def read_field(c: Cursor) -> Field:
    name, kind, unit, flags = c.string(), c.varint(), c.varint(), c.varint()
    require(kind <= CHOICE, f"a field of type {kind}")
    names = {c.svarint(): c.string() for _ in range(c.varint())}
    return Field(name, kind, unit, flags, names)


def read_value(field: Field, c: Cursor) -> int | str:
    if field.type == TEXT:
        return text(c.blob())
    number = c.svarint() if field.type == SIGNED else c.varint()
    if field.type == CHOICE:
        return field.names.get(number, str(number))
    return hex(number) if field.type == ADDRESS else number


def decode(detail: bytes, data: bytes) -> Json:
    described, c = Cursor(detail), Cursor(data)
    fields = [read_field(described) for _ in range(described.varint())]
    present = c.varint()
    out: Json = {"args": {}}
    for index, field in enumerate(fields):
        if present >> index & 1:
            (out["args"] if field.flags & ARGUMENT else out)[field.name] = read_value(field, c)
    return out
