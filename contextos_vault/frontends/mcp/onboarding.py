"""Word the conversation that sets a folder up. Some clients show no forms, so Claude asks."""

from contextos_vault.editing.draft import Draft
from contextos_vault.frontends.mcp.session import Session
from contextos_vault.frontends.mcp.wording import change_heading, for_tools
from contextos_vault.markdown.text import counted
from contextos_vault.setup.adopt.proposal import AdoptAnswers
from contextos_vault.setup.first_run import SetupMethod, preview, set_up
from contextos_vault.setup.init import local_timezone
from contextos_vault.vault.content.unread import unread_queue
from contextos_vault.vault.snapshot import Snapshot

_ON_BRIEFING = (
    "The first briefing follows at once, as a change of its own. Like every briefing, it writes "
    "into today's daily note and brings the notes that the rituals keep up to date."
)
_ON_STARTING = (
    "There is little to brief on yet. After the briefing, ask what the owner is working on and "
    "what is due, `record` it, and only then answer the briefing's question. Tell them that they "
    'can say "morning" each day, and that the extra domain personal-ops is for their own admin.'
)
_ON_BACKLOG = (
    "The contexts may be out of date until the owner's earlier notes are filed. After the "
    'briefing, offer to do that now, by calling `ritual` with the name "file my backlog".'
)
_ON_CORRECTING = (
    "- Whether what was found is right. Correct it with `places`, such as "
    '{"people": "Team", "inbox": "none"}, with `properties`, such as {"target": "deadline"}, or '
    'with `domains`, which replaces the list. `folders` "standard" adds ContextOS\'s own folders '
    "in place of using theirs."
)


def preview_text(snapshot: Snapshot, answers: AdoptAnswers, method: SetupMethod) -> str:
    """Return what setting up would do, and what is still to be asked."""
    found, owner = preview(snapshot, answers, method), answers.owner
    lines = ["Nothing has been written.", *map(for_tools, found.lines)]
    lines.append(_ON_BRIEFING)
    lines.append("=== Tell the owner this in plain words, and ask in one short message:")
    if not owner.name:
        lines.append("- Their name (`name`).")
    if found.needs_domains:
        lines.append("- The few lasting areas of their work, such as hiring or sales (`domains`).")
    if method is SetupMethod.ADOPT:
        lines.append(_ON_CORRECTING)
    if snapshot.index.kinds and not owner.private:
        lines.append("- Whether any folder is private, so that you never see it (`private`).")
    elif not owner.private:
        lines.append("- Whether they want a private folder, which you never see (`private`).")
    if not owner.timezone:
        lines.append(f"- Whether their time zone is {local_timezone()} (if not, `timezone`).")
    if not owner.emails:
        lines.append("- If they like, their email address, to find them in calendars (`emails`).")
    lines.append("- Whether to go ahead.")
    lines.append("Then call `setup` with all their answers, and `confirm` true.")
    return "\n".join(lines)


def apply_setup(session: Session, answers: AdoptAnswers, method: SetupMethod) -> str:
    """Set the folder up in one change, and return what was done."""

    def plan(draft: Draft) -> list[str]:
        return set_up(draft, answers, method)

    # The standard files have views and templates, which would be disarmed as an assistant's text.
    written = session.writer.set_up(plan, is_bundled_text=method is not SetupMethod.ADOPT)
    snapshot = session.workspace.snapshot()
    added = [file for file in written.change.files if file.before is None]
    count = counted(sum(file.path in written.change.paths for file in added), "file")
    lines = [
        f"{change_heading(written.number)}Set up {snapshot.root}, with {count} added. "
        "The owner can open that folder as a vault in Obsidian.",
        *map(for_tools, written.result),
    ]
    if private := snapshot.settings.private:
        lines.append(
            f"Private from now on: {', '.join(private)}. "
            "So only the owner can undo the set-up, in the dashboard. "
            "Tell them that a folder which they rename must be marked as private again."
        )
    else:
        lines.append("If it was a mistake, `undo` each change, from the latest back to this one.")
    if method is SetupMethod.STANDARD:
        lines.append(_ON_STARTING)
    elif unread_queue(snapshot).backlog:
        lines.append(_ON_BACKLOG)
    return "\n".join(lines)
