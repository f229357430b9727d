"""Create a domain's files, and refresh the notes that repeat what contexts say."""

import re

from contextos_vault.editing.draft import Draft
from contextos_vault.editing.facts import replace_value
from contextos_vault.editing.links import relocate_links
from contextos_vault.editing.log import NewEntry, add_entries
from contextos_vault.editing.original_notes import refresh_tracker
from contextos_vault.editing.sections import set_generated_block
from contextos_vault.errors import InputError
from contextos_vault.markdown.text import fold, without_block_id, without_prefix
from contextos_vault.storage.paths import legal_name
from contextos_vault.vault.bundled import bundled
from contextos_vault.vault.content.domains import Domain, aliases_of, contradictions, domains
from contextos_vault.vault.content.logs import DASHBOARD_LABEL
from contextos_vault.vault.content.status import BLANK_MAP, generated_note_path, map_lines
from contextos_vault.vault.content.templates import domain_file
from contextos_vault.vault.facts import CONFIRM, normalize_for_comparison, proposed_values

_MAX_NAME = 60


def domain_slug(name: str, what: str = "domain") -> str:
    """Return a name fit for a folder and a tag: `customer-success` for "Customer Success"."""
    slug = "-".join(re.sub(r"[^\w\u0300-\u0dff]|_", " ", fold(name).replace("'", "")).split())
    if not slug or len(slug) > _MAX_NAME or legal_name(slug) != slug or re.search(r"[\\/]", name):
        raise InputError(
            "bad-name",
            f'"{name[:80]}" cannot name a {what}. Use up to {_MAX_NAME} letters, digits and '
            "hyphens, such as customer-success. Nothing was written.",
        )
    return slug


def create_domain_files(draft: Draft, domain: Domain, only: str = "") -> None:
    """Create the domain's missing files and folders, or just the file at the path `only`."""
    files = {domain.context: "Context", domain.log: "Log", domain.dashboard: "Index"}
    for path, template in files.items():
        if only in ("", path):
            draft.create(path, domain_file(template, domain.name, draft.snapshot.today))
    if not only and not draft.snapshot.layout.own:
        for folder in ("reference", "working-docs"):
            draft.create_folder(f"{domain.folders[1]}/{folder}")


def refresh_dashboard(draft: Draft, domain: Domain) -> list[str]:
    """Correct a dashboard's "Current State" from the context, and return a line for each change.

    A value that is disputed or marked `[confirm]` is not copied. The log keeps the replaced lines.
    """
    snapshot = draft.snapshot
    context = snapshot.note(domain.context)
    dashboard = snapshot.note(domain.dashboard)
    if context is None or dashboard is None or snapshot.layout.is_owners(dashboard.path):
        return []
    if not snapshot.settings.vocabulary.find(dashboard, "current_state"):
        return []
    disputed_keys = {proposal.name for proposal in proposed_values(context)}
    changes: list[str] = []
    log_lines: list[str] = []
    # From the bottom up, so that a replacement does not renumber the lines still to come.
    for outdated, current in reversed(contradictions(snapshot, domain)):
        if outdated.name in disputed_keys or CONFIRM.search(context.lines[current[0].line]):
            continue
        if len({normalize_for_comparison(fact.value) for fact in current}) > 1:
            continue
        value = relocate_links(snapshot, current[0].value, context.path, dashboard.path)
        draft.write(dashboard.path, replace_value(draft.open(dashboard.path), outdated, value))
        changes.insert(0, f"{outdated.key}: {outdated.value} → {value}")
        old = " ".join(without_block_id(without_prefix(dashboard.lines[n])) for n in outdated.lines)
        log_lines.insert(0, f"- Was: {relocate_links(snapshot, old, dashboard.path, domain.log)}")
    if log_lines:
        title = f"{snapshot.today} — {DASHBOARD_LABEL}"
        add_entries(draft, domain, [NewEntry(snapshot.today, title, log_lines)])
    return changes


def refresh_registry(draft: Draft) -> None:
    """Regenerate the list of public contexts and their aliases in `_context-registry.md`."""
    snapshot = draft.snapshot
    name = "system/_context-registry.md"
    note = draft.open(
        f"{snapshot.layout.system}/{name}", bundled("template")[f"z_contextos/{name}"]
    )
    lines = []
    for domain in domains(snapshot):
        if not snapshot.note(domain.context):
            continue
        aliases = ", ".join(aliases_of(snapshot, domain))
        link = snapshot.resolver.link_to(domain.context, label=domain.name)
        lines.append(f"- {link} (also: {aliases})" if aliases else f"- {link}")
    draft.write(note.path, set_generated_block(note, None, "registry", lines))
    refresh_tracker(draft)


def refresh_map(draft: Draft) -> None:
    """Regenerate the overview of the vault in `_map.md`."""
    note = draft.open(generated_note_path(draft.snapshot, "map"), BLANK_MAP)
    draft.write(note.path, set_generated_block(note, None, "map", map_lines(draft.snapshot)))
