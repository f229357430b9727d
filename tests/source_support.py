"""The one way in which the tests of a source format reach its reader."""

from contextos_vault.sources.export import open_export
from contextos_vault.sources.formats import load_reader
from contextos_vault.sources.items import Reading, SourceKind


def detect(path, kind):
    """Return the format that the reader of `kind` takes the export for, or None."""
    with open_export(path) as export:
        return load_reader(SourceKind(kind)).detect(export)


def read(path, kind, request):
    """Return what the reader of `kind` finds, before it is sorted and cleaned."""
    reading = Reading(request, detect(path, kind))
    with open_export(path) as export:
        load_reader(SourceKind(kind)).read(export, reading)
    return reading
