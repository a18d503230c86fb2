"""The calls of `lenswatch ctl`."""

from __future__ import annotations

import json
import logging
import os
import socket
from typing import Any

_log = logging.getLogger("lenswatch")


class Control:
    """Talks to the agent that has `state_dir` as its state folder.

    Each call waits for the agent's reply, at most `timeout` seconds, and returns it. None raises:
    a refusal or a missing agent is logged, and returned as `{"ok": False, "error": "..."}`.
    """

    def __init__(self, state_dir: str | os.PathLike[str], timeout: float = 60.0) -> None:
        self._path = os.path.join(state_dir, "control.sock")
        self._timeout = timeout

    def status(self) -> dict[str, Any]:
        """The mode, the active alerts, the scores and the progress of learning."""
        return self._ask("status")

    def pause(self, seconds: float | None = None) -> dict[str, Any]:
        """Raises and learns nothing, for so long or until `resume`."""
        return self._ask("pause", seconds=seconds)

    def resume(self) -> dict[str, Any]:
        """Ends a pause."""
        return self._ask("resume")

    def accept(self, *, force: bool = False) -> dict[str, Any]:
        """Makes what the camera has lately seen a further normal. A camera fault takes `force`."""
        return self._ask("accept", force=force)

    def relearn(
        self, *, model_only: bool = False, seconds: float | None = None, frames: int | None = None
    ) -> dict[str, Any]:
        """Learns a new baseline, or only its model's part, from so many seconds or frames."""
        return self._ask("relearn", model_only=model_only, seconds=seconds, frames=frames)

    def rollback(self) -> dict[str, Any]:
        """Restores the previous baseline."""
        return self._ask("rollback")

    def _ask(self, action: str, **options: float | None) -> dict[str, Any]:
        reply: dict[str, Any]
        try:
            request = {key: value for key, value in options.items() if value is not None}
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(self._timeout)
                connection.connect(self._path)
                line = json.dumps({"action": action, **request}) + "\n"
                connection.sendall(line.encode(), socket.MSG_NOSIGNAL)
                with connection.makefile("rb") as answer:
                    reply = json.loads(answer.readline())
        except (OSError, ValueError, TypeError) as error:
            reply = {"ok": False, "error": f"no answer from {self._path}: {error}"}
        if not reply.get("ok"):
            _log.warning("lenswatch: %s failed: %s", action, reply.get("error"))
        return reply
