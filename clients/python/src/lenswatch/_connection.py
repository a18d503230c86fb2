"""One connection to the agent, and the shared memory that frames go through."""

from __future__ import annotations

import io
import mmap
import os
import socket
import struct
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_UNACKNOWLEDGED = 8


class Memory:
    def __init__(self, size: int) -> None:
        self.file = io.FileIO(os.memfd_create("lenswatch-frame"), "r+")
        try:
            # Unlike `truncate`, this fails now where memory is short, and not with SIGBUS later.
            os.posix_fallocate(self.file.fileno(), 0, size)
            flags = mmap.MAP_SHARED | getattr(mmap, "MAP_POPULATE", 0)
            self.map = mmap.mmap(self.file.fileno(), size, flags)
        except BaseException:
            self.file.close()
            raise
        self.rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", self.file.fileno()))]


class Connection:
    """Nothing here waits. A busy agent is `BlockingIOError`, and a lost one another `OSError`."""

    def __init__(self, path: str) -> None:
        self.process = os.getpid()
        self._free: list[Memory] = []
        self._lent: deque[Memory] = deque()
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            self._socket.setblocking(False)
            self._socket.connect(path)
        except (FileNotFoundError, ConnectionRefusedError) as error:
            self._socket.close()
            raise type(error)(
                f"no agent listens there; start `lenswatch run unix:{path}`"
            ) from None
        except BaseException:
            self._socket.close()
            raise

    def store(self, pixels: NDArray[Any]) -> Memory:
        """Copies a frame for the next `send`."""
        size = pixels.nbytes
        memory = self._free_memory(size)
        if pixels.flags.c_contiguous:
            memory.map[:size] = pixels.data
        else:
            np.copyto(np.ndarray(pixels.shape, pixels.dtype, memory.map), pixels)
        return memory

    def send(self, packet: bytes, frame: Memory | None) -> None:
        if frame is None:
            self._socket.send(packet, socket.MSG_NOSIGNAL)
            return
        self._socket.sendmsg([packet], frame.rights, socket.MSG_NOSIGNAL)
        self._lent.append(self._free.pop())

    def close(self) -> None:
        self._socket.close()
        for memory in (*self._free, *self._lent):
            memory.file.close()

    def _free_memory(self, size: int) -> Memory:
        """The last of the free ones, which is the most likely to be in the cache."""
        self._take_acknowledgements()
        if self._free and len(self._free[-1].map) < size:
            self._free.pop().file.close()
            self._free.append(Memory(size))
        elif not self._free:
            if len(self._lent) == _MAX_UNACKNOWLEDGED:
                raise BlockingIOError("the agent is not keeping up")
            self._free.append(Memory(size))
        return self._free[-1]

    def _take_acknowledgements(self) -> None:
        while self._lent:
            try:
                acknowledgement = self._socket.recv(1)
            except BlockingIOError:
                return
            if not acknowledgement:
                raise ConnectionResetError("the agent has stopped")
            self._free.append(self._lent.popleft())
