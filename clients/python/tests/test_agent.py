"""The client against the real agent."""

from __future__ import annotations

import signal
from pathlib import Path

import numpy as np
from conftest import StartAgent, wait_until

from lenswatch import Control, Sender

FRAME = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)


def test_an_agent_that_keeps_up_gets_every_frame(tmp_path: Path, start_agent: StartAgent) -> None:
    start_agent()
    control = Control(tmp_path)
    with Sender(tmp_path / "s", format="bgr24", class_names=["cat", "dog"]) as sender:
        wait_until(lambda: sender.send(FRAME, logits=[1, 2]))
        for _ in range(20):
            wait_until(lambda: control.status().get("frames") == sender.sent)
            assert sender.send(FRAME, logits=[1, 2]) and sender.send(FRAME, logits=[2, 1])
        wait_until(lambda: control.status().get("frames") == 41)


def test_a_stopped_or_killed_agent_costs_only_frames(
    tmp_path: Path, start_agent: StartAgent
) -> None:
    with Sender(f"unix:{tmp_path / 's'}", format="bgr24") as sender:
        assert not sender.send(FRAME) and "no agent listens" in str(sender.last_error)
        agent = start_agent()
        wait_until(lambda: sender.send(FRAME))

        agent.send_signal(signal.SIGSTOP)
        wait_until(lambda: Path(f"/proc/{agent.pid}/stat").read_text().split()[2] == "T")
        assert sum(sender.send(FRAME) for _ in range(100)) <= 8
        assert sum(sender.send(logits=[1, 2]) for _ in range(20_000)) < 20_000
        agent.send_signal(signal.SIGCONT)
        wait_until(lambda: sender.send(FRAME))

        agent.kill()
        agent.wait()
        assert not sender.send(FRAME)
        start_agent()
        wait_until(lambda: sender.send(FRAME))


def test_control_calls_reach_the_agent(tmp_path: Path, start_agent: StartAgent) -> None:
    control = Control(tmp_path)
    assert "control.sock" in control.status()["error"]
    start_agent()
    wait_until(lambda: control.status()["ok"])
    assert control.pause(3600)["mode"] == "paused"
    assert control.resume()["mode"] == "learning"
    assert control.relearn(seconds=90)["learning"]["of_seconds"] == 90
    # With no baseline yet, these are understood and refused.
    for reply in (control.accept(force=True), control.rollback()):
        assert not reply["ok"] and reply["mode"] == "learning"
