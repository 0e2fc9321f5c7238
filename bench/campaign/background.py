"""Threads whose failures are not lost, and waiting for what they bring about."""

import threading
import time
from collections.abc import Callable


class Background:
    """Does `step` again and again, `pause` seconds apart, until it is stopped."""

    def __init__(self, step: Callable[[], object], pause: float) -> None:
        self._is_stopping = threading.Event()
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(step, pause), daemon=True)
        self._thread.start()

    def _run(self, step: Callable[[], object], pause: float) -> None:
        try:
            while True:
                step()
                if self._is_stopping.wait(pause):
                    return
        except BaseException as failure:
            self._failure = failure

    def ask_to_stop(self) -> None:
        self._is_stopping.set()

    def stop(self, patience: float | None = None) -> None:
        """Lets the step that is under way end."""
        self.ask_to_stop()
        self._thread.join(patience)
        self.check()

    def check(self) -> None:
        if self._failure:
            raise self._failure


def comes_true(condition: Callable[[], object], seconds: float, pause: float = 0.01) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True
