"""The footage and baselines that every board is tried on, made with this machine's own build."""

import json
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolchain import ROOT, TARGET_DIR, Command, run

HOST = TARGET_DIR / "debug" / "lenswatch"
WIDTH, HEIGHT = 160, 120
# Each fault lasts long enough to be raised, and each healthy spell for it to clear.
STORY = [("healthy", 100), ("dark", 100), ("healthy", 200), ("smeared", 100), ("healthy", 200)]

Event = dict[str, Any]


@dataclass(frozen=True)
class Replay:
    """A baseline, and a recording to replay against it."""

    baseline: Path
    recording: Path
    # The arguments of `lenswatch run` that say what the recording holds, less its path.
    reading: Command
    frame_bytes: int = 0

    def arguments(self, recording: Path | str | None = None) -> Command:
        return ["run", "--json", "--quiet", "--baseline", self.baseline, *self.reading, recording or self.recording]

    def first_frames(self, count: int) -> bytes:
        with self.recording.open("rb") as file:
            return file.read(count * self.frame_bytes)

    def expected(self) -> list[Event]:
        """The events on this machine."""
        found = events(run([HOST, *self.arguments()]))
        if {event["event"] for event in found} != {"raised", "cleared"}:
            raise SystemExit(f"error: {self.recording.name} must raise and clear alerts to prove anything: {found}")
        return found


def events(output: str) -> list[Event]:
    """The events among JSON lines, without what tells one run from another."""
    lines = (json.loads(line) for line in output.splitlines())
    stamp = ("device", "boot", "seq", "time")
    return [{k: v for k, v in line.items() if k not in stamp} for line in lines if "alert" in line]


def render(condition: str, frames: int, seed: int) -> bytes:
    return subprocess.check_output([HOST, "demo", f"--render={condition}", f"--frames={frames}", f"--seed={seed}"])


def story(spells: list[tuple[str, int]]) -> bytes:
    return b"".join(render(condition, frames, seed) for seed, (condition, frames) in enumerate(spells, 1))


def record(
    folder: Path, name: str, reference: bytes, recording: bytes, reading: Command, frame_bytes: int = 0
) -> Replay:
    replay = Replay(folder / f"{name}.baseline", folder / name, reading, frame_bytes)
    replay.recording.write_bytes(reference)
    run([HOST, "baseline", "--quiet", "-o", replay.baseline, *reading, replay.recording])
    replay.recording.write_bytes(recording)
    return replay


def raw(width: int, height: int, pixel_format: str) -> list[str]:
    return ["--fps", "10", "--raw", f"{width}x{height}:{pixel_format}"]


def grey(folder: Path) -> Replay:
    """What every board can take, a microcontroller too."""
    reference, recording = render("healthy", 3000, 0)[1::3], story(STORY)[1::3]
    return record(folder, "grey", reference, recording, raw(WIDTH, HEIGHT, "gray"), WIDTH * HEIGHT)


def vga(folder: Path) -> Replay:
    """RGB at 640x480: each frame is sixteen copies of a rendered one."""

    def tiled(frames: bytes) -> bytes:
        rows = [frames[at : at + WIDTH * 3] * 4 for at in range(0, len(frames), WIDTH * 3)]
        return b"".join(b"".join(rows[at : at + HEIGHT]) * 4 for at in range(0, len(rows), HEIGHT))

    reference, recording = render("healthy", 400, 0), story([("healthy", 100), ("dark", 80), ("healthy", 170)])
    return record(folder, "vga", tiled(reference), tiled(recording), raw(640, 480, "rgb24"), 640 * 480 * 3)


def logits(folder: Path) -> Replay:
    """A classifier of ten classes that grows unsure for a while."""
    rng = random.Random(0)

    def rows(count: int, margin: float) -> bytes:
        winners = [rng.randrange(10) for _ in range(count)]
        table = ([rng.gauss(margin * (index == winner), 1.5) for index in range(10)] for winner in winners)
        return "".join(",".join(f"{value:.3f}" for value in row) + "\n" for row in table).encode()

    return record(folder, "logits.csv", rows(3000, 8), rows(300, 8) + rows(300, 3) + rows(1000, 8), ["--logits"])


def with_model(folder: Path) -> Replay:
    """For a build that runs the model itself."""
    reading = [*raw(WIDTH, HEIGHT, "rgb24"), "--model", str(ROOT / "models" / "flanges.onnx")]
    return record(folder, "model", render("healthy", 3000, 0), story(STORY), reading)
