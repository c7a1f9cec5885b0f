"""An engine that follows its index folder, so that a server takes up a build or an update without a restart."""

import gc
import logging
import threading
import time

from cbsqa.engine import Engine
from cbsqa.models.inputs import label_bank
from cbsqa.models.label_menus import node_list
from cbsqa.retrieval.opened_index import OpenedIndex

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
        index, (failed, retry_at) = self._engine.index, self._failed
        edition = index.folder.edition()
        return edition != index.edition and (edition != failed or time.monotonic() >= retry_at)

    def _switch(self) -> None:
        old = self._engine
        edition = old.index.folder.edition()
        try:
            new = Engine(OpenedIndex(old.index.folder.path, old.index), old.settings)
            if new.index.manifest.encoder == old.index.manifest.encoder:
                new.decoder = old.decoder
            if new.index.manifest.version != old.index.manifest.version:
                # Keyed on the old search structures, which they would keep in memory.
                node_list.cache_clear()
                label_bank.cache_clear()
            new.load()
        except Exception as error:  # Whatever is wrong with the new version, the old one still answers.
            _log.warning("Still serving the previous index: %s", error)
            self._failed = edition, time.monotonic() + RETRY_SECONDS
        else:
            self._engine = new
