"""keys.py TRACE MODULE: presses keys in kt-report --tui, and prints how long each answer took.

A line is the wall time and the CPU time in milliseconds, and what the key did. An answer is
complete with the last byte that the browser writes before it waits for the next key. Each key is
pressed once the browser has finished reading ahead. The hottest function of MODULE is annotated.
"""

import fcntl
import os
import pty
import select
import struct
import sys
import termios
import time

SILENCE = 0.3  # seconds
DOWN, END, HOME, ESCAPE = "\033OB", "\033OF", "\033OH", "\033"

# What the last key does, the keys before it, and that key.
STEPS = [
    ("first list of functions", "", "2"),
    ("down", "", DOWN),
    ("end of the list", "", END),
    ("order by total", HOME, "o"),
    ("callers and callees", "", "\n"),
    ("back", "", ESCAPE),
    ("unfold all call chains", "", "E"),
    ("search", "Co/", "e"),
    ("annotate", f"\025 {sys.argv[2]} \n", "a"),
    ("narrow to a module", "q/\n" + HOME, "d"),
    ("widen", "", "d"),
    ("threads", "", "3"),
    ("narrow to a thread", "", "\n"),
    ("narrow to a time", "tT+2s,", "\n"),
    ("summary of that", "", "1"),
    ("processes, which reads the trace", ESCAPE, "8"),
]


def await_answer(terminal: int) -> float:
    """Returns the time of the answer's last byte."""
    last, seen = time.monotonic(), b""
    while select.select([terminal], [], [], SILENCE)[0] or seen.rfind(b"Reading") > seen.rfind(
        b"? help"
    ):
        seen += os.read(terminal, 65536)
        last = time.monotonic()
    return last


def is_reading_ahead(pid: int) -> bool:
    return len(os.listdir(f"/proc/{pid}/task")) > 1


def cpu_time(pid: int) -> float:
    """Of the thread that answers keys."""
    with open(f"/proc/{pid}/schedstat", encoding="ascii") as figures:
        return int(figures.read().split()[0]) / 1e9


def main() -> None:
    pid, terminal = pty.fork()
    if not pid:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        os.execvpe("kt-report", ["kt-report", "--tui", "-i", sys.argv[1]],
                   os.environ | {"TERM": "xterm"})
    select.select([terminal], [], [])
    await_answer(terminal)
    for what, before, key in STEPS:
        os.write(terminal, before.encode())
        await_answer(terminal)
        while is_reading_ahead(pid):
            time.sleep(0.01)
        start, spent = time.monotonic(), cpu_time(pid)
        os.write(terminal, key.encode())
        wall = await_answer(terminal) - start
        print(f"{wall * 1000:.1f} {(cpu_time(pid) - spent) * 1000:.1f} {what}")
    os.close(terminal)
    os.waitpid(pid, 0)


main()
