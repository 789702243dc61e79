"""A function call's arguments: docs/format-functions.md."""

from functools import cache

from syscalls import STRUCT, TRUNCATED, UNREADABLE, Type, read_pieces, read_type, states, value
from wire import Cursor, Json, require, text

RESULT_SLOT = 6


@cache
def arguments_of(detail: bytes) -> Type:
    c = Cursor(detail)
    types: list[Type] = []
    for _ in range(c.varint()):
        types.append(read_type(c, types))
    arguments = types[c.varint() - 1]
    require(arguments.kind == STRUCT, "the arguments are not a struct")
    return arguments


def decode(detail: bytes, c: Cursor) -> Json:
    unknown, (root, *others) = c.varint(), read_pieces(c)
    out: Json = {"args": {}}
    for index, (name, kind, offset, _) in enumerate(arguments_of(detail).members):
        start, end = offset // 8, offset // 8 + kind.size
        if unknown >> index & 1:
            out["args"][name], found = None, {UNREADABLE}
        else:
            out["args"][name] = value(kind, root, start, end)
            found = states([child for child in root.children if start <= child.slot < end])
        for state, member in (TRUNCATED, "truncated"), (UNREADABLE, "unreadable"):
            if state in found:
                out.setdefault(member, []).append(name)
    for piece in others:
        if piece.slot == RESULT_SLOT and piece.state != UNREADABLE:
            out["ret_string"] = text(piece.data)
            if piece.state == TRUNCATED:
                out.setdefault("truncated", []).append("ret_string")
    return out
