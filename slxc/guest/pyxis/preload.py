"""Imports a module while Slurm waits for the kernel to set up the step's cgroups."""

import _thread
import time


class Preload:
    def __init__(self, module: str) -> None:
        self._running = _thread.allocate_lock()
        self._running.acquire()
        self._other_threads = _thread._count()
        _thread.start_new_thread(self._import, (module,))

    def finish(self) -> None:
        """Afterwards the thread is gone, so Slurm may fork."""
        with self._running:
            while _thread._count() > self._other_threads:
                time.sleep(0)

    def _import(self, module: str) -> None:
        try:
            __import__(module)
        except Exception:
            pass  # the import that follows in the main thread reports it
        finally:
            self._running.release()
