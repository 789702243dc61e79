"""member_checks.py EVENTS LOG...: compares the members of structs with `strace -ff -v -X raw`.

Both tools watched one run. Prints how many values, and how many different members, were compared.
"""
import collections
import json
import re
import sys
from collections.abc import Iterator

Values = dict[str, list[int]]
# A member that is one number, and not the input of "128 => 16".
MEMBER = re.compile(r"(\w+)=(-?\d+|0x[0-9a-f]+|NULL)(?=[,}]| /\*)")


def number(text: str) -> int:
    if text == "NULL":
        return 0
    if re.fullmatch("0xfffffff.", text):  # how strace writes a negative constant, such as SI_QUEUE
        return int(text, 16) - 2**32
    return int(text, 8 if re.fullmatch("0[0-7]+", text) else 0)


def numbers(name: str, value: object) -> Iterator[tuple[str, int]]:
    if isinstance(value, dict):
        for member, inner in value.items():
            yield from numbers(member, inner)
    elif isinstance(value, list):
        for item in value:
            yield from numbers("", item)
    elif isinstance(value, int):
        yield name, value
    elif isinstance(value, str) and re.fullmatch("0x[0-9a-f]+", value):
        yield name, int(value, 16)


def by_name(pairs: Iterator[tuple[str, int]]) -> Values:
    values: Values = collections.defaultdict(list)
    for name, value in pairs:
        values[name].append(value)
    return values


def main(events: str, *logs: str) -> None:
    threads = collections.defaultdict(list)
    for event in map(json.loads, open(events)):
        if event["type"] == "syscall":
            threads[event["tid"]].append(event)
    compared: collections.Counter[str] = collections.Counter()
    for log in logs:
        lines = [line for line in open(log) if re.match(r"\w+\(", line)]
        # strace's child made some calls before it was traced.
        calls = threads[int(log.rsplit(".", 1)[1])][-len(lines) :]
        for event, line in zip(calls, lines, strict=True):
            if not line.startswith(event["event"] + "("):
                sys.exit(f"another call:\n{event}\n{line}")
            arguments = event["args"] | event.get("decoded", {})
            ours = by_name(numbers("", list(arguments.values())))
            theirs = by_name((name, number(text)) for name, text in MEMBER.findall(line))
            for name in ours.keys() & theirs.keys():
                # One of the two decodes more of this call, so the values cannot be paired.
                if len(ours[name]) != len(theirs[name]):
                    continue
                if ours[name] != theirs[name]:
                    sys.exit(f"{name}: {ours[name]} is not {theirs[name]}:\n{line}")
                compared[name] += len(ours[name])
    print(compared.total(), len(compared))


main(*sys.argv[1:])
