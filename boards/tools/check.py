#!/usr/bin/env python3
"""Builds boards, runs them under QEMU, and fails if one overruns a budget or decides differently."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import firmware
import linux
import package
import recording
from board import NAMES, Board
from recording import Event
from toolchain import CACHE, run


class Report:
    """Prints each finding, and remembers those that fail."""

    def __init__(self) -> None:
        self.failures: list[str] = []

    def note(self, board: Board, holds: bool, finding: str) -> None:
        print(f"{'ok  ' if holds else 'FAIL'}  {board.name}: {finding}")
        if not holds:
            self.failures.append(f"{board.name}: {finding}")

    def budgets(self, board: Board, figures: dict[str, float]) -> None:
        for name, limit in board.budget.items():
            self.note(board, figures[name] <= limit, f"{name} is {round(figures[name], 2):,} of {limit:,}")

    def parity(self, board: Board, how: str, expected: list[Event], found: list[Event]) -> None:
        if found == expected:
            self.note(board, True, f"the same {len(found)} events {how}")
        else:
            self.note(board, False, f"other events {how}\n  expected {expected}\n  found    {found}")


def try_firmware(board: Board, report: Report, folder: Path) -> None:
    replay = recording.grey(folder)
    figures, found = firmware.measure(board, replay, folder)
    report.budgets(board, figures)
    report.parity(board, "on grey frames", replay.expected(), found)


def try_linux(board: Board, report: Report, folder: Path) -> None:
    replays = {"on grey frames": recording.grey(folder), "on logits": recording.logits(folder)}
    for how, replay in replays.items():
        found = recording.events(run([*linux.agent(board), *replay.arguments()]))
        report.parity(board, how, replay.expected(), found)
    if "model" in board.features:
        # tract has other kernels for each CPU, so the figures in its events may differ a little.
        replay = recording.with_model(folder)
        found = recording.events(run([*linux.agent(board), *replay.arguments()]))
        report.parity(board, "with the ONNX model", timing(replay.expected()), timing(found))
    vga = recording.vga(folder)
    expected = vga.expected()
    received, peak_rss = linux.deliver(board, vga, len(expected), folder)
    report.parity(board, "on VGA frames, through Mosquitto with TLS", expected, received)
    report.note(board, linux.is_static(board), "the binary is static")
    figures: dict[str, float] = {"binary_bytes": board.binary.stat().st_size}
    if board.target.emulator:
        figures["instructions_per_pixel"] = linux.instructions_per_pixel(board, vga, folder)
    else:
        figures["peak_rss_bytes"] = peak_rss
    report.budgets(board, figures)
    if board.package:
        deb = package.build(board, folder)
        package.verify(board, deb, folder)
        report.note(board, True, f"packed {deb}")


def timing(events: list[Event]) -> list[Event]:
    return [{key: event[key] for key in ("event", "alert", "frame")} for event in events]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="+", choices=NAMES, metavar="BOARD", help=", ".join(NAMES))
    parser.add_argument("--core-tests", action="store_true", help="also run the core's tests, on Linux boards")
    arguments = parser.parse_args()
    report = Report()
    CACHE.mkdir(parents=True, exist_ok=True)
    # With an example, the dependencies are those that `cargo test` has built already.
    run(["cargo", "build", "--locked", "--bins", "--examples"])
    for board in map(Board.load, arguments.boards):
        board.build()
        with tempfile.TemporaryDirectory() as folder:
            (try_firmware if board.is_firmware else try_linux)(board, report, Path(folder))
        if arguments.core_tests and not board.is_firmware:
            board.test_core()
    for failure in report.failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if report.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.stdout or ''}error: exit code {error.returncode} from {shlex.join(map(str, error.cmd))}")
    except FileNotFoundError as error:
        sys.exit(f"error: {error.filename} is missing; docs/boards.md lists what to install")
