"""Imports a module while Slurm waits for the kernel to set up the step's cgroups."""

import _thread
import os
import time


class Preload:
    def __init__(self, module: str) -> None:
        self._running = _thread.allocate_lock()
        self._running.acquire()
        _thread.start_new_thread(self._import, (module,))

    def finish(self) -> None:
        """Afterwards the thread is gone, so Slurm may fork."""
        with self._running:
            # Ask the kernel: a thread that Python counts as ended still takes the interpreter's
            # lock of threads, and a task that was forked just then would wait for it for ever.
            while os.path.exists(f"/proc/self/task/{self._thread_id}"):
                time.sleep(0)

    def _import(self, module: str) -> None:
        self._thread_id = _thread.get_native_id()
        try:
            __import__(module)
        except Exception:
            pass  # the import that follows in the main thread reports it
        finally:
            self._running.release()
