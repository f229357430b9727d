from contextos_vault.search.index.backend import Indexed, Wanted


def sync_with(index, notes, entries_of):
    return index.sync(Wanted(notes), lambda asked: (Indexed(n, entries_of(n)) for n in asked))
