from datetime import date

from support import DATA, TASKS

from contextos_vault.vault.content.owed import owed_items, owed_with
from contextos_vault.vault.snapshot import Snapshot


def test_boxes_anywhere_count_once_with_who_when_and_where(folder):
    ines = folder.write(f"{DATA}/People/Ines Roth.md", "- [ ] Ask about leave\n")
    folder.append(
        TASKS, "- [ ] Waiting on [[Ines Roth]]: count tins (source: [[2026-03-09 Tea]])\n"
    )
    folder.write(
        "Calls/2026-03-09 Tea.md",
        "- [ ] count tins\n- [ ] Otto to send the quote by Friday\n"
        "- [ ] Reply to Ines 📅 2026-03-11\n"
        "- [ ] Remember to book the van\n- [x] Done\n```\n- [ ] Code\n```\n",
    )
    folder.write("Diary.md", "---\nprivate: true\n---\n- [ ] Zebra\n")
    snapshot = Snapshot.load(folder.root, date(2026, 3, 13))
    found = [(i.text, i.owed_by, i.due and i.due.day, i.source[:5]) for i in owed_items(snapshot)]
    assert found == [
        ("Reply to Ines", "", 11, "Calls"),
        ("Otto to send the quote by Friday", "Otto", 13, "Calls"),
        ("Waiting on [[Ines Roth]]: count tins", "Ines Roth", None, "Calls"),
        ("Ask about leave", "", None, "z_con"),
        ("Remember to book the van", "", None, "Calls"),
    ]
    assert [len(items) for items in owed_with(snapshot, ines)] == [2, 1]
