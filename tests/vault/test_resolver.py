import pytest

from contextos_vault.vault.resolver import Resolver

PATHS = [
    *("Plan.md", "a/Plan.md", "a/Note.md", "long/Note.md", "b/List.md", "c/List.md"),
    *("Plan v1.2.md", "img/x.png", "Cafe\u0301.md", "a/_log.md", "x/a/_log.md"),
]


@pytest.mark.parametrize(
    ("target", "source", "best"),
    [
        ("", "a/Note.md", ["a/Note.md"]),
        ("plan", "a/Note.md", ["Plan.md"]),
        ("./Plan", "a/Note.md", ["a/Plan.md"]),
        ("../a/Plan.md", "b/List.md", ["a/Plan.md"]),
        ("Note", "long/Other.md", ["long/Note.md"]),
        ("Note", "b/List.md", ["a/Note.md"]),
        ("/Note", "a/Plan.md", []),
        ("List", "Plan.md", ["b/List.md", "c/List.md"]),
        ("Plan v1.2", "Plan.md", ["Plan v1.2.md"]),
        ("x.png", "Plan.md", ["img/x.png"]),
        ("x", "Plan.md", []),
        ("Caf\u00e9", "Plan.md", ["Cafe\u0301.md"]),
    ],
)
def test_links_resolve_as_in_obsidian(target, source, best):
    assert Resolver(PATHS).best(target, source) == best


@pytest.mark.parametrize("path", PATHS)
def test_a_written_link_leads_back_from_anywhere(path):
    resolver = Resolver(PATHS)
    assert all(resolver.best(resolver.target_for(path), source) == [path] for source in PATHS)
