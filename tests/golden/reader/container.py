"""Chunks, definitions and events: docs/format.md. Any damage is an error."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, TypeVar

from wire import MASK, Cursor, Zstd, require

HEADER = struct.Struct("<8sBBBBIQIIQQIIII")
SYNC = bytes.fromhex("894B54520D0A1A0A")
RUN, SEGMENT, DATA, END = 1, 2, 3, 4
ZSTD, FIRST, NOTICES = 1, 2, 4
SKIPPABLE = 64
OFF_CPU = 4
T = TypeVar("T")


class Type(IntEnum):
    SAMPLE = 1
    TRACEPOINT = 2
    SDT = 3
    SYSCALL = 4
    SYSCALL_PENDING = 5
    FORK = 6
    COMM = 7
    EXIT = 8
    MMAP = 9
    CGROUP = 10
    LOST = 11
    THROTTLE = 12
    NOTE = 13
    WAIT = 64
    RUNNING = 65
    CALL = 66
    SIGNAL = 67
    IO_URING = 68
    PAUSE = 69


# The kind of source that each measured type of event belongs to.
SOURCE_KINDS = {Type.SAMPLE: 1, Type.TRACEPOINT: 2, Type.SDT: 3, Type.SYSCALL: 4,
                Type.SYSCALL_PENDING: 4, Type.WAIT: 5, Type.CALL: 6, Type.SIGNAL: 7,
                Type.IO_URING: 8}


NAMES = 64
UNNAMED = 8


class LateName(NamedTuple):
    start: int
    size: int
    name: str
    file: str
    line: int


# By a run's number, a key and an address.
LateNames = dict[tuple[int, int, int], LateName]


class Chunk(NamedTuple):
    minor: int
    kind: int
    flags: int
    span: tuple[int, int]
    events: int
    body: bytes


class Schema(NamedTuple):
    source: int
    name: str
    detail: bytes


class Task(NamedTuple):
    serial: int
    pid: int
    tid: int
    comm: str


class Cgroup(NamedTuple):
    id: int
    path: str


class Module(NamedTuple):
    kind: int
    flags: int
    path: str
    build_id: bytes
    late_key: int


class Symbol(NamedTuple):
    module: Module
    start: int
    size: int
    name: str
    qualifier: str
    code: bytearray  # filled by a CODE record


class Step(NamedTuple):
    function: str | None
    qualifier: str | None
    file: str | None
    line: int


class Frame(NamedTuple):
    module: Module
    symbol: Symbol | None
    offset: int
    trail: list[Step]  # filled by a TRAILS record


class Stack(NamedTuple):
    frames: tuple[Frame, ...]  # the innermost first
    end: int  # the outermost node's `caller`


@dataclass
class Context:
    type: int
    flags: int
    columns: int
    schema: Schema | None
    task: Task | None
    cgroup: Cgroup | None
    cpu: int
    period: int
    step: int
    parts: int
    time: int = 0
    value: int = 0


@dataclass
class Run:
    number: int
    header: bytes
    host: str = ""
    source_kinds: list[int] = field(default_factory=list)
    source_flags: list[int] = field(default_factory=list)
    source_names: list[str] = field(default_factory=list)
    events: int = 0
    lost: int = 0
    throttles: int = 0


class Peer(NamedTuple):
    task: Task | None
    stack: Stack | None


class Event(NamedTuple):
    run: Run
    context: Context
    time: int
    stack: Stack | None
    value: int | None
    data: bytes
    modules: list[Module]
    duration: int | None
    result: int | None
    peer: Peer | None

    def interval(self) -> tuple[int, int]:
        kind, schema = self.context.type, self.context.schema
        if kind in (Type.SYSCALL, Type.SYSCALL_PENDING):
            return self.time, self.time + (self.value or 0)
        if kind == Type.SAMPLE and schema and self.run.source_flags[schema.source] & OFF_CPU:
            period = self.context.period if self.value is None else self.value
            return self.time - period, self.time
        return self.time, self.time + (self.duration or 0)


class Multiplexed(NamedTuple):
    run: Run
    time: int
    source: str
    enabled: int
    running: int


def lookup(table: list[T], number: int) -> T:
    require(1 <= number <= len(table), f"id {number} is not defined")
    return table[number - 1]


def optional(table: list[T], number: int) -> T | None:
    return lookup(table, number) if number else None


def chunks(trace: bytes) -> Iterator[Chunk]:
    """Yields the chunks with their bodies decompressed."""
    cursor, zstd = Cursor(trace), Zstd()
    expected, segments, this_run = 0, 0, 0
    while cursor.left():
        header = cursor.take(HEADER.size)
        (sync, major, minor, kind, flags, sequence, run_id, stored, size, least, greatest, count,
         segment, body_crc, header_crc) = HEADER.unpack(header)
        require(sync == SYNC and zlib.crc32(header[:60]) == header_crc, "a bad chunk header")
        require(major == 1, f"major version {major}")
        body = cursor.take(stored)
        require(zlib.crc32(body) == body_crc, "a bad chunk body")
        require((kind == RUN) == (expected == 0), "a run was cut short")
        if kind == RUN:
            segments, this_run = 0, run_id
        segments += kind == SEGMENT
        require((sequence, run_id) == (expected, this_run), "a chunk is out of sequence")
        require(segment == (segments if kind in (SEGMENT, DATA) else 0), "a wrong segment number")
        expected = 0 if kind == END else expected + 1
        if flags & FIRST:
            zstd = Zstd()
        if flags & ZSTD:
            body = zstd.feed(body, size)
        require(len(body) == size, "a body has the wrong size")
        yield Chunk(minor, kind, flags, (least, greatest), count, body)
    require(expected == 0, "a run was cut short")


def records(chunk: Chunk) -> Iterator[tuple[int, Cursor]]:
    cursor = Cursor(chunk.body)
    while cursor.left():
        yield cursor.varint(), Cursor(cursor.blob())


def late_names(trace: bytes) -> LateNames:
    found: LateNames = {}
    run = 0
    for chunk in chunks(trace):
        run += chunk.kind == RUN
        for kind, c in records(chunk) if chunk.kind == NAMES else ():
            if kind != 32:
                continue
            key, start, size, name = c.varint(), c.varint(), c.varint(), c.name()
            file = ""
            while c.left():
                distance, line = c.varint(), c.varint()
                require(distance < size, "a late name lies outside its function")
                if line:
                    file = c.name() or file
                found.setdefault((run, key, start + distance),
                                 LateName(start, size, name, file, line))
    return found


class Segment:
    def __init__(self, run: Run, late: LateNames) -> None:
        self.run = run
        self.late = late
        self.schemas: list[Schema] = []
        self.tasks: list[Task] = []
        self.cgroups: list[Cgroup] = []
        self.modules: list[Module] = []
        self.symbols: list[Symbol] = []
        self.contexts: list[Context] = []
        self.frames: list[Frame] = []
        self.stacks: list[Stack] = []
        self.texts: list[str] = []
        self.next_frame = self.previous = self.newest = 0

    def read(self, chunk: Chunk) -> list[Event]:
        found: list[Event] = []
        old_modules = len(self.modules)
        for kind, record in records(chunk):
            if kind == 9:
                found += self.events(record)
            else:
                self.define(kind, record)
        times = [time for event in found
                 for time in (event.interval() if chunk.minor else (event.time,))] or [0]
        notices = any(event.context.type in (Type.LOST, Type.THROTTLE, Type.NOTE, Type.PAUSE)
                      for event in found)
        require(chunk.events == len(found), "a chunk's count is wrong")
        require(chunk.span == (min(times), max(times)), "a chunk's times are wrong")
        require(bool(chunk.flags & NOTICES) == notices, "a chunk's NOTICES flag is wrong")
        unnamed = any(module.late_key for module in self.modules[old_modules:])
        require(bool(chunk.flags & UNNAMED) or not unnamed, "a chunk lacks the UNNAMED flag")
        return found

    def define(self, kind: int, c: Cursor) -> None:
        if kind == 1:
            self.schemas.append(Schema(c.varint(), c.name(), c.blob()))
        elif kind == 2:
            self.tasks.append(Task(c.varint(), c.svarint(), c.svarint(), c.name()))
        elif kind == 3:
            self.cgroups.append(Cgroup(c.varint(), c.name()))
        elif kind == 4:
            self.modules.append(Module(c.varint(), c.varint(), c.name(), c.blob(),
                                       c.varint() if c.left() else 0))
        elif kind == 5:
            module = lookup(self.modules, c.varint())
            self.symbols.append(Symbol(module, c.varint(), c.varint(), c.name(),
                                       c.name() if c.left() else "", bytearray()))
        elif kind == 6:
            self.contexts.append(self.context(c))
        elif kind == 7:
            while c.left():
                self.frames.append(self.frame(c.varint(), c.varint()))
        elif kind == 8:
            while c.left():
                self.stacks.append(self.node(c.varint(), c.varint()))
        elif kind == 64:
            self.texts.append(c.name())
        elif kind == 65:
            while c.left():
                frame = lookup(self.frames, c.varint())
                frame.trail.extend(self.step(c) for _ in range(c.varint()))
        elif kind == 66:
            symbol = lookup(self.symbols, c.varint())
            symbol.code.extend(c.blob())
            require(len(symbol.code) == symbol.size, "code does not have its symbol's size")
            if c.left():
                require(c.varint() < 1 << 16, "an ELF machine is out of range")
                c.varint()
        else:
            require(kind >= SKIPPABLE, f"record kind {kind} in a DATA chunk")

    def step(self, c: Cursor) -> Step:
        function, qualifier, file = (optional(self.texts, c.varint()) for _ in range(3))
        return Step(function, qualifier, file, c.varint())

    def context(self, c: Cursor) -> Context:
        return Context(
            type=c.varint(), flags=c.varint(), columns=c.varint(),
            schema=optional(self.schemas, c.varint()),
            task=optional(self.tasks, c.varint()),
            cgroup=optional(self.cgroups, c.varint()),
            cpu=c.svarint(), period=c.varint(), step=c.varint(),
            parts=c.varint() if c.left() else 0,
        )

    def frame(self, code: int, offset: int) -> Frame:
        if code & 2:
            symbol = lookup(self.symbols, code >> 2)
            return Frame(symbol.module, symbol, (symbol.start + offset) & MASK, [])
        module = lookup(self.modules, code >> 2)
        late = self.late.get((self.run.number, module.late_key, offset - (code & 1)))
        if not late:
            return Frame(module, None, offset, [])
        symbol = Symbol(module, late.start, late.size, late.name, "", bytearray())
        trail = [Step(None, None, late.file, late.line)] if late.line else []
        return Frame(module, symbol, offset, trail)

    def node(self, caller: int, number: int) -> Stack:
        if number == 0:
            number = self.next_frame = self.next_frame + 1
        frame = lookup(self.frames, number)
        if 1 <= caller <= 15:
            return Stack((frame,), caller)
        outer = lookup(self.stacks, caller - 15 if caller else len(self.stacks))
        return Stack((frame, *outer.frames), outer.end)

    def peer(self, c: Cursor) -> Peer:
        return Peer(optional(self.tasks, c.varint()), optional(self.stacks, c.varint()))

    def events(self, c: Cursor) -> Iterator[Event]:
        count = c.varint()
        sizes = [c.varint() for _ in range(5)]
        columns = [Cursor(c.take(size)) for size in sizes]
        sizes = [c.varint() for _ in range(3)] if c.left() else [0] * 3
        columns += [Cursor(c.take(size)) for size in sizes]
        contexts, times, stacks, values, blobs, durations, results, peers = columns
        for _ in range(count):
            context = lookup(self.contexts, contexts.varint())
            base = context.time + context.step if context.step and context.time else self.previous
            self.previous = context.time = (base + times.svarint()) & MASK
            stack = value = None
            if context.columns & 1:
                code = stacks.varint()
                number = self.newest + (code + 1) // 2 if code & 1 else code // 2
                self.newest = max(self.newest, number)
                stack = lookup(self.stacks, number)
            if context.columns & 2:
                value = context.value = (context.value + values.svarint()) & MASK
            data = blobs.blob() if context.columns & 4 else b""
            yield Event(self.run, context, context.time, stack, value, data, self.modules,
                        duration=durations.varint() if context.parts & 1 else None,
                        result=results.svarint() if context.parts & 2 else None,
                        peer=self.peer(peers) if context.parts & 4 else None)
        require(not any(column.left() for column in columns), "a column has bytes to spare")


def read_run(number: int, chunk: Chunk) -> Run:
    run = Run(number, chunk.body)
    for kind, c in records(chunk):
        if kind == 16:
            for _ in range(4):
                c.varint()
            _, run.host, _, _, _ = (c.name() for _ in range(5))
        elif kind in (17, 18, 19):
            c.name()
        elif kind == 20:
            source_kind, flags, frequency, period = (c.varint() for _ in range(4))
            run.source_names.append(c.name())
            require(not (frequency and period), "a source has a frequency and a period")
            run.source_kinds.append(source_kind)
            run.source_flags.append(flags)
        else:
            require(kind >= SKIPPABLE, f"record kind {kind} in a RUN chunk")
    return run


def tally(run: Run, event: Event) -> None:
    kind, schema = event.context.type, event.context.schema
    run.events += 1
    run.throttles += kind == Type.THROTTLE
    if kind == Type.LOST:
        run.lost += Cursor(event.data).varint()
    if kind in SOURCE_KINDS:
        source_kind = schema and run.source_kinds[schema.source]
        require(source_kind == SOURCE_KINDS[Type(kind)], "an event has the wrong kind of source")


def read_totals(run: Run, chunk: Chunk) -> Iterator[Multiplexed]:
    (c,) = (record for kind, record in records(chunk) if kind == 24)
    _, end, *totals = (c.varint() for _ in range(5))
    c.svarint()
    require(totals == [run.events, run.lost, run.throttles], "the totals are wrong")
    for _ in range(c.varint() if c.left() else 0):
        source = lookup(run.source_names, c.varint() + 1)
        enabled, running = c.varint(), c.varint()
        require(running < enabled, "a multiplexed source ran for all its time")
        yield Multiplexed(run, end, source, enabled, running)


def pairs_and_counters(trace: bytes) -> Iterator[str]:
    number = 0
    for chunk in chunks(trace):
        number += chunk.kind == RUN
        for kind, c in records(chunk) if chunk.kind in (RUN, END) else ():
            if kind == 16:
                _ = [c.varint() for _ in range(4)], [c.name() for _ in range(5)]
                pairing, pair, side, mode = (c.varint() if c.left() else 0 for _ in range(4))
                if pairing:
                    yield f"{number} pair {pair} side {side} mode {mode}"
            elif kind == 24:
                _ = [c.varint() for _ in range(6)]
                _ = [c.varint() for _ in range(3 * c.varint() if c.left() else 0)]
                for _counter in range(c.varint() if c.left() else 0):
                    name = c.name()
                    _unit, value, _enabled, _running = (c.varint() for _ in range(4))
                    yield f"{number} {name} {value}"


def events(trace: bytes) -> Iterator[Event | Multiplexed]:
    run = Run(0, b"")
    late = late_names(trace)
    segment = Segment(run, late)
    for chunk in chunks(trace):
        if chunk.kind == RUN:
            run = read_run(run.number + 1, chunk)
        elif chunk.kind == SEGMENT:
            require(chunk.body == run.header, "a SEGMENT chunk differs from its RUN chunk")
        elif chunk.kind == DATA:
            if chunk.flags & FIRST:
                segment = Segment(run, late)
            for event in segment.read(chunk):
                tally(run, event)
                if event.context.type < SKIPPABLE or event.context.type in list(Type):
                    yield event
        elif chunk.kind == END:
            yield from read_totals(run, chunk)
        else:
            require(chunk.kind >= SKIPPABLE, f"chunk kind {chunk.kind}")
