"""Write what an adopted vault needs: its settings, its domains and the start of filing."""

from dataclasses import dataclass
from typing import Any

import yaml

from contextos_vault.editing.domains import create_domain_files, refresh_map
from contextos_vault.editing.draft import Draft
from contextos_vault.editing.links import Relinker
from contextos_vault.editing.unread import start_read_ledger
from contextos_vault.errors import NOTHING_WRITTEN, RefusedError
from contextos_vault.markdown.note import Note
from contextos_vault.markdown.properties import set_property
from contextos_vault.markdown.text import counted, fold, words
from contextos_vault.setup.adopt.contexts import draft_context
from contextos_vault.setup.adopt.names import bare_name
from contextos_vault.setup.adopt.proposal import AdoptAnswers, Area, Proposal, propose
from contextos_vault.setup.init import settings_text
from contextos_vault.vault.content.domains import domain_at
from contextos_vault.vault.content.templates import domain_file
from contextos_vault.vault.own_layout import OwnLayout
from contextos_vault.vault.settings import FORMAT


@dataclass(frozen=True)
class Adoption:
    """Holds the mapping that was stored, and a sentence on each first context."""

    proposal: Proposal
    contexts: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return self.proposal.as_json() | {"contexts": self.contexts}


def adopt(draft: Draft, answers: AdoptAnswers) -> Adoption:
    """Add the toolkit's folder to a vault, and leave every file of the owner's as it is."""
    proposal = propose(draft.snapshot, answers)
    draft.snapshot = draft.snapshot.as_contextos(OwnLayout.of(proposal.layout))
    contexts = [_add_domain(draft, area) for area in proposal.areas]
    draft.write(draft.snapshot.layout.settings, _settings(draft, answers, proposal))
    start_read_ledger(draft)  # so that all that was written before today is the backlog
    refresh_map(draft)
    _require_same_links(draft)
    return Adoption(proposal, tuple(contexts))


def _add_domain(draft: Draft, area: Area) -> str:
    """Create a domain's files, and return a sentence on its context."""
    snapshot = draft.snapshot
    domain = domain_at(snapshot, area.slug)
    text = domain_file("Context", area.slug, snapshot.today)
    overview = snapshot.note(area.overview) if area.overview else None
    aliases = overview.properties.texts("aliases") if overview else []
    if bare_name(area.name) != words(area.name):
        aliases.append(bare_name(area.name))
    if aliases:
        text = set_property(text, "aliases", aliases)
    outcome = "empty, since no note describes it"
    if overview:
        text, lines, left_out = draft_context(snapshot, Note(domain.context, text), overview)
        outcome = f"{counted(lines, 'line')} from {overview.path}"
        if left_out:
            outcome += f"; {left_out:,} more did not fit, and search still finds them there"
    draft.create(domain.context, text)
    for path in (domain.log, domain.dashboard):
        create_domain_files(draft, domain, only=path)
    return f"{area.slug}: {outcome}"


def _settings(draft: Draft, answers: AdoptAnswers, proposal: Proposal) -> str:
    """Return the text of the settings. The tags that the contexts took over count as approved."""
    tags = {fold(tag.name) for note in draft.snapshot.edited.values() for tag in note.tags}
    usual = settings_text(draft.snapshot, answers.owner, sorted(tags)).partition("\n")[2]
    layout = yaml.safe_dump({"layout": proposal.layout}, allow_unicode=True, sort_keys=False)
    return f"format: {FORMAT}\n{usual}\n# Your own folders, notes and property names.\n{layout}"


def _require_same_links(draft: Draft) -> None:
    """Raise if a link would open a new file. Pinning it would change a note of the owner's."""
    trial = Draft(draft.snapshot, by_owner=True)
    Relinker(trial, draft.original, {}).run()
    if paths := trial.edited_paths():
        public = [path for path in paths if not draft.snapshot.is_private(path)]
        raise RefusedError(
            "link-taken",
            f"A link in {', '.join(public[:5]) or 'a private note'} could open a file that would "
            f"be added, such as _context, _log or _map. {NOTHING_WRITTEN} Put the folder into "
            "that link, as in [[Folder/_log]], and try again.",
        )
