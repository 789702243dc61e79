"""A second reader of kt's traces, which follows docs/format.md and shares no code with kt.

    python3 reader events TRACE          the events, as kt-script --format jsonl has them
    python3 reader check TRACE <JSONL    fails unless kt-script's lines say the same
    python3 reader check-inline ...      the same for kt-script --inline
    python3 reader code TRACE            the functions whose code is stored, and that in hex
    python3 reader census TRACE          the kinds of chunk, record and event in it
    python3 reader runs TRACE            each run's place in a pair, and its counters
    python3 reader bodies TRACE          the chunks' bodies, decompressed
"""

import json
import sys
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

from container import Event, chunks, events, pairs_and_counters, records
from jsonl import describe
from wire import Json, Malformed


def print_events(trace: bytes) -> None:
    for event in events(trace):
        print(json.dumps(describe(event)))


def apart(one: Json, other: Json) -> Json:
    return {key: value for key, value in one.items() if (key, value) not in other.items()}


def check(trace: bytes, inline: bool = False) -> None:
    described = (describe(event, inline) for event in events(trace))
    pairs = list(zip_longest(described, map(json.loads, sys.stdin.buffer)))
    wrong = 0
    for line, (ours, theirs) in enumerate(pairs, 1):
        if ours != theirs:
            wrong += 1
            ours, theirs = ours or {}, theirs or {}
            print(f"line {line}, {ours.get('event') or ours.get('type')}:",
                  f"read {apart(ours, theirs)}, but was given {apart(theirs, ours)}")
    if wrong or not pairs:
        sys.exit(f"{wrong} of {len(pairs)} events differ")


def check_inline(trace: bytes) -> None:
    check(trace, inline=True)


def code(trace: bytes) -> None:
    stacks = (event.stack for event in events(trace) if isinstance(event, Event) and event.stack)
    symbols = (frame.symbol for stack in stacks for frame in stack.frames if frame.symbol)
    for line in sorted({f"{symbol.name} {symbol.code.hex()}" for symbol in symbols if symbol.code}):
        print(line)


def census(trace: bytes) -> None:
    found = {("event", event.context.type) for event in events(trace) if isinstance(event, Event)}
    for chunk in chunks(trace):
        found.add(("chunk", chunk.kind))
        found |= {("flag", bit) for bit in (1, 2, 4, 8, 16) if chunk.flags & bit}
        found |= {("record", kind) for kind, _ in records(chunk)}
    for what, number in sorted(found):
        print(what, number)


def runs(trace: bytes) -> None:
    for line in pairs_and_counters(trace):
        print(line)


def bodies(trace: bytes) -> None:
    sys.stdout.buffer.writelines(chunk.body for chunk in chunks(trace))


def main() -> None:
    commands: dict[str, Callable[[bytes], None]] = {
        "events": print_events, "check": check, "check-inline": check_inline, "code": code,
        "census": census, "runs": runs, "bodies": bodies}
    if len(sys.argv) != 3 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    try:
        commands[sys.argv[1]](Path(sys.argv[2]).read_bytes())
    except Malformed as problem:
        sys.exit(f"{sys.argv[2]}: {problem}")


main()
