import json

from contextos_vault.rituals.records import RUNS_FOLDER


def test_a_run_removes_only_the_records_that_nothing_needs(folder):
    def store(name, *steps, version=1):
        scenes = {"": {"ritual": "eod", "day": "2025-12-01"}}
        record = {"format": version, "scenes": scenes, "steps": steps}
        folder.write(f"{RUNS_FOLDER}/{name}.json", json.dumps(record))

    def stored():
        return {file.stem for file in (folder.root / RUNS_FOLDER).iterdir()}

    store("eod-2025-12-01")
    store("eod-2025-12-01 (1)")
    store("eod-2025-12-02", {"id": "a", "status": "waiting", "topic": {"until": "2026-03-20"}})
    store("eod-2025-12-03", version=99)
    store("eod-2025-12-20")
    before = stored()
    run = folder.ritual("morning")["run"]
    assert stored() == {"eod-2025-12-02", "eod-2025-12-03", "eod-2025-12-20", run}
    folder.run("undo")
    assert stored() == before
