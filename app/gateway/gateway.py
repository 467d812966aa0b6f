"""One worker's gateway: everything that the fronts share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..audit.log import Log
from ..policy.snapshot import Snapshot
from ..settings import Settings
from ..store.store import Stamp, Store
from .admission import Directory
from .catalog import Catalogs
from .confirmations.ledger import Confirmations
from .live import Live, LiveRevision
from .rate_limit import RateLimiter
from .upkeep import Upkeep

if TYPE_CHECKING:
    from ..identity.jwt import Issuer


class Gateway:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.issuer = _issuer(settings)
        self.store = Store(settings)
        self.log = Log(self.store)
        self.limiter = RateLimiter(self.store, self.log)
        self.catalogs = Catalogs()
        self.confirmations = Confirmations(self.store, self.log)
        self.revisions = LiveRevision(self.store)
        self._directory = Directory(self.store, -1)
        self._upkeep = Upkeep(self)

    def live(self, stamp: Stamp | None = None) -> Live:
        return self.revisions.at((stamp or self.store.stamp()).revision)

    def snapshot(self) -> Snapshot:
        return self.live().snapshot

    def directory(self, stamp: Stamp) -> Directory:
        directory = self._directory
        if directory.access != stamp.access:
            directory = self._directory = Directory(self.store, stamp.access)
        return directory

    def start(self) -> None:
        """Begin the background work of a server. Commands do without."""
        self._upkeep.start()

    def close(self) -> None:
        self._upkeep.stop()
        self.confirmations.webhook.close()
        self.revisions.close()
        self.log.close()
        self.store.close()


def _issuer(settings: Settings) -> Issuer | None:
    if not settings.jwt_issuer:
        return None
    from ..identity.jwt import Issuer  # Slow to import.

    return Issuer(settings)
