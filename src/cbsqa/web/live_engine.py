"""An engine that follows its index folder, so that a server takes up a build or an update without a restart."""

import gc
import logging
import threading
import time

from cbsqa.engine import Engine

RETRY_SECONDS = 30.0
_log = logging.getLogger("cbsqa.index")


class LiveEngine:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._switching = engine, threading.Lock()
        self._failed: tuple[object, float] = ((), 0)

    def current(self) -> Engine:
        """The first caller to notice a new version loads it. Meanwhile the others get the old one."""
        if self._is_due() and self._switching.acquire(blocking=False):
            try:
                if self._is_due():
                    self._switch()
                    gc.collect()  # Cycles hold the old version's memory and files until a rare full collection.
            finally:
                self._switching.release()
        return self._engine

    def _is_due(self) -> bool:
        index, (failed, retry_at) = self._engine.backend.index, self._failed
        edition = index.folder.edition()
        return edition != index.edition and (edition != failed or time.monotonic() >= retry_at)

    def _switch(self) -> None:
        old = self._engine
        edition = old.backend.index.folder.edition()
        try:
            new = Engine(old.backend.index.folder.path, old.settings, old)
            new.load()
        except Exception as error:  # Whatever is wrong with the new version, the old one still answers.
            _log.warning("Still serving the previous index: %s", error)
            self._failed = edition, time.monotonic() + RETRY_SECONDS
        else:
            self._engine = new
