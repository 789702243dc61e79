"""A syscall's signature and arguments: docs/format-syscalls.md."""

import socket
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from sdt import real
from wire import Cursor, Json, little, require, signed, text, until_nul

NUMBER, POINTER, STRUCT, ARRAY, TEXT, BYTES, BITS, SOCKADDR, RECORDS, TALLY = range(1, 11)
SIGNED, ADDRESS, DESCRIPTOR, REAL = 1, 4, 5, 7
WHOLE, TRUNCATED, UNREADABLE = range(3)
RESULT_SLOT, DESCRIPTOR_SLOT = 6, 7
ID, IOCTL, IP_ADDRESS, LINK_ADDRESS, ALIGNED_TO_4 = range(1, 6)
WRITTEN, SIZE, FIRST_MEMBER = range(3)


class Member(NamedTuple):
    name: str
    type: "Type"
    offset: int
    width: int


class Rule(NamedTuple):
    subject: int
    mask: int
    low: int
    high: int
    instead: "Type | None"
    hidden: int


@dataclass
class Type:
    kind: int
    size: int
    style: int = 0
    members: list[Member] = field(default_factory=list)
    inner: "Type | None" = None
    first: int = 0
    form: int = 0
    rules: list[Rule] = field(default_factory=list)


class Signature(NamedTuple):
    foreign: bool
    abi: str
    arguments: list[tuple[str, Type]]


class Piece(NamedTuple):
    slot: int
    state: int
    data: bytes
    children: list["Piece"]
    written: bool = False
    decodes: bool = False  # whether the rules of bytes apply


def read_type(c: Cursor, earlier: list[Type]) -> Type:
    new = Type(c.varint(), c.varint())
    require(NUMBER <= new.kind <= TALLY, f"kind of type {new.kind}")
    if new.kind == NUMBER:
        new.style = c.varint()
        for _ in range(c.varint()):
            c.string(), c.svarint(), c.svarint()
    elif new.kind == STRUCT:
        for _ in range(c.varint()):
            new.members.append(Member(c.string(), earlier[c.varint() - 1], c.varint(), c.varint()))
    else:
        inner, new.first = c.varint(), c.varint()
        new.inner = earlier[inner - 1] if inner else None
    return new


@cache
def signature(detail: bytes) -> Signature:
    c = Cursor(detail)
    flags, abi, _ = c.varint(), c.string(), c.varint()
    types: list[Type] = []
    for _ in range(c.varint()):
        types.append(read_type(c, types))
    require(types[c.varint() - 1].kind == NUMBER, "the result is not a number")
    arguments = [(c.string(), types[c.varint() - 1]) for _ in range(c.varint())]
    for _ in range(c.varint() if c.left() else 0):
        refined = types[c.varint() - 1]
        refined.form = c.varint()
        for _ in range(c.varint()):
            subject, mask, low, high, instead, hidden = (c.varint() for _ in range(6))
            refined.rules.append(
                Rule(subject, mask, low, high, types[instead - 1] if instead else None, hidden))
    return Signature(bool(flags & 2), abi, arguments)


def read_pieces(c: Cursor) -> list[Piece]:
    levels: list[list[Piece]] = [[]]
    while c.left():
        head = c.byte()
        depth = head & 7
        require(depth < len(levels), "a piece has no parent")
        piece = Piece(c.varint(), head >> 3 & 3, c.blob(), [], bool(head & 32))
        levels[depth].append(piece)
        levels[depth + 1 :] = [piece.children]
    return levels[0]


def number(kind: Type, value: int, bits: int) -> float | str:
    if kind.style == REAL:
        return real(value, kind.size)
    if kind.kind == POINTER or kind.style == ADDRESS:
        return hex(value)
    if kind.form == ID and value != (1 << bits) - 1:
        return value
    return signed(value, bits) if kind.style in (SIGNED, DESCRIPTOR) else value


def socket_address(data: bytes) -> Json:
    family, port = little(data[:2]), int.from_bytes(data[2:4], "big")
    out: Json = {"sa_family": family} if len(data) >= 2 else {}
    if family == 1 and len(data) > 2:
        out["sun_path"] = until_nul(data[2:]) if data[2] else text(data[2:])
    elif family == 2 and len(data) >= 8:
        out |= {"sin_port": port, "sin_addr": socket.inet_ntop(socket.AF_INET, data[4:8])}
    elif family == 10 and len(data) >= 24:
        out |= {"sin6_port": port, "sin6_flowinfo": int.from_bytes(data[4:8], "big"),
                "sin6_addr": socket.inet_ntop(socket.AF_INET6, data[8:24]),
                "sin6_scope_id": little(data[24:28])}
    elif family == 16 and len(data) >= 12:
        out |= {"nl_pid": little(data[4:8]), "nl_groups": little(data[8:12])}
    elif len(data) > 2:
        out["sa_data"] = text(data[2:])
    return out


def applies(rule: Rule, kind: Type, piece: Piece, start: int, end: int) -> bool:
    found = end - start if rule.subject == SIZE else int(piece.written)
    if rule.subject >= FIRST_MEMBER:
        member = kind.members[rule.subject - FIRST_MEMBER]
        width = member.width or 8 * member.type.size
        if member.offset + width > 8 * (end - start):
            return False
        found = little(piece.data[start:end]) >> member.offset & (1 << width) - 1
    return rule.low <= found & rule.mask <= rule.high


