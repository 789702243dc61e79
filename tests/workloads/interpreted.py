"""interpreted.py MODE SECONDS: Python code to be traced, for that much CPU time."""

import collections.abc
import difflib
import fractions
import gc
import json
import os
import pprint
import sys
import textwrap
import threading
import time
import types

TEXT = (textwrap.__doc__ or "") * 3 + (difflib.__doc__ or "")


def repeat(seconds: float, work: collections.abc.Callable[[], object]) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        work()


def spin(count: int = 20000) -> int:
    total = 0
    for number in range(count):
        total += number
    return total


# Calls in all the ways that Python has, through C and not, and through code of the library.


def sort_key(number: int) -> int:
    return spin(20) - number


def squares() -> collections.abc.Generator[int, None, None]:
    try:
        for number in range(100):
            yield number * spin(10)
    except ValueError:
        yield spin(1000)


class Shape:
    def __init__(self) -> None:
        self.größe = größe()


def größe() -> int:
    return 計算()


def 計算() -> int:
    return spin(3000)


def descend(depth: int) -> int:
    return descend(depth - 1) if depth else spin(5000)


def mixture() -> None:
    sorted(range(200), key=sort_key)  # sorts
    sum(squares())
    thrown = squares()
    next(thrown)
    thrown.throw(ValueError())
    thrown.close()
    Shape()
    descend(300)
    words = textwrap.wrap(TEXT, 30)
    list(difflib.unified_diff(words, words[::2]))
    pprint.pformat(json.loads(json.dumps({"words": words[:9]}, indent=1)))
    sum(fractions.Fraction(1, number) for number in range(1, 30))


def mix(seconds: float) -> None:
    repeat(seconds, mixture)


def calls(seconds: float) -> None:
    """Prints each call of mix() as the interpreter itself sees it: caller, line and callee."""
    seen = set()

    def note(frame: types.FrameType, event: str, _: object) -> None:
        if event == "call" and frame.f_back:
            caller = frame.f_back
            seen.add(f"{caller.f_code.co_qualname}:{caller.f_lineno} {frame.f_code.co_qualname}")

    sys.setprofile(note)
    mix(seconds)
    sys.setprofile(None)
    print(json.dumps(dict.fromkeys(seen, True)))


def churn(seconds: float) -> None:
    """Code that is freed at once. Each function's number is in its name, file and line."""
    number = 0

    def work() -> None:
        nonlocal number
        number += 1
        scope = {"spin": spin}
        blank = "\n" * (number % 50)
        source = f"def f{number}():\n{blank} spin()\ndef g{number}(): f{number}()\ng{number}()"
        exec(compile(source, f"made{number}", "exec"), scope)
        scope.clear()

    repeat(seconds, work)


def without_gil() -> None:
    with open("/dev/urandom", "rb", buffering=0) as file:
        file.read(1 << 20)


def with_gil() -> None:
    spin()


def threads(seconds: float) -> None:
    done = threading.Event()
    busy = [threading.Thread(target=repeat, args=(seconds, f)) for f in (without_gil, with_gil)]
    idle = [threading.Thread(target=done.wait) for _ in range(30)]
    for thread in busy + idle:
        thread.start()
    for thread in busy:
        thread.join()
    done.set()


def fork(seconds: float) -> None:
    if os.fork() == 0:
        repeat(seconds, with_gil)
        os._exit(0)
    os.wait()


def deep(seconds: float) -> None:
    sys.setrecursionlimit(5000)
    repeat(seconds, lambda: descend(3000))


def events(seconds: float) -> None:
    os.write(1, b"hello\n")  # writes
    gc.collect()  # collects
    time.sleep(seconds)  # sleeps


def light() -> int:
    return spin(10000)


def medium() -> int:
    return spin(30000)


def heavy() -> int:
    return spin(60000)


def shares(seconds: float) -> None:
    """Prints how many rounds it made, and in how much wall time."""
    rounds: list[object] = []
    start = time.monotonic()
    repeat(seconds, lambda: rounds.append((light(), medium(), heavy())))
    print(len(rounds), "rounds in", time.monotonic() - start)


gc.disable()
time.sleep(0.2)
globals()[sys.argv[1]](float(sys.argv[2]))
