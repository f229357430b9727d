"""Creating a domain, and refreshing the notes that repeat what its context says."""

import re

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import replace_value
from contextos_vault.editing.links import relocated
from contextos_vault.editing.log import NewEntry, add_entries
from contextos_vault.editing.sections import put_generated
from contextos_vault.errors import InputError
from contextos_vault.markdown.text import fold, without_block_id, without_prefix
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import Domain, aliases_of, contradictions, domains
from contextos_vault.vault.content.status import BLANK_MAP, map_lines, page_path
from contextos_vault.vault.content.templates import domain_file
from contextos_vault.vault.facts import CONFIRM, comparable, proposed_values

_MAX_NAME = 60


def domain_slug(name: str, what: str = "domain") -> str:
    """A name as a folder and tag can carry it: `customer-success` for "Customer Success"."""
    slug = "-".join(re.sub(r"[^\w\u0300-\u0dff]|_", " ", fold(name).replace("'", "")).split())
    if not slug or len(slug) > _MAX_NAME or legal_name(slug) != slug or re.search(r"[\\/]", name):
        raise InputError(
            "bad-name",
            f'"{name[:80]}" cannot name a {what}. Use up to {_MAX_NAME} letters, digits and '
            "hyphens, such as customer-success. Nothing was written.",
        )
    return slug


def complete_domain(draft: Draft, domain: Domain, only: str = "") -> None:
    """Create whichever of the domain's files and folders are missing."""
    files = {domain.context: "Context", domain.log: "Log", domain.dashboard: "Index"}
    for path, template in files.items():
        if only in ("", path):
            draft.create(path, domain_file(template, domain.name, draft.snapshot.today))
    for folder in () if only else ("reference", "working-docs"):
        draft.create_folder(f"{domain.folders[1]}/{folder}")


def refresh_dashboard(draft: Draft, domain: Domain) -> list[str]:
    """Give Current State the context's settled values. The log keeps the lines replaced."""
    snapshot = draft.snapshot
    context, dashboard = snapshot.note(domain.context), snapshot.note(domain.dashboard)
    if not (
        context and dashboard and snapshot.settings.vocabulary.find(dashboard, "current_state")
    ):
        return []
    doubted = {doubt.name for doubt in proposed_values(context)}
    changes, replaced = [], []
    for shown, standing in reversed(contradictions(snapshot, domain)):
        unsettled = shown.name in doubted or CONFIRM.search(context.lines[standing[0].line])
        if len({comparable(fact.value) for fact in standing}) == 1 and not unsettled:
            value = relocated(snapshot, standing[0].value, context.path, dashboard.path)
            draft.write(dashboard.path, replace_value(draft.open(dashboard.path), shown, value))
            changes.append(f"{shown.key}: {shown.value} → {value}")
            was = " ".join(
                without_block_id(without_prefix(dashboard.lines[n])) for n in shown.lines
            )
            replaced.append(f"- Was: {relocated(snapshot, was, dashboard.path, domain.log)}")
    if replaced:
        title = f"{snapshot.today} — dashboard corrected from the context"
        add_entries(draft, domain, [NewEntry(snapshot.today, title, replaced[::-1])])
    return changes[::-1]


def refresh_registry(draft: Draft) -> None:
    snapshot = draft.snapshot
    name = "system/_context-registry.md"
    note = draft.open(
        f"{snapshot.layout.system}/{name}", bundled("template")[f"z_contextos/{name}"]
    )
    lines = []
    for domain in (domain for domain in domains(snapshot) if snapshot.note(domain.context)):
        aliases = ", ".join(aliases_of(snapshot, domain))
        link = snapshot.resolver.link_to(domain.context, label=domain.name)
        lines.append(f"- {link} (also: {aliases})" if aliases else f"- {link}")
    draft.write(note.path, put_generated(note, None, "registry", lines))


def refresh_map(draft: Draft) -> None:
    note = draft.open(page_path(draft.snapshot, "map"), BLANK_MAP)
    draft.write(note.path, put_generated(note, None, "map", map_lines(draft.snapshot)))
