"""Counts instructions under QEMU. An emulator's seconds mean nothing, but these repeat."""

import bisect
import functools
import tempfile
from collections import Counter
from pathlib import Path

from toolchain import CACHE, Command, run


@functools.cache
def plugin(emulator: str) -> Path:
    major = int(run([emulator, "--version"]).split("version ")[1].split(".")[0])
    library = CACHE / f"count-qemu-{major}.so"
    source = Path(__file__).with_name("count.c")
    run(["cc", "-O2", "-shared", "-fPIC", f"-DPLUGIN_VERSION={1 if major < 9 else 2}", source, "-o", library])
    return library


def count(command: Command, elf: Path, cwd: Path) -> Counter[str]:
    """Runs an emulator's command, and returns the instructions spent in each function of `elf`."""
    with tempfile.NamedTemporaryFile("r") as counts:
        run([command[0], "-plugin", plugin(str(command[0])), *command[1:]], {"INSTRUCTION_COUNTS": counts.name}, cwd)
        blocks = [tuple(map(int, line.split())) for line in counts]
    starts, names = functions(elf)
    spent: Counter[str] = Counter()
    for address, instructions in blocks:
        spent[names[bisect.bisect(starts, address) - 1]] += instructions
    return spent


def functions(elf: Path) -> tuple[list[int], list[str]]:
    rows = (line.split(maxsplit=7) for line in run(["readelf", "--syms", "--wide", "--demangle", elf]).splitlines())
    # The lowest bit of an address marks Thumb code.
    found = sorted((int(row[1], 16) & ~1, row[7]) for row in rows if len(row) == 8 and row[3] == "FUNC")
    return [start for start, _ in found], [name for _, name in found]


def per_unit(short: Counter[str], long: Counter[str], units: int) -> float:
    """The cost of each of the `units` that the long run has more. Starting and stopping cancel."""
    for name, instructions in (long - short).most_common(6):
        print(f"    {instructions / units:12,.2f}  {name[:100]}")
    return (long.total() - short.total()) / units
