import pytest
from support import SETTINGS


def history(folder, text):
    folder.domain("sales", f"{text}\n")
    return [finding["message"].split()[2] for finding in folder.findings("context-dated-history")]


@pytest.mark.parametrize(
    "text",
    [
        *("## 2026-03-03", "### Update — Mar 3, 2026", "## Week of 2026-03-03", "## 03.03.2026"),
        *(
            "## Tuesday, 3 March",
            "## **2026-03-03** call",
            "## 📅 [[2026-03-03]]",
            "2026-03-03\n---",
        ),
        *(
            "- 2026-03-03: x",
            "* Mar 3: x",
            "1. 2026-03-03 x",
            "**3 Mar 2026** — x",
            "- Tue 3 Mar: x",
        ),
    ],
)
def test_history(folder, text):
    assert history(folder, text) == ["2026-03-03"]


@pytest.mark.parametrize(
    "text",
    [
        *("## 2026-12-03", "## Capacity as of 2026-03-03", "## Gültig ab 03.03.2026", "## 2.10.26"),
        *("Last updated: 2026-03-03", "We moved on 2026-03-03.", "- Since 2026-03-03 we ship"),
        *("```\n## 2026-03-03\n```", "`2026-03-03` is the format", "%%\n## 2026-03-03\n%%"),
        *("- Plan\n  - 2026-03-03: x", "- [ ] 2026-03-03 call", "> 2026-03-03: quoted"),
        *("March 3 people left", "- 2026-03-01 to 2026-06-30: freeze", "- Session: 2026-03-03"),
        "- 03/02/2026: either way round",
        *("- 2026-03-01 – present: Mia leads", "- 2026-03-01 onwards, we ship"),
    ],
)
def test_not_history(folder, text):
    assert history(folder, text) == []


def test_settings_add_a_date_order_months_and_leading_words(folder):
    folder.write(SETTINGS, "date_order: dmy\nvocabulary: {months: {März: 3}, history: [Woche vom]}")
    assert history(folder, "- 03/02/2026: x\n\n## Woche vom 2. MÄRZ") == [
        "2026-02-03",
        "2026-03-02",
    ]
