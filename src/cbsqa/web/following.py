"""Keeps a worker's replica at the version that the search server's alias names."""

import logging
import threading
import time
import weakref

from cbsqa.errors import CbsqaError
from cbsqa.retrieval.replica import Replica
from cbsqa.web.live_engine import LiveEngine

POLL_SECONDS = 2.0
_log = logging.getLogger("cbsqa.index")


def follow_alias(live: LiveEngine) -> None:
    """For as long as `live` exists. An index that is no replica has nothing to follow."""
    index = live.current().backend.index
    if not ((deployment := index.manifest.deployed) and deployment.replica and deployment.servers.search):
        return
    replica = Replica(index.folder.path, deployment.servers.search, deployment.servers.name)
    folder, reference = index.folder, weakref.ref(live)

    def catch_up() -> bool:
        # Read each time, since workers may share the folder.
        if not ((engine := reference()) and (held := folder.manifest().deployed) and held.replica):
            return False
        replica.fetch(held.key)
        engine.current()  # An idle worker must move on too: the servers drop the version before the last.
        return True

    def poll() -> None:
        reported = ""
        while True:
            time.sleep(POLL_SECONDS)
            try:
                if not catch_up():
                    return
                reported = ""
            except (CbsqaError, OSError) as error:
                if str(error) != reported:
                    _log.warning("Cannot check for a newer index: %s", reported := str(error))

    threading.Thread(target=poll, name="cbsqa-replica", daemon=True).start()
