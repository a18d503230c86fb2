"""The real agent, which the variable LENSWATCH names, and a stand-in that shows what it is sent."""

from __future__ import annotations

import json
import os
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest

BINARY = os.environ.get("LENSWATCH", "lenswatch")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Receiver:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(str(path))
        self.listener.listen()
        self.listener.settimeout(120)
        self.app: socket.socket | None = None

    def take(self) -> tuple[dict[str, Any], list[float], bytes]:
        """The next packet's header, numbers and pixels."""
        self.app = self.app or self.listener.accept()[0]
        packet, files, _, _ = socket.recv_fds(self.app, 1 << 18, 1)
        magic, version, length = struct.unpack_from("<4sII", packet)
        assert (magic, version) == (b"LWSC", 1)
        pixels = b""
        for file in files:
            pixels = os.pread(file, 1 << 20, 0)
            os.close(file)
            self.app.send(b"\1")
        numbers = np.frombuffer(packet[12 + length :], "<f4").tolist()
        return json.loads(packet[12 : 12 + length]), numbers, pixels


@pytest.fixture
def receiver(tmp_path: Path) -> Receiver:
    return Receiver(tmp_path / "s")


StartAgent = Callable[[], "subprocess.Popen[bytes]"]


@pytest.fixture
def start_agent(tmp_path: Path) -> Iterator[StartAgent]:
    """Starts agents that learn from the socket `s`, with their state in `tmp_path`."""
    agents: list[subprocess.Popen[bytes]] = []

    def start() -> subprocess.Popen[bytes]:
        command = [BINARY, "run", f"unix:{tmp_path / 's'}", "--learn", "1h"]
        agents.append(subprocess.Popen([*command, "--state-dir", str(tmp_path)]))
        return agents[-1]

    yield start
    for agent in agents:
        agent.kill()
        agent.wait()
