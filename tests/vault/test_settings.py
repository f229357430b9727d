import pytest
from support import SETTINGS

from contextos_vault.vault.settings import read_settings


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("format: 3\nnew: thing", "Upgrade"),
        (
            "format: 1\ntimezon: UTC",
            'contextos.yaml:2: `timezon` is not known. Did you mean "timezone"?',
        ),
        ("timezone: Europe/Berln", 'Did you mean "Europe/Berlin"?'),
        ("timezone: ../../etc", "not a time zone"),
        ("headroom: 0.2", "a percentage"),
        ("rules: {link-brokn: off}", 'Did you mean "link-broken"?'),
        ("rules: {link-broken: loud}", "one of: off, note, warning, error"),
        ("sources: {work: {}}", "`sources.work.path` is missing"),
        ("me: [oops", "not valid YAML"),
        ("- a", "name: value"),
        (b"me: {name: Zo\xeb}", "UTF-8"),
    ],
)
def test_bad_settings_get_one_message_and_nothing_is_written(folder, text, said):
    folder.write(SETTINGS, text)
    before = folder.contents()
    result = folder.run("distill")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert said in result.stderr
    assert folder.contents() == before


def test_settings_as_people_type_them():
    text = (
        "date_order: DMY\r\nprivate: Diary\r\nsources:\r\n"
        "working_days: [Sunday, mon]\r\nrules: {link-broken: false}"
    )
    settings = read_settings(text, SETTINGS)
    assert (settings.dates.order, settings.private, settings.sources) == ("dmy", ("Diary",), {})
    assert (settings.working_days, settings.rules) == ({6, 0}, {"link-broken": "off"})
