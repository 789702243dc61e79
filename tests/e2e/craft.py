"""craft.py CASE VALUE FILE: writes a trace or a perf.data in which one thing has that value.

kt's own writer keeps within the limits, so these are put together from the specification. All
checksums are right. Each trace has two runs of one event: the crafted one, and then a plain one.
"""
import struct
import subprocess
import sys
import zlib

RUN, SEGMENT, DATA, END = 1, 2, 3, 4
ZSTD, FIRST = 1, 2
SAMPLES, TRACEPOINT, SDT, SYSCALLS = 1, 2, 3, 4
SKIPPABLE = 127
IN_USER_SPACE = 2
MiB = 1 << 20
BLOCK = 128 << 10


def encode(*fields):
    """Numbers become varints, and bytes become blobs."""
    out = bytearray()
    for field in fields:
        number = field if isinstance(field, int) else len(field)
        while number > 127:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
        out += b"" if isinstance(field, int) else field
    return bytes(out)


def record(kind, *fields):
    return encode(kind, encode(*fields))


def padded(body, size):
    """Fills up with a record that readers skip, whose length is written in four bytes."""
    left = size - len(body) - 5
    length = [left & 127 | 128, left >> 7 & 127 | 128, left >> 14 & 127 | 128, left >> 21]
    return body + bytes([SKIPPABLE, *length]) + bytes(left)


# zstd, block by block, since its library would not write most of these.


def frame_header(window=2 * MiB):
    log = window.bit_length() - 1
    return b"\x28\xb5\x2f\xfd\0" + bytes([log - 10 << 3 | (window >> log - 3) - 8])


def block(kind, size, content):
    return (size << 3 | kind << 1).to_bytes(3, "little") + content


def repeated(byte, size):
    whole, rest = divmod(size, BLOCK)
    return block(1, BLOCK, byte) * whole + (block(1, rest, byte) if rest else b"")


def blocks(data):
    head = data.rstrip(b"\0")
    parts = (head[at : at + BLOCK] for at in range(0, len(head), BLOCK))
    stored = b"".join(block(0, len(part), part) for part in parts)
    return stored + repeated(b"\0", len(data) - len(head))


# Traces. A chunk is its kind, its flags, its stored body, its size and its number of events.


def one_event(kind=SAMPLES, detail=b"", data=b"", flags=0, depth=1, build_id=b"", **names):
    def name(place):
        return names.get(place, place.encode())

    columns = [encode(1), encode(2000), encode(2 * depth), b"", encode(data)]
    return b"".join(
        [
            record(1, 0, name("schema"), detail),
            record(2, 1, 2, 2, name("comm")),
            record(3, 1, name("cgroup")),
            record(4, 1, 0, name("module"), build_id),
            record(5, 1, 0, 16, name("symbol")),
            record(7, 1 << 2 | 2, 0),
            record(8, 1, 1, *[0, 1] * (depth - 1)),
            record(6, kind, flags, 1 | 4, 1, 1, 1, 0, 1, 0),
            encode(9, encode(1, *map(len, columns)) + b"".join(columns)),
        ]
    )


def plain(body):
    return DATA, FIRST, body, len(body), 1


def packed(body, window=2 * MiB, extra=b""):
    return DATA, FIRST | ZSTD, frame_header(window) + blocks(body) + extra, len(body), 1


def chunk(run_id, sequence, kind, flags, body, size, events, major=1):
    time, segment = 1000 * events, int(kind in (SEGMENT, DATA))
    header = b"\x89KTR\r\n\x1a\n" + struct.pack(
        "<4BIQIIQQIII",
        *(major, 0, kind, flags, sequence, run_id, len(body), size),
        *(time, time, events, segment, zlib.crc32(body)),
    )
    return header + struct.pack("<I", zlib.crc32(header)) + body


def false_header(size):
    """Of a body that is not there."""
    return chunk(3, 0, *plain(b"x" * size))[:64]


def run(run_id, chunks, kind=SAMPLES, host=b"host", label=b"a=b", source=b"source", sources=1):
    about = record(16, 0, 1, 0, 0, b"craft", host, b"", b"", b"")
    about += record(18, label) + record(20, kind, 1, 0, 1, source) * sources
    totals = record(24, 0, 1000, 1, 0, 0, 0)
    opening = [(opener, 0, about, len(about), 0) for opener in (RUN, SEGMENT)]
    parts = [*opening, *chunks, (END, 0, totals, len(totals), 0)]
    return b"".join(chunk(run_id, sequence, *part) for sequence, part in enumerate(parts))


