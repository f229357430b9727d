import threading

import pytest

from contextos_vault.storage.file_events import EventQueue

MARKER = ".events-so-far"  # the server ignores a file whose name begins with a dot


@pytest.fixture
def await_events(monkeypatch):
    """Waits until the server has had the event of every save so far. Events come in order."""
    arrived, handle = threading.Event(), EventQueue.on_any_event

    def on_any_event(queue, event):
        handle(queue, event)
        if event.event_type == "deleted" and event.src_path.endswith(MARKER):
            arrived.set()

    def wait(folder):
        arrived.clear()
        (folder.root / MARKER).touch()
        (folder.root / MARKER).unlink()
        assert arrived.wait(30)

    monkeypatch.setattr(EventQueue, "on_any_event", on_any_event)
    return wait
