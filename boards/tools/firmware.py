"""Runs the firmware on QEMU's Cortex-M4."""

import struct
from collections import Counter
from pathlib import Path

import instructions
from board import Board
from recording import HOST, Event, Replay, events
from toolchain import Command, run

# As in firmware/memory.x.
BASELINE_ADDRESS = 0x40000


def boot_command(board: Board, replay: Replay, frames: bytes, folder: Path) -> Command:
    """Lays out the flash and the camera's frames in `folder`, where the command must run."""
    baseline = replay.baseline.read_bytes()
    (folder / "partition").write_bytes(struct.pack("<I", len(baseline)) + baseline)
    (folder / "frames.gray").write_bytes(frames)
    return [
        *board.target.emulator,
        "-kernel",
        board.binary,
        "-device",
        f"loader,file=partition,addr={BASELINE_ADDRESS}",
    ]


def measure(board: Board, replay: Replay, folder: Path) -> tuple[dict[str, float], list[Event]]:
    """The firmware's figures over a whole recording, faults included, and its events."""

    def count(frames: bytes) -> Counter[str]:
        return instructions.count(boot_command(board, replay, frames, folder), board.elf, folder)

    frames = replay.recording.read_bytes()
    code, data, zeroed = map(int, run(["size", board.binary]).splitlines()[1].split()[:3])
    per_frame = instructions.per_unit(count(b""), count(frames), len(frames) // replay.frame_bytes)
    (stack,) = struct.unpack("<I", (folder / "stack.u32").read_bytes())
    figures = {"code_bytes": code + data, "ram_bytes": data + zeroed + stack, "instructions_per_frame": per_frame}
    return figures, events(run([HOST, "inspect", "--json", folder / "events.postcard"]))