def trace(*chunks, **header):
    return run(1, chunks, **header) + run(2, [plain(one_event(comm=b"next"))])


def event_trace(kind=SAMPLES, **parts):
    return trace(plain(one_event(kind, **parts)), kind=kind)


def stored_chunk(size):
    """Empty blocks take three bytes each."""
    for spare in range(3):
        body = one_event(comm=b"comm" + b"m" * spare)
        count, rest = divmod(size - len(packed(body)[2]), 3)
        if not rest:
            return trace(packed(body, extra=block(0, 0, b"") * count))


def segment(size):
    rest = padded(b"", size - 8 * MiB - 2 * 64)
    return trace(packed(padded(one_event(), 8 * MiB)), (DATA, ZSTD, blocks(rest), len(rest), 0))


def crowded(kind, item):
    """Two chunks that are full of the smallest definitions there are."""
    def make(size):
        room = size // 2 - 1000
        if kind:
            body = encode(kind, item * (room // len(item)))
        else:
            body = item * (room // len(item))
        return trace(plain(one_event() + body), (DATA, 0, body, len(body), 0))

    return make


def number_type(constants=0):
    return encode(1, 1, 0, constants) + (b"C\0" + encode(2, 2)) * constants


def struct_type(members, width=0):
    fields = (b"m\0" + encode(1, 64 * index, width) for index in range(members))
    return encode(3, 0, members) + b"".join(fields)


def syscall(*types, arguments=0, abi=b"x86_64"):
    """Type 1 is a number, and the given types follow it."""
    detail = encode(0) + abi + b"\0" + encode(0, 1 + len(types)) + number_type() + b"".join(types)
    detail += encode(1, arguments) + (b"arg\0" + encode(1)) * arguments
    return event_trace(SYSCALLS, detail=detail, data=encode(0, arguments, *[1] * arguments))


def field(declaration="u8 value", offset=0, size=1):
    return f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:0;\n".encode()


def tracepoint(detail, data=b"\7", flags=0):
    return event_trace(TRACEPOINT, detail=detail, data=data, flags=flags)


def function_names(count=1, length=6):
    """The last of the names is the one that the record points to."""
    names = [struct.pack("<QB", 0x100 + i, 0) + b"f" * length + b"\0" for i in range(count)]
    data = struct.pack("<Q", 0x100 + count - 1) + b"".join(names) + struct.pack("<I", 8)
    return tracepoint(field("void * call", size=8) + b'print fmt: "%ps", REC->call\n', data, 32)


# perf.data. Each has one sample. A number among the parts of a file is a hole of that size.


def perf_record(kind, body):
    return struct.pack("<IHH", kind, IN_USER_SPACE, 8 + len(body)) + body


def perf_attr():
    return struct.pack("<IIQQQ", 1, 64, 0, 1, 1 | 2 | 4).ljust(64, b"\0")


PERF_SAMPLE = perf_record(9, struct.pack("<QIIQ", 0x1000, 1, 1, 1000))


def perf_file(events=1, feature=3, content=bytes(4), size=0):
    attrs = (perf_attr() + bytes(16)) * events
    start, size = 104 + len(attrs), size or len(content)
    header = struct.pack("<12Q", 104, 80, 104, len(attrs), start, 32, 0, 0, 1 << feature, 0, 0, 0)
    table = struct.pack("<QQ", start + len(PERF_SAMPLE) + 16, size)
    return [b"PERFILE2", header, attrs, PERF_SAMPLE, table, content, size - len(content)]


def perf_pipe(*parts):
    return [b"PERFILE2" + struct.pack("<Q", 16) + perf_record(64, perf_attr()), *parts]


def tracing_data(size=100):
    text = (b"name: hit\nID: 1\n" + field()).ljust(size, b"\n")
    head = b"\x17\x08\x44tracing0.5\0\0\x08" + struct.pack("<I", 4096)
    head += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
    return head + struct.pack("<IQ", 1, len(text)) + text + bytes(4)


def perf_tracing(size):
    data = tracing_data()
    announcement = perf_record(66, struct.pack("<II", size, 0))
    return perf_pipe(PERF_SAMPLE, announcement, data, size - len(data))


def perf_mapping(path):
    name = path + bytes(8 - len(path) % 8)
    mapping = struct.pack("<IIQQQ", 1, 1, 0x1000, 0x1000, 0) + name
    return perf_pipe(perf_record(1, mapping), PERF_SAMPLE)


def perf_expansion(ratio):
    """128 MiB of records that mean nothing, in a file that is padded to give the ratio."""
    idle = perf_record(68, bytes(32760)) * 4096
    zstd = subprocess.run(["zstd", "-q", "--no-check"], input=idle, capture_output=True, check=True)
    start, end = perf_pipe(PERF_SAMPLE), perf_record(81, zstd.stdout)
    room = len(idle) // ratio - sum(map(len, start)) - len(end) - 8
    return [*start, perf_record(68, bytes(room)), end]


CASES = {
    "major": lambda n: trace((*plain(one_event()), n)),
    "record-kind": lambda n: trace(plain(record(n, b"from the future") + one_event())),
    "chunk-kind": lambda n: trace((n, 0, b"from the future", 15, 0), plain(one_event())),
    "chunk": lambda n: trace(plain(padded(one_event(), n))),
    "packed-chunk": lambda n: trace(packed(padded(one_event(), n))),
    "stored-chunk": stored_chunk,
    "excess": lambda n: trace(packed(one_event(), extra=repeated(b"\0", n))),
    "segment": segment,
    "window": lambda n: trace(packed(one_event(), window=n)),
    "data": lambda n: tracepoint(field(), bytes(n)),
    "detail": lambda n: tracepoint(field().ljust(n, b" ")),
    "build-id": lambda n: event_trace(build_id=b"i" * n),
    "stack": lambda n: event_trace(depth=n),
    "headers": lambda n: [false_header(8 * MiB) * (n // 64), trace(plain(one_event()))],
    "sources": lambda n: trace(plain(one_event()), sources=n),
    "frames": crowded(7, encode(1 << 2, 0)),
    "nodes": crowded(8, encode(1, 1)),
    "contexts": crowded(None, record(6, 12, 0, 0, 0, 0, 0, 0, 0, 0)),
    "nesting": lambda n: syscall(*(encode(4, 1, inner + 1, 0) for inner in range(n))),
    "types": lambda n: syscall(*[number_type()] * (n - 1)),
    "type-size": lambda n: syscall(encode(5, n, 0, 0)),
    "constants": lambda n: syscall(number_type(n)),
    "members": lambda n: syscall(struct_type(n)),
    "bit-field": lambda n: syscall(struct_type(1, n)),
    "identifier": lambda n: syscall(abi=b"a" * n),
    "arguments": lambda n: syscall(arguments=n),
    "probe-arguments": lambda n: event_trace(SDT, detail=encode(n, *[0, 4] * n), data=bytes(2 * n)),
    "fields": lambda n: tracepoint(field() * n),
    "field-offset": lambda n: tracepoint(field(offset=n), bytes(n + 1)),
    "field-size": lambda n: tracepoint(field("char value[]", size=n), bytes(n)),
    "field-tails": lambda n: tracepoint(field("u64 value[]", size=0) * 1024, b"\xff" * n),
    "field-tail": lambda n: tracepoint(field("char value[]", size=0), b"t" * n),
    "function-names": lambda n: function_names(count=n),
    "function-name": lambda n: function_names(length=n),
    "perf-events": lambda n: perf_file(events=n),
    "perf-section": lambda n: perf_file(size=n),
    "perf-tracing": perf_tracing,
    "perf-format": lambda n: perf_file(feature=1, content=tracing_data(n)),
    "perf-string": lambda n: perf_file(content=struct.pack("<I", n) + b"h" * n),
    "perf-expansion": perf_expansion,
}
for key in "schema", "comm", "cgroup", "module", "symbol":
    CASES[key] = lambda n, key=key: event_trace(**{key: b"n" * n})
for key in "host", "label", "source":
    CASES[key] = lambda n, key=key: trace(plain(one_event()), **{key: b"n" * n})

PATH_CASES = {
    "path": lambda path: event_trace(module=path, build_id=b"i" * 20),
    "bare-path": lambda path: event_trace(module=path),
    "perf-path": perf_mapping,
}


def main(case, value, path):
    made = PATH_CASES[case](value.encode()) if case in PATH_CASES else CASES[case](int(value))
    with open(path, "wb") as out:
        for part in made if isinstance(made, list) else [made]:
            if isinstance(part, int):
                out.seek(part, 1)
            else:
                out.write(part)
        out.truncate()


main(*sys.argv[1:])
