"""A tracepoint's record: docs/format-tracepoints.md."""

import re
from functools import cache
from typing import NamedTuple

from wire import Cursor, Json, little, signed, until_nul

FIELD = re.compile(
    r"field:(?P<type>.*?)(?P<name>\w+)(?:\[(?P<count>[^\]]*)\])?;"
    r"\s*offset:(?P<offset>\d+);\s*size:(?P<size>\d+);\s*signed:(?P<signed>[01]);"
)


class Field(NamedTuple):
    type: str
    name: str
    items: str | None  # what is between the brackets of an array
    offset: int
    size: int
    signed: bool


@cache
def fields(detail: bytes) -> list[Field]:
    return [
        Field(m["type"].strip(), m["name"], m["count"], int(m["offset"]), int(m["size"]),
              m["signed"] == "1")
        for m in FIELD.finditer(detail.decode().partition("print fmt:")[0])
    ]


def split_names(data: bytes) -> tuple[bytes, dict[int, str]]:
    c = Cursor(data[:-4])
    record, names = c.take(little(data[-4:])), {}
    while c.left():
        address, _ = little(c.take(8)), c.varint()
        names[address] = c.string()
    return record, names


def item_size(field: Field) -> int:
    if field.items and field.items.isdigit():
        return field.size // int(field.items)
    for pattern, size in (r"\*|long|[us]64|int64", 8), (r"short|[us]16|int16", 2), \
            (r"\bint\b|[us]32|int32", 4):
        if re.search(pattern, field.type):
            return size
    return 1


def number(field: Field, data: bytes) -> int | str:
    if "*" in field.type:
        return hex(little(data))
    return signed(little(data), 8 * len(data)) if field.signed else little(data)


def value(field: Field, record: bytes) -> object:
    data = record[field.offset : field.offset + field.size if field.size else None]
    located = field.type.startswith(("__data_loc", "__rel_loc"))
    if located:
        start = little(data[:2]) + (field.offset + 4 if field.type.startswith("__rel") else 0)
        data = record[start : start + little(data[2:])]
    elif field.items is None:
        return number(field, data)
    if re.fullmatch(r"(__\w+_loc )?(const )?char(\[\])?", field.type):
        return until_nul(data)
    size = item_size(field)
    return [number(field, data[at : at + size]) for at in range(0, len(data), size)]


def decode(detail: bytes, data: bytes, named: bool) -> Json:
    record, names = split_names(data) if named else (data, {})
    args = {f.name: value(f, record) for f in fields(detail) if not f.name.startswith("common_")}
    return {"args": args}
