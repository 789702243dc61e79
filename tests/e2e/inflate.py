"""inflate.py HOW FILE: changes a 64-bit ELF program so that it still runs, but claims to be huge."""

import lzma
import struct
import sys
import zlib
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path

MIB, GIB = 1 << 20, 1 << 30
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
SHT_PROGBITS, SHT_RELA, SHF_ALLOC, SHF_COMPRESSED = 1, 4, 2, 0x800
GLOBAL_FUNCTION = 0x12


@dataclass
class Section:
    name: int = 0
    type: int = SHT_PROGBITS
    flags: int = 0
    address: int = 0
    offset: int = 0
    size: int = 0
    link: int = 0
    info: int = 0
    align: int = 1
    entry_size: int = 0


class Elf:
    def __init__(self, path: Path) -> None:
        self.data = bytearray(path.read_bytes())
        (offset,) = struct.unpack_from("<Q", self.data, 0x28)
        count, names = struct.unpack_from("<HH", self.data, 0x3C)
        self.sections = [Section(*SECTION.unpack_from(self.data, offset + i * SECTION.size))
                         for i in range(count)]
        self.names: Section = self.sections[names]
        self.length = 0  # of the file, with the hole at its end
        self.extended = False

    def content(self, section: Section) -> bytes:
        return bytes(self.data[section.offset:section.offset + section.size])

    def find(self, name: str) -> Section:
        """Adds the section if there is none."""
        names, wanted = self.content(self.names), name.encode() + b"\0"
        for section in self.sections:
            if names.startswith(wanted, section.name):
                return section
        self.sections.append(Section(len(names)))
        self.fill(self.names, names + wanted)
        return self.sections[-1]

    def fill(self, section: Section, content: bytes) -> None:
        self.data += bytes(-len(self.data) % 8)
        section.offset, section.size = len(self.data), len(content)
        self.data += content

    def stretch(self, name: str, size: int) -> None:
        section = self.find(name)
        section.size = size
        self.length = section.offset + size

    def save(self, path: Path) -> None:
        self.data += bytes(-len(self.data) % 8)
        count = len(self.sections)
        struct.pack_into("<Q", self.data, 0x28, len(self.data) if count else 0)
        struct.pack_into("<H", self.data, 0x3C, 0 if self.extended else count)
        if not count:
            struct.pack_into("<H", self.data, 0x3E, 0)
        with path.open("wb") as out:
            out.write(self.data + b"".join(SECTION.pack(*astuple(s)) for s in self.sections))
            out.truncate(max(self.length, out.tell()))


def past_the_end(elf: Elf) -> None:
    elf.find(".symtab").size = GIB


def many_sections(elf: Elf) -> None:
    elf.sections[0].size = 8 * MIB
    elf.extended, elf.length = True, GIB


def overlapping(elf: Elf) -> None:
    table = Section(type=SHT_RELA, flags=SHF_ALLOC, align=8)
    elf.fill(table, b"\1" * 24 * 20_000)
    elf.sections += [table] * 3000


def shared_names(elf: Elf) -> None:
    elf.fill(elf.find(".strtab"), b"\0" + b"x" * 60_000 + b"\0")
    symbols = (SYMBOL.pack(1, GLOBAL_FUNCTION, 0, 1, GIB + i, 1) for i in range(10_000))
    elf.fill(elf.find(".symtab"), b"".join(symbols))


def unterminated(elf: Elf) -> None:
    elf.fill(elf.find(".strtab"), b"x" * 1000)


def compressed(name: str) -> Callable[[Elf], None]:
    def change(elf: Elf) -> None:
        section, size = elf.find(name), 32 * MIB
        if name.startswith(".z"):
            header = b"ZLIB" + struct.pack(">Q", size)
        else:
            header = struct.pack("<IIQQ", 1, 0, size, 1)
            section.flags, section.align = SHF_COMPRESSED, 8
        elf.fill(section, header + zlib.compress(bytes(size), 1))
    return change


def debugdata(elf: Elf) -> None:
    elf.fill(elf.find(".gnu_debugdata"), lzma.compress(bytes(16 * MIB), preset=0))


def sectionless(elf: Elf) -> None:
    elf.sections, elf.length = [], 900 * MIB


CHANGES: dict[str, Callable[[Elf], None]] = {
    "past-the-end": past_the_end,
    "many-sections": many_sections,
    "overlapping": overlapping,
    "shared-names": shared_names,
    "unterminated": unterminated,
    "debugdata": debugdata,
    "sectionless": sectionless,
}


def main() -> None:
    how, path = sys.argv[1], Path(sys.argv[2])
    elf = Elf(path)
    if how.startswith("sparse"):
        elf.stretch(how.removeprefix("sparse"), 900 * MIB)
    elif how.startswith("compressed"):
        compressed(how.removeprefix("compressed"))(elf)
    else:
        CHANGES[how](elf)
    elf.save(path)


main()
