"""Sends frames and model outputs to a lenswatch agent, and controls one."""

from ._control import Control
from ._sender import Sender

__all__ = ["Control", "Sender"]
