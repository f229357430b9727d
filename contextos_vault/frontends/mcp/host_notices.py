"""Collect what the host's settings give the server to say, after a tool's result."""

import threading
from typing import TYPE_CHECKING

from contextos_vault.storage import host_settings

if TYPE_CHECKING:
    from contextos_vault.search.index.model_download import ModelDownload


class HostNotices:
    """Reports unclear settings once, and keeps the model's download going if the host wants it."""

    def __init__(self) -> None:
        self._pending = host_settings.unclear_switches()
        self._download: ModelDownload | None = None
        self._lock = threading.Lock()

    def take(self) -> list[str]:
        """Return the sentences that have not been said yet."""
        with self._lock:
            notices, self._pending = self._pending, []
            if host_settings.downloads_model():
                from contextos_vault.search.index.model_download import ModelDownload

                self._download = self._download or ModelDownload()
                notices += self._download.advance()
            return notices
