"""List what people call their folders, notes and properties, in common styles and languages."""

import re
from functools import cache

from contextos_vault.markdown.text import words

# Each table has English first, and then other languages. Entries are separated by commas.
FOLDERS = {
    "areas": """area, areas, areas of responsibility, areas of focus, responsibilities, domain,
        domains, spheres, pillars, hats, workstreams, ongoing, bereich, bereiche, lebensbereiche,
        verantwortungsbereiche, domaine, domaines, casquettes, responsabilités, área, áreas,
        ámbitos, responsabilidades, aree, ambiti, gebieden, aandachtsgebieden, områden, områder,
        obszary, oblasti, области, сферы, 领域, 領域, エリア, 영역""",
    "projects": """project, projects, initiatives, efforts, jobs, engagements, matters, cases,
        campaigns, projekt, projekte, vorhaben, projet, projets, chantiers, proyecto, proyectos,
        projeto, projetos, progetti, projecten, prosjekter, projekter, projekty, проекты, 项目,
        專案, プロジェクト, 프로젝트""",
    "people": """person, persons, people, contact, contacts, who, crm, colleagues, folks, humans,
        rolodex, stakeholders, personen, kontakte, leute, menschen, personnes, gens, personas,
        contactos, gente, pessoas, contatos, persone, contatti, mensen, contacten, personer,
        kontakter, ludzie, osoby, kontakty, люди, контакты, 人物, 联系人, 人脉, 사람, 인물""",
    "meetings": """meeting, meetings, mtg, mtgs, minutes, calls, 1 1, 1 1s, 1on1, 1on1s,
        one on ones, besprechung, besprechungen, protokolle, sitzungen, termine, réunion, réunions,
        comptes rendus, reunión, reuniones, actas, reunião, reuniões, atas, riunione, riunioni,
        verbali, vergaderingen, overleg, notulen, möten, møter, møder, spotkania, встречи,
        совещания, 会议, 会議, 議事録, 회의, 회의록""",
    "daily": """daily, dailies, days, journal, journals, diary, daybook, logbook, tagebuch,
        tagesnotizen, täglich, quotidien, diario, diário, dagboek, dagbok, dziennik, дневник, 日记,
        日記, 일기""",
    "weekly": """weekly, weeklies, weeks, wochen, wochennotizen, wöchentlich, semaines,
        hebdomadaire, semanas, semanal, settimane, weken, veckor, tygodnie, недели, 周记, 週報""",
}
NOTES = {
    "tasks": """tasks, task list, todo, todos, to do, to dos, to do list, todo list, next actions,
        action items, aufgaben, tâches, à faire, tareas, pendientes, tarefas, attività, da fare,
        taken, uppgifter, zadania, задачи, 任务, 待办, タスク, 할 일""",
    "inbox": """inbox, capture, quick capture, eingang, posteingang, boîte de réception,
        bandeja de entrada, entrada, caixa de entrada, inkorg, входящие, 收件箱""",
}
PROPERTIES = {
    "attendees": """attendees, participants, with, people, who, present, attending, teilnehmer,
        teilnehmende, mit, avec, présents, asistentes, participantes, con, partecipanti,
        deelnemers, aanwezig, deltagare, uczestnicy, участники, 参会人, 参加者""",
    "target": """target, deadline, due, due date, duedate, target date, end, end date, finish, eta,
        frist, fällig, termin, échéance, date limite, fecha límite, plazo, vencimiento, prazo,
        scadenza, einddatum, срок, дедлайн, 截止日期, 期限""",
}
# Such a folder holds what its owner keeps or reads. Only its subfolders may be proposed.
COLLECTIONS = """resource, resources, reference, references, notes, inbox, clippings, articles,
    books, reading, library, sources, literature, recipes, ideas, zettelkasten, zettel, concepts,
    topics, wiki, glossary, blog, posts, drafts, misc, places, companies, tools, ressourcen,
    notizen, bücher, rezepte, ressources, livres, recettes, recursos, notas, libros, recetas,
    risorse, bronnen, ресурсы, 资源"""
COLLECTED_PROPERTIES = "source, url, author, authors, clipped, isbn, rating, published"
PERSON_PROPERTIES = """email, e mail, phone, mobile, role, company, organization, organisation,
    org, birthday, linkedin, rolle, firma, telefon, téléphone, poste, empresa, cargo, teléfono"""
STATUS_PROPERTIES = "status, state, stage, phase, statut, estado, stato, статус, 状态"
WORK_STATUSES = """active, in progress, underway, doing, on hold, at risk, blocked, on track, aktiv,
    läuft, en cours, activo, en curso, ativo, in corso"""
TYPE_PROPERTIES = ("type", "kind", "category", "categories", "fileclass", "typ", "tipo")
MEETING_TITLES = """sync, call, standup, stand up, check in, catch up, catchup, huddle, kickoff,
    retro, committee, workshop, interview, jour fixe"""
# A folder of such a name holds people only if its notes are named like people.
GROUPS = """team, staff, crew, cast, network, clients, friends, family, students, members, kollegen,
    équipe, equipo, equipe, colegas"""
OVERVIEWS = """index, overview, readme, about, home, moc, hub, dashboard, summary, main, übersicht,
    überblick, aperçu, sommaire, resumen, índice, panoramica, overzicht, обзор"""
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "sv", "pl", "ru")  # for weekdays


def bare_name(name: str) -> str:
    """Return a name's words without the number that sorts it: "areas" for "02 - 🌳 Areas"."""
    bare = words(name.replace("_", " ").replace("\ufe0f", ""))
    return re.sub(r"^(?:[0-9]+ ?)+(?=[^\W\d]{2})|^[xz]{1,2} ", "", bare)


def is_among(name: str, table: str) -> bool:
    """Return whether a whole name is in one of this module's tables."""
    return bare_name(name) in _entries(table)


def has_word_among(name: str, table: str) -> bool:
    """Return whether a part of a name is in a table, as "Client meetings" has "meetings"."""
    padded = f" {words(name.replace('_', ' '))} "
    return any(f" {entry} " in padded for entry in _entries(table))


@cache
def _entries(table: str) -> frozenset[str]:
    return frozenset(map(words, table.split(",")))
