"""Who and what the ids in a Slack export stand for."""

from collections.abc import Iterator
from dataclasses import dataclass

from contextos_vault.sources.export import Export
from contextos_vault.sources.items import Contact, Reading, Request, given_name_first
from contextos_vault.sources.json_stream import Record, array_records, record, string


@dataclass(frozen=True)
class Workspace:
    people: dict[str, Contact]
    bots: set[str]
    me: set[str]
    channels: dict[str, str]  # a name for each id
    direct: dict[str, list[str]]  # the members of each folder of direct messages

    def name_of(self, user: str) -> str:
        return self.people[user].name if user in self.people else user

    def title_of(self, folder: str) -> str:
        if folder not in self.direct:
            return f"#{folder}"
        members = self.direct[folder]
        others = [user for user in members if user not in self.me] or members
        return f"DM with {', '.join(dict.fromkeys(map(self.name_of, others))) or folder}"


def read_workspace(export: Export, reading: Reading) -> Workspace:
    users = dict(_listed(export, reading, "users.json", "org_users.json"))
    channels = _listed(export, reading, "channels.json", "groups.json")
    direct = _listed(export, reading, "dms.json", "mpims.json")
    people = {key: contact_of(user, key) for key, user in users.items()}
    me = _me(people, reading.request)
    if not people:
        reading.note("No users.json was read, so people may appear as ids and none as you.")
    elif not me:
        reading.note(
            "You were not found in users.json by email or name, so nothing is marked yours."
        )
    return Workspace(
        people,
        bots={"USLACKBOT", *(key for key, user in users.items() if user.get("is_bot"))},
        me=me,
        channels={key: string(channel.get("name")) for key, channel in channels},
        direct={string(chat.get("name")) or key: _members(chat) for key, chat in direct},
    )


def contact_of(user: Record, fallback: str) -> Contact:
    profile = record(user.get("profile"))
    keys = ("real_name", "display_name", "name")
    names = (string(part.get(key)).strip() for key in keys for part in (profile, user))
    name = given_name_first(next(filter(None, names), fallback))
    return Contact(name, string(profile.get("email")).strip().lower())


def _listed(export: Export, reading: Reading, *files: str) -> Iterator[tuple[str, Record]]:
    for member in export.members:
        if member.name.rpartition("/")[2] in files:
            for place, entry in array_records(member, reading):
                if key := string(entry.get("id")):
                    yield key, entry
                else:
                    reading.skip(f"{place} has no id.")


def _members(chat: Record) -> list[str]:
    members = chat.get("members")
    return [string(user) for user in members] if isinstance(members, list) else []


def _me(people: dict[str, Contact], request: Request) -> set[str]:
    """By address, or else by a name that nobody shares."""
    emails = {email.strip().lower() for email in request.my_emails} - {""}
    name = given_name_first(request.my_name.strip()).casefold()
    by_email = {key for key, who in people.items() if who.email in emails}
    by_name = {key for key, who in people.items() if who.name.casefold() == name}
    return by_email or (by_name if len(by_name) == 1 else set())