def network_address(form: int, data: bytes) -> str | None:
    if form == IP_ADDRESS and len(data) in (4, 16):
        return socket.inet_ntop(socket.AF_INET if len(data) == 4 else socket.AF_INET6, data)
    return data.hex(":") if form == LINK_ADDRESS else None


def struct(kind: Type, piece: Piece, start: int, end: int) -> Json:
    out: Json = {}
    hidden = {rule.hidden for rule in kind.rules
              if not rule.instead and applies(rule, kind, piece, start, end)}
    for index, (name, member, offset, width) in enumerate(kind.members):
        if index in hidden:
            continue
        at = start + offset // 8
        if width and start * 8 + offset + width <= end * 8:
            bits = little(piece.data[at : at + 8]) >> offset % 8 & (1 << width) - 1
            out[name] = number(member, bits, width)
        elif not width and at + member.size <= end:
            out[name] = value(member, piece, at, at + member.size if member.size else end)
    return out


def records(kind: Type, inner: Type, piece: Piece, at: int, end: int) -> list[object]:
    length, out = inner.members[kind.first], []
    step = 4 if kind.form == ALIGNED_TO_4 else 8
    while (where := at + length.offset // 8) + length.type.size <= end:
        size = little(piece.data[where : where + length.type.size])
        if size == 0:
            break
        out.append(value(inner, piece, at, min(at + size, end)))
        at += (size + step - 1) // step * step
    return out


def follow(kind: Type, address: int, piece: Piece | None) -> object:
    if not piece or piece.state == UNREADABLE or not kind.inner:
        return hex(address)
    return value(kind.inner, piece, 0, len(piece.data))


def value(kind: Type, piece: Piece, start: int, end: int) -> object:
    data, inner = piece.data[start:end], kind.inner
    for rule in kind.rules if kind.kind != BYTES or piece.decodes else []:
        if rule.instead and applies(rule, kind, piece, start, end):
            return value(rule.instead, piece, start, end)
    if kind.kind in (NUMBER, TALLY):
        return number(kind, little(data), 8 * kind.size)
    if kind.kind == POINTER:
        child = next((child for child in piece.children if child.slot == start), None)
        return follow(kind, little(data), child and child._replace(decodes=piece.decodes))
    if kind.kind == STRUCT:
        return struct(kind, piece, start, end)
    if kind.kind == TEXT:
        return until_nul(data)
    if kind.kind == BYTES:
        cut = piece.state == TRUNCATED and end == len(piece.data)
        if not cut and (address := network_address(kind.form, data)):
            return address
        return value(inner, piece, start, end) if inner and inner.size == len(data) else text(data)
    if kind.kind == BITS:
        bits = little(data)
        return [kind.first + bit for bit in range(8 * len(data)) if bits >> bit & 1]
    if kind.kind == SOCKADDR:
        return socket_address(data)
    assert inner
    if kind.kind == RECORDS:
        return records(kind, inner, piece, start, end)
    starts = range(start, end - inner.size + 1, inner.size)
    return [value(inner, piece, at, at + inner.size) for at in starts]


def states(pieces: list[Piece]) -> set[int]:
    return {state for piece in pieces for state in (piece.state, *states(piece.children))}


def descriptors(pieces: list[Piece]) -> list[Json]:
    found: dict[tuple[int, bool], Json] = {}
    for piece in pieces:
        c = Cursor(piece.data)
        fd, path, ends = c.svarint(), text(c.blob()), text(c.blob())
        entry: Json = {"fd": fd, "path": path} | ({"endpoints": ends} if ends else {})
        found.setdefault((fd, piece.written), entry | ({"at_return": True} if piece.written else {}))
    return [found[key] for key in sorted(found)]


def decode(detail: bytes, c: Cursor) -> Json:
    call, head = signature(detail), c.varint()
    out: Json = {"args": {}}
    if call.foreign:
        out["abi"] = call.abi
    if head & 8:
        out["error"], _ = c.string(), c.string()
    out |= {name: True for bit, name in ((16, "seccomp"), (32, "began_earlier")) if head & bit}
    registers = [c.varint() for _ in range(head & 7)]
    pieces = read_pieces(c)
    for slot, ((name, kind), register) in enumerate(zip(call.arguments, registers, strict=True)):
        own = [piece for piece in pieces if piece.slot == slot]
        if kind.kind == NUMBER:
            out["args"][name] = number(kind, register, 8 * kind.size)
            if own:
                out.setdefault("paths", {})[name] = text(own[0].data)
            continue
        out["args"][name] = follow(kind, register, own[-1] if own else None)
        if own and (before := follow(kind, register, own[0])) != out["args"][name]:
            out.setdefault("inputs", {})[name] = before
        decoded = follow(kind, register, own[-1]._replace(decodes=True) if own else None)
        if decoded != out["args"][name]:
            out.setdefault("decoded", {})[name] = decoded
        for state, member in (TRUNCATED, "truncated"), (UNREADABLE, "unreadable"):
            if state in states(own):
                out.setdefault(member, []).append(name)
    if noted := [piece for piece in pieces if piece.slot == DESCRIPTOR_SLOT]:
        out["descriptors"] = descriptors(noted)
        pieces = pieces[: -len(noted)]
    if pieces and pieces[-1].slot == RESULT_SLOT:
        out.setdefault("paths", {})["ret"] = text(pieces[-1].data)
    return out
