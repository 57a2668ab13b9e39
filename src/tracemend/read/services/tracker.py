"""What each service has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from tracemend.read.services.addresses import Address
from tracemend.read.services.client import Client
from tracemend.read.services.details import Detail
from tracemend.read.services.feeds import all_rows
from tracemend.read.services.store import Record, Store

PAGE = 100  # rows; no service sends more

Extra = Detail | Callable[[], None]


class Tracker(ABC):
    contents: ClassVar[str]  # in words, for the user

    def __init__(self, address: Address, client: Client, store: Store) -> None:
        self.address, self.client, self.store = address, client, store

    @staticmethod
    @abstractmethod
    def api(address: Address) -> str:
        """The URL that all requests start with."""

    @abstractmethod
    def download_items(self) -> None:
        """Bring the issues and pull requests up to date. Without all of them there is no result."""

    @abstractmethod
    def extras(self) -> dict[str, Extra]:
        """What else to download, the most useful first, each under a name for the user."""

    def assemble(self, record: Record, parts: Record) -> Record:
        """An item's line in the snapshot."""
        return record | parts

    def rows(self, path: str, **query: str) -> list[Record]:
        """All of a list whose pages are joined by `Link` headers."""
        return list(all_rows(self.client.ask, self.client.url(path, {**query, "per_page": PAGE})))
