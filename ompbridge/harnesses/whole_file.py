"""What the bridges have in common whose file holds nothing of the user's."""

from abc import ABC, abstractmethod

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.interface import Presence, refuse_newer

NOT_OURS = "exists and was not written by ompbridge. Move it away, then try again."


class WholeFile(ABC):
    @abstractmethod
    def presence(self, path: str, scope: Scope) -> Presence: ...

    def holds_bridge(self, path: str, scope: Scope) -> bool:
        presence = self.presence(path, scope)
        refuse_newer(presence)
        return presence not in (Presence.ABSENT, Presence.FOREIGN)

    def without_bridge(self, path: str) -> None:
        return None
