"""Comparisons for syscalls.bats. Each prints what is wrong and exits with 1, or prints a count."""
import collections
import json
import pathlib
import re
import sys


def predictions(expected, actual):
    """Every predicted line is among the actual ones, in order. A * matches anything."""
    lines = iter(line.split(" ", 1)[1] for line in open(actual, encoding="utf-8"))
    count = 0
    for count, wanted in enumerate(open(expected, encoding="utf-8"), 1):
        pattern = ".*".join(map(re.escape, wanted.split("*")))
        if not any(re.fullmatch(pattern, line) for line in lines):
            name = wanted.split("(")[0].strip("*")
            near = [line for line in open(actual, encoding="utf-8") if name + "(" in line]
            sys.exit(f"missing: {wanted}among:\n{''.join(near[-8:])}")
    print(count)


def original_bytes(text):
    """Undoes the mapping of bytes that are not UTF-8."""
    return b"".join(
        bytes([ord(c) - 0xF700]) if 0xF780 <= ord(c) <= 0xF7FF else c.encode() for c in text
    )


def unhex(text):
    return bytes.fromhex(text.replace("\\x", ""))


def strace_calls(path):
    """The calls of one thread from `strace -xx -y`: name, argument text and result."""
    for line in open(path):
        match = re.match(r"(\w+)\((.*)\) += (\S+)(?: (E\w+))?", line)
        if match:
            yield match.groups()


# The arguments that are plain strings or buffers in both tools.
STRINGS = {
    "openat": ["filename"], "newfstatat": ["filename"], "statx": ["filename"],
    "access": ["filename"], "faccessat": ["filename"], "faccessat2": ["filename"],
    "readlink": ["path", "buf"], "readlinkat": ["pathname", "buf"], "getcwd": ["buf"],
    "mkdir": ["pathname"], "unlink": ["pathname"], "chdir": ["filename"], "creat": ["pathname"],
    "rename": ["oldname", "newname"], "link": ["oldname", "newname"], "chmod": ["filename"],
    "execve": ["filename", "argv"], "statfs": ["pathname"], "read": ["buf"], "write": ["buf"],
    "pread64": ["buf"], "pwrite64": ["buf"], "sendto": ["buff"], "recvfrom": ["ubuf"],
    "getrandom": ["ubuf"], "lgetxattr": ["pathname", "name"], "getxattr": ["pathname", "name"],
}


def strings_of(event):
    for name in STRINGS[event["event"]]:
        value = event["args"][name]
        for text in value if isinstance(value, list) else [value]:
            if not re.fullmatch("0x[0-9a-f]+", text):
                yield original_bytes(text)


def compare_call(event, name, arguments, result, error):
    """Returns how many strings and paths were compared."""
    assert event["event"] == name, "another call"
    if error:
        assert event["error"] == error, "another error"
    elif result == "?":
        assert event["ret"] is None, "it did not return"
    else:
        number = result.split("<")[0]
        base = 8 if re.fullmatch("0[0-7]+", number) else 0
        assert (int(number, base) - event["ret"]) % 2**64 == 0, "another result"

    compared = 0
    if name in STRINGS:
        theirs = [unhex(text) for text in re.findall(r'"((?:\\x..)*)"', arguments)]
        ours = list(strings_of(event))
        assert len(ours) <= len(theirs), "a string too many"
        assert len(ours) == len(theirs) or name.endswith("xattr"), "a string too few"
        for our, their in zip(ours, theirs):
            # strace cuts link targets and argv as it does buffers; kt keeps them whole.
            assert our == their or (len(their) == 32 and our.startswith(their)), "another string"
        compared += len(ours)
    for text, key in ((arguments, next(iter(event["args"]), None)), (result, "ret")):
        path = re.match(r"\d+<((?:\\x..)+)>", text)
        if path:
            ours = original_bytes(event["paths"][key]).removesuffix(b" (deleted)")
            assert ours == unhex(path[1]).removesuffix(b" (deleted)"), "another path"
            compared += 1
    return compared


def strace(events, *logs):
    """Both tools watched the same run. Each thread has a log of strace's, named after its tid."""
    threads = collections.defaultdict(list)
    for event in map(json.loads, open(events)):
        if event["type"] == "syscall":
            threads[event["tid"]].append(event)
    calls = strings = 0
    for log in logs:
        theirs = list(strace_calls(log))
        ours = threads[int(log.rsplit(".", 1)[1])]
        if theirs[0][0] == "execve":  # strace's child made some calls before it was traced
            ours = ours[[event["event"] for event in ours].index("execve") :]
        for event, call in zip(ours, theirs):
            try:
                strings += compare_call(event, *call)
            except (AssertionError, KeyError) as problem:
                sys.exit(f"{problem!r}:\n{event}\n{call}")
        if len(ours) != len(theirs):
            sys.exit(f"{log}: kt has {len(ours)} calls, and strace {len(theirs)}")
        calls += len(ours)
    print(calls, strings)


USUAL_NAMES = {"newstat": "stat", "newfstat": "fstat", "newlstat": "lstat", "newuname": "uname",
               "sendfile64": "sendfile", "umount": "umount2"}
# Older kernels call these something else.
RENAMED = {("getcpu", "cache"), ("getrandom", "buf"), ("getrandom", "count"),
           ("swapon", "specialfile"), ("io_uring_enter", "sig"), ("io_uring_enter", "sigsz")}


def tracefs(table, folder):
    """The table has each call of tracefs with its names. Prints how many pointers are decoded."""
    known = {}
    for name, _, _, *arguments in map(str.split, open(table)):
        known.setdefault(name, []).append([text.split("=") for text in arguments])
    pointers = decoded = 0
    problems = []
    for path in pathlib.Path(folder).glob("sys_enter_*"):
        name = path.name.removeprefix("sys_enter_")
        name = USUAL_NAMES.get(name, name)
        fields = re.findall(r"field:([^;]*) (\w+);", (path / "format").read_text())
        fields = [field for field in fields[5:] if "__data_loc" not in field[0]]
        for ours in known.get(name, []):
            if len(ours) >= len(fields) and all(
                our[0] == their[1] or (name, their[1]) in RENAMED for our, their in zip(ours, fields)
            ):
                break
        else:
            problems.append(f"{name}: tracefs has {fields}, the table {known.get(name)}")
            continue
        for (_, kind), (declared, _) in zip(ours, fields):
            if "*" in declared or "cap_user_" in declared:
                pointers += 1
                decoded += kind == "decoded"
                if kind == "number":
                    problems.append(f"{name}: a {declared} is a number in the table")
    if problems:
        sys.exit("\n".join(problems))
    print(decoded, pointers)


{"predictions": predictions, "strace": strace, "tracefs": tracefs}[sys.argv[1]](*sys.argv[2:])
