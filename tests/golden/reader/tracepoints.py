"""A tracepoint's record: docs/format-tracepoints.md."""

import re
from functools import cache
from typing import NamedTuple

from wire import Cursor, Json, little, require, signed, until_nul

FIELD = re.compile(
    r"field:(?P<type>.*?)(?P<name>\w+)(?:\[(?P<count>[^\]]*)\])?;"
    r"\s*offset:(?P<offset>\d+);\s*size:(?P<size>\d+);\s*signed:(?P<signed>[01]);"
)
CONVERSION = re.compile(r"%%|%([-#+ .*0-9]*[a-zA-Z]+)")
ITEM_SIZES = {
    8: ("u64", "s64", "64_t", "long", "*"),
    4: ("u32", "s32", "32_t", "int", "pid_t"),
    2: ("u16", "s16", "16_t", "short"),
}


class Field(NamedTuple):
    type: str
    name: str
    items: str | None  # what is between the brackets of an array
    offset: int
    size: int
    signed: bool
    address: bool


def function_fields(print_format: str) -> set[str]:
    """The fields that are printed as kernel functions."""
    text, *arguments = split_arguments(print_format)
    conversions = re.findall(r"\*|[a-zA-Z]+", " ".join(CONVERSION.findall(text)))
    shown = (argument for how, argument in zip(conversions, arguments) if re.match("p[sSfF]", how))
    return {match[1] for argument in shown if (match := re.search(r"REC->(\w+)", argument))}


def split_arguments(text: str) -> list[str]:
    arguments, depth = [""], 0
    for token in re.findall(r'"(?:\\.|[^"\\])*"|.', text):
        depth += (token in ("(", "{")) - (token in (")", "}"))
        if token == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += token
    return arguments


@cache
def fields(detail: bytes) -> list[Field]:
    layout, _, print_format = detail.decode().partition("print fmt:")
    functions = function_fields(print_format)
    return [
        Field(m["type"].strip(), m["name"], m["count"], int(m["offset"]), int(m["size"]),
              m["signed"] == "1", "*" in m["type"] or (m["name"] in functions and m["size"] == "8"))
        for m in FIELD.finditer(layout)
    ]


def without_names(data: bytes) -> bytes:
    """JSON has no use for the names, so they are only checked."""
    c = Cursor(data[:-4])
    record = c.take(little(data[-4:]))
    while c.left():
        address, _, _ = c.take(8), c.varint(), c.string()
        require(address in record, "a name is for an address that the record does not have")
    return record


def item_size(field: Field) -> int:
    if field.items and field.items.isdigit():
        return field.size // int(field.items)
    item_type = field.type.removesuffix("[]").strip()
    return next((size for size, endings in ITEM_SIZES.items() if item_type.endswith(endings)), 1)


def number(field: Field, data: bytes) -> int | str:
    if field.address:
        return hex(little(data))
    return signed(little(data), 8 * len(data)) if field.signed else little(data)


def value(field: Field, record: bytes) -> object:
    data = record[field.offset : field.offset + field.size if field.size else None]
    located = field.type.startswith(("__data_loc", "__rel_loc"))
    if located:
        start = little(data[:2]) + (field.offset + 4 if field.type.startswith("__rel") else 0)
        data = record[start : start + little(data[2:])]
    elif field.items is None and field.size in (1, 2, 4, 8):
        return number(field, data)
    if re.fullmatch(r"(__\w+_loc )?(const )?char(\[\])?", field.type):
        return until_nul(data)
    size = item_size(field)
    return [number(field, data[at : at + size]) for at in range(0, len(data), size)]


def decode(detail: bytes, data: bytes, named: bool) -> Json:
    record = without_names(data) if named else data
    args = {f.name: value(f, record) for f in fields(detail) if not f.name.startswith("common_")}
    return {"args": args}
