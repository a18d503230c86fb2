"""What the sections share: clocks, calls to the binary, and Markdown tables."""

import json
import resource
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
SECONDS_A_CASE = 0.3
ROUNDS_A_FRAME = 20

T = TypeVar("T")


@dataclass(frozen=True)
class Bench:
    """What is measured, and on what."""

    binary: Path
    slim: Path | None
    footage: Path | None
    model: Path | None
    scratch: Path

    def call(self, *arguments: object) -> Any:
        """The last line that a command prints under `--json`."""
        return last_json(execute(self.binary, *arguments, "--json"))


def execute(*command: object) -> str:
    """A command's output. Status 1 is no failure: it means that something was found."""
    words = [str(word) for word in command]
    done = subprocess.run(words, check=False, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    found = done.returncode == 1 and done.stdout
    assert done.returncode == 0 or found, f"{' '.join(words)} failed:\n{done.stderr}"
    return done.stdout


def last_json(output: str) -> Any:
    return json.loads(output.splitlines()[-1])


def build(target: str, *arguments: object) -> Path:
    """The file that cargo makes for one of its targets."""
    command = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics", *map(str, arguments)]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    made = [each for each in messages if "filenames" in each and each["target"]["name"] == target]
    return Path(made[-1]["filenames"][0])


def build_release(target: str) -> Path:
    """The binary and the Rust benchmarks are built together, since apart each would compile the library anew."""
    return build(target, "--release", "--bins", "--bench", "frame", "--bench", "library")


def children_time() -> float:
    """The user and system time of all processes that have ended."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def best_time(work: Callable[[], T], clock: Callable[[], float] = children_time, rounds: int = 1) -> tuple[float, T]:
    """The least time of `rounds` calls, or of more if they are short, and the last one's result."""
    best, began = float("inf"), clock()
    while True:
        start = clock()
        result = work()
        best, rounds = min(best, clock() - start), rounds - 1
        if rounds <= 0 and clock() - began > SECONDS_A_CASE:
            return best, result


def time_a_frame(work: Callable[[Any], object], frames: Any) -> float:
    """The mean of each frame's least CPU time, with the frames delivered as in frame.rs."""
    buffer, least = frames[0].copy(), [float("inf")] * len(frames)
    for _ in range(ROUNDS_A_FRAME):
        for index, frame in enumerate(frames):
            buffer[:] = frame
            start = time.process_time()
            work(buffer)
            least[index] = min(least[index], time.process_time() - start)
    return sum(least) / len(least)


def table(title: str, *columns: str) -> None:
    """Begins a table, to which `row` adds."""
    print(f"\n### {title}\n")
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1))


def row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else figure(cell) for cell in cells), "|", flush=True)


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 or isinstance(value, int) else f"{value:.1f}"


def micros(seconds: Iterable[float]) -> list[float]:
    return [1e6 * each for each in seconds]


def millis(seconds: Iterable[float]) -> list[float]:
    return [1e3 * each for each in seconds]
