"""Worker processes of which one can die without harm to the others' work."""

import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

from loky import ProcessPoolExecutor

from . import remote
from .packing import pack


class WorkerDiedError(RuntimeError):
    """A worker process ended in the middle of an evaluation."""


class Processes(ThreadPoolExecutor):
    """Threads that `run` a task, each in an idle pool of one process.

    In one shared pool, a crash would fail every evaluation in flight. The task, which may hold
    much data, is sent to each process once.
    """

    def __init__(self, count: int, task: Callable[[Any], Any]) -> None:
        super().__init__(count)
        self._packed = pack(task)
        self._pools: list[ProcessPoolExecutor] = []
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(count):
            self._idle.put(self._start())

    def _start(self) -> ProcessPoolExecutor:
        # loky replaces a process whose memory grows, and runs the initializer in the new one too.
        arguments = self._packed, os.getpid()
        pool = ProcessPoolExecutor(1, initializer=remote.settle, initargs=arguments)
        self._pools.append(pool)
        pool.submit(os.getpid)  # Starts the process now, while the first point is evaluated.
        return pool

    def run(self, x: Any) -> Any:
        """Apply the task in one of the processes."""
        pool = self._idle.get()
        try:
            return pool.submit(remote.serve, x).result()
        except BrokenExecutor as error:
            pool = None if self._shutdown else self._start()
            raise WorkerDiedError(f"A worker process died during an evaluation: {error}") from error
        finally:
            self._idle.put(pool)

    def __exit__(self, kind: Any, *details: Any) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        # After an exception, Ctrl-C above all, nobody waits for the evaluations in flight.
        for pool in self._pools:
            pool.shutdown(wait=kind is not None, kill_workers=kind is not None)
