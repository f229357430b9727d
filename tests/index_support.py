from contextos_vault.search.index.backend import NoteEntry, SyncTarget


def sync_with(index, notes, entries_of):
    return index.sync(SyncTarget(notes), lambda asked: (NoteEntry(n, entries_of(n)) for n in asked))
