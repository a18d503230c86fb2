"""Runs the agent of a Linux board: under QEMU, or as it is on this machine's own CPU."""

import re
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import instructions
from board import Board
from recording import Event, Replay, events
from toolchain import Command, run

PATIENCE_SECONDS = 300


def agent(board: Board) -> Command:
    return [*board.target.emulator, board.binary]


def is_static(board: Board) -> bool:
    return "INTERP" not in run(["readelf", "--program-headers", board.binary])


def instructions_per_pixel(board: Board, replay: Replay, folder: Path) -> float:
    """All that the process does for one more RGB frame, from reading it to the monitor's verdict."""

    def count(frames: int) -> Counter[str]:
        (folder / "clip").write_bytes(replay.first_frames(frames))
        return instructions.count([*agent(board), *replay.arguments(folder / "clip")], board.elf, folder)

    return instructions.per_unit(count(20), count(100), 80 * replay.frame_bytes // 3)


def deliver(board: Board, replay: Replay, count: int, folder: Path) -> tuple[list[Event], int]:
    """The first `count` events that a subscriber gets over TLS, and the agent's peak RSS by then."""
    with mosquitto(folder) as (port, certificate):
        # The broker keeps the events for this session, so the subscriber can fetch them late.
        subscribe = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(port), "--cafile", str(certificate)]
        subscribe += ["-c", "-i", "subscriber", "-q", "1", "-t", "lenswatch/+/events"]
        run([*subscribe, "-E"])
        link = ["--mqtt", f"mqtts://127.0.0.1:{port}", "--mqtt-ca", str(certificate), "--state-dir", f"{folder}/state"]
        with running([*agent(board), *replay.arguments("-"), *link], stdin=subprocess.PIPE) as process:
            assert process.stdin
            process.stdin.write(replay.recording.read_bytes())
            process.stdin.flush()
            received = run([*subscribe, "-C", str(count), "-W", str(PATIENCE_SECONDS)])
            status = Path(f"/proc/{process.pid}/status").read_text()
    return events(received), int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0]) * 1024


@contextmanager
def running(command: Command, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def mosquitto(folder: Path) -> Iterator[tuple[int, Path]]:
    """A broker with TLS on loopback: its port, and the certificate to trust."""
    certificate, key, config = folder / "broker.pem", folder / "broker.key", folder / "mosquitto.conf"
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    request += ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Started by root, Mosquitto would change to a user who cannot read the key.
    settings = [f"listener {port} 127.0.0.1", f"certfile {certificate}", f"keyfile {key}", "user root"]
    config.write_text("\n".join([*settings, "allow_anonymous true", "log_dest none", ""]))
    with running(["mosquitto", "-c", config], stderr=subprocess.DEVNULL) as broker:
        while not listens(port):
            if broker.poll() is not None:
                raise SystemExit("error: mosquitto did not start")
            time.sleep(0.05)
        yield port, certificate


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
