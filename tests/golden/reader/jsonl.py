"""An event as the object that docs/kt-script.md describes."""

import fields
import functions
import sdt
import syscalls
import tracepoints
from container import SOURCE_KINDS, Event, Frame, Multiplexed, Stack, Type, lookup
from wire import Cursor, Json, text

SYNTHESIZED, LATE, EXEC, UNFINISHED, UNVERIFIED, NAMED = 1, 2, 4, 8, 16, 32
RESTATED, INTERIM = 64, 128
CUTS = {
    2: "copy-ended",
    3: "no-rule",
    4: "bad-frame",
    5: "depth",
    6: "pressure",
    7: "no-binary",
    8: "deferred",
    9: "stack-switch",
}
PEERS: dict[int, str] = {Type.WAIT: "waker", Type.SIGNAL: "sender"}
CAUSES = ["ring", "queue", "hardware", "capture", "memlock", "disk"]


def frame_members(frame: Frame) -> list[Json]:
    """The functions that were inlined at a frame, and then its own."""
    own: Json = {"sym": frame.symbol.name if frame.symbol else "[unknown]",
                 "offset": hex(frame.offset), "dso": frame.module.path.rpartition("/")[2]}
    if not frame.trail:
        return [own]
    out = [own | {"sym": step.function or "[unknown]", "inlined": True}
           for step in frame.trail[:-1]] + [own]
    return [members | ({"file": step.file, "line": step.line} if step.file and step.line else {})
            for members, step in zip(out, frame.trail)]


def stack_members(stack: Stack, inline: bool) -> Json:
    frames = [members for frame in stack.frames
              for members in frame_members(frame if inline else frame._replace(trail=[]))]
    if stack.end == 1:
        return {"stack": frames}
    frames.append({"sym": "[truncated]", "dso": "[unknown]", "offset": "0x0"})
    return {"stack": frames, "stack_cut": CUTS[stack.end]}


def hit_members(event: Event, detail: bytes) -> Json:
    context = event.context
    period = context.period if event.value is None else event.value
    if context.type == Type.SAMPLE:
        return {"period": period}
    if context.type == Type.TRACEPOINT:
        out = tracepoints.decode(detail, event.data, bool(context.flags & NAMED))
        return out if period == 1 else out | {"period": period}
    if context.type == Type.SDT:
        return sdt.decode(detail, event.data)
    if context.type in (Type.WAIT, Type.SIGNAL, Type.IO_URING):
        return fields.decode(detail, event.data)
    c = Cursor(event.data)
    if context.type == Type.CALL:
        duration = None if context.flags & UNFINISHED else event.duration
        return functions.decode(detail, c) | {"ret": event.result, "duration": duration}
    result = c.svarint()
    out = syscalls.decode(detail, c)
    if context.type == Type.SYSCALL:
        out |= {"ret": None if context.flags & UNFINISHED else result, "duration": event.value or 0}
    return out


def side_members(event: Event) -> Json:
    context, c = event.context, Cursor(event.data)
    if context.type in (Type.FORK, Type.EXIT):
        return {"ppid": c.svarint(), "ptid": c.svarint()}
    if context.type == Type.COMM:
        argv = {"argv": [text(word) for word in event.data.split(b"\0")[:-1]]} if event.data else {}
        return {"exec": bool(context.flags & EXEC), **argv}
    if context.type == Type.MMAP:
        module = lookup(event.modules, c.varint())
        start, size, offset, prot = (c.varint() for _ in range(4))
        known = {"build_id": module.build_id.hex()} if module.build_id else {}
        return {"path": module.path, "start": hex(start), "size": size, "offset": hex(offset),
                "prot": prot, **known}
    if context.type == Type.CGROUP and context.cgroup:
        return {"path": context.cgroup.path, "id": context.cgroup.id}
    if context.type == Type.LOST:
        return {"count": c.varint(), "cause": CAUSES[c.varint()]}
    return {"text": text(event.data)} if context.type == Type.NOTE else {}


def end_members(status: int) -> Json:
    if status & 0x7F:
        return {"signal": status & 0x7F, "core": bool(status & 0x80)}
    return {"status": status >> 8 & 0xFF}


def part_members(event: Event, inline: bool) -> Json:
    context = event.context
    out: Json = {}
    if event.duration is not None:
        out["duration"] = event.duration
        out |= {"unfinished": True} if context.flags & UNFINISHED else {}
        out |= {"began_earlier": True} if context.flags & SYNTHESIZED else {}
    if event.result is not None:
        out |= end_members(event.result) if context.type == Type.EXIT else {"ret": event.result}
    if event.peer:
        _, pid, tid, comm = event.peer.task or (0, -1, -1, "[unknown]")
        peer: Json = {"pid": pid, "tid": tid, "comm": comm}
        peer |= stack_members(event.peer.stack, inline) if event.peer.stack else {}
        out[PEERS.get(context.type, "peer")] = peer
    return out


def describe(event: Event | Multiplexed, inline: bool = False) -> Json:
    if isinstance(event, Multiplexed):
        return {"type": "multiplexed", "host": event.run.host, "run": event.run.number,
                "time": event.time, "pid": -1, "tid": -1, "comm": "[unknown]",
                "event": event.source, "enabled": event.enabled, "running": event.running}
    context = event.context
    _, pid, tid, comm = context.task or (0, -1, -1, "[unknown]")
    out: Json = {"type": Type(context.type).name.lower(), "host": event.run.host,
                 "run": event.run.number, "time": event.time, "pid": pid, "tid": tid, "comm": comm}
    if context.cpu >= 0:
        out["cpu"] = context.cpu
    if context.cgroup:
        out["cgroup"] = context.cgroup.path
    if context.schema:
        out["event"] = context.schema.name
    if event.stack:
        out |= stack_members(event.stack, inline)
    for bit, name in ((LATE, "late"), (UNVERIFIED, "unverified"), (RESTATED, "restated"),
                      (INTERIM, "interim")):
        if context.flags & bit:
            out[name] = True
    out |= part_members(event, inline)
    if context.schema and context.type in SOURCE_KINDS:
        return out | hit_members(event, context.schema.detail)
    return out | side_members(event) | {"synthesized": bool(context.flags & SYNTHESIZED)}
