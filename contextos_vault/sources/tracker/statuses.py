"""Tell from the words in a tracker's cells whether a task is finished."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from contextos_vault.markdown.dates import MONTHS

# A task that was dropped counts as finished, since nothing is left to do.
_FINISHED = """
    done, closed, complete, completed, resolved, finished, fixed, archived, archive, shipped,
    released, delivered, canceled, cancelled, duplicate, rejected, declined, won't do, won't fix,
    terminé, terminée, terminés, terminées, fini, fait, fermé, fermée, clos, clôturé, résolu,
        résolue, achevé, annulé, annulée, rejeté,
    finalizada, finalizado, hecho, hecha, listo, terminado, terminada, completado, completada,
        cerrado, cerrada, resuelto, resuelta, cancelado, cancelada, rechazado, rechazada,
    fertig, erledigt, geschlossen, abgeschlossen, gelöst, behoben, abgebrochen, abgelehnt,
    concluído, concluída, itens concluídos, feito, fechado, fechada, resolvido, resolvida,
    fatto, completato, completata, chiuso, chiusa, risolto, risolta, annullato, annullata,
    gereed, klaar, voltooid, afgerond, gedaan, gesloten, opgelost, geannuleerd,
    gotowe, zrobione, ukończone, zakończone, zamknięte, rozwiązane, anulowane,
    hotovo, dokončeno, uzavřeno, vyřešeno, zrušeno,
    klar, klart, färdig, stängd, löst, avbruten,
    готово, выполнено, сделано, закрыт, закрыта, закрыто, решен, решена, решено, отменено,
    完了, クローズ, 解決済み, キャンセル,
    완료, 완료됨, 종료, 닫힘, 해결됨, 취소,
    完成, 已完成, 关闭, 已关闭, 已解决, 已取消"""
_OPEN = """
    to do, todo, new, open, reopened, backlog, triage, not started, started, in progress, doing,
    wip, active, ongoing, review, in review, code review, testing, in testing, qa, blocked, on hold,
    waiting, pending, planned, ready, selected for development, next, up next, later, someday,
    ideas, inbox, today, this week, not done, incomplete,
    à faire, a faire, nouveau, ouvert, ouverte, rouvert, en cours, en cours de revue, en revue,
        revue en cours, en attente, bloqué,
    por hacer, tareas por hacer, nuevo, nueva, abierto, abierta, reabierta, en curso, en progreso,
        en proceso, en revisión, pendiente, bloqueado,
    zu erledigen, aufgaben, neu, offen, erneut geöffnet, in arbeit, in bearbeitung, wird ausgeführt,
        in prüfung, wartend, blockiert,
    a fazer, para fazer, itens pendentes, tarefas pendentes, pendente, aberto, aberta, em andamento,
        em progresso, fazendo, em análise, em revisão,
    da fare, da completare, aperto, aperta, in corso, in revisione, in attesa,
    te doen, nog doen, nieuw, actief, bezig, in uitvoering, in behandeling,
    do zrobienia, nowe, otwarte, w toku, w trakcie,
    úkoly, k řešení, otevřeno, probíhá, rozpracováno,
    att göra, öppen, pågår, pågående,
    к выполнению, сделать, открыт, открыта, открыто, в работе,
    未着手, オープン, 進行中, 作業前, レビュー中,
    해야 할 일, 할 일, 열림, 진행 중,
    待办, 打开, 开放, 进行中, 处理中, 正在进行"""
# Any other resolution in Jira, even "Incomplete", ends a task.
_UNRESOLVED = """unresolved, non résolu, non résolue, sin resolver, no resuelta, nicht erledigt,
    ungelöst, nicht gelöst, não resolvido, não resolvida, non risolto, non risolta, irrisolto,
    niet opgelost, onopgelost, nierozwiązane, nevyřešeno, olöst, не решен, не решено, нет решения,
    未解決, 미해결, 未解决"""
# What spreadsheets write for true and false, and people for yes and no.
_TICKED = """true, yes, y, x, 1, checked, ✓, ✔, ✅, ☑, vrai, oui, verdadero, sí, si, sì, wahr, ja,
    verdadeiro, sim, vero, waar, prawda, tak, pravda, ano, sant, истина, да"""
_UNTICKED = """false, no, n, 0, unchecked, ☐, faux, non, falso, falsch, nein, não, onwaar, nee,
    fałsz, nie, nepravda, ne, falskt, nej, ложь, нет"""
# What follows these only qualifies a status, as in "Done (March)", "Closed - duplicate" or
# "Done this week". "Complete this week" may be an order.
_PERIODS = ("this", "last", "today", "yesterday", "week", "sprint", "q[1-4]", *MONTHS)
_QUALIFIER = re.compile(
    r"(?<=\S) ?(?:[(:\[]| [-–—] ).*"
    rf"|(?<=\w)(?<!complete)(?<!archive) (?:in )?(?:{'|'.join(_PERIODS)})\b.*",
    re.I,
)


def status_key(status: str) -> str:
    """Return the form in which statuses are compared, without case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", status).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] in "LNS" or char == "%")


def _keys(listed: str) -> frozenset[str]:
    return frozenset(map(status_key, listed.split(",")))


_FINISHED_KEYS = _keys(_FINISHED)
_UNRESOLVED_KEYS = _keys(_UNRESOLVED)
_OPEN_KEYS = _keys(_OPEN) | _UNRESOLVED_KEYS
_TICKED_KEYS = _keys(_TICKED)
_UNTICKED_KEYS = _keys(_UNTICKED)


def is_finished(status: str, done_statuses: Iterable[str] = ()) -> bool | None:
    """Return whether a status or a tick means finished, or None if it is not understood.

    `done_statuses` are those that the user named as finished.
    """
    return is_named_in(status, done_statuses) or _known_meaning(status)


def is_named_in(status: str, statuses: Iterable[str]) -> bool:
    """Return whether a status is one of these, whatever its case and punctuation."""
    return bool(status) and any(status_key(status) == status_key(other) for other in statuses)


def is_ticked(cell: str) -> bool:
    """Return whether a cell says "true" or "yes"."""
    return status_key(cell) in _TICKED_KEYS


def records_an_ending(cell: str) -> bool:
    """Return whether a cell such as a resolution is filled with anything but a "no"."""
    return bool(cell) and status_key(cell) not in _UNTICKED_KEYS | _UNRESOLVED_KEYS


@lru_cache(maxsize=1024)
def _known_meaning(status: str) -> bool | None:
    key = status_key(status)
    names = {_letters(name) for name in _QUALIFIER.sub("", status).split("/")}  # "Done / Closed"
    # As a status, a number could be a step or a percentage.
    if names <= _FINISHED_KEYS or (key in _TICKED_KEYS and not key.isdigit()):
        return True
    if names <= _OPEN_KEYS or _letters(status) in _OPEN_KEYS or key in _UNTICKED_KEYS:
        return False
    return None


def _letters(status: str) -> str:
    """Return a status's key without the numbers and symbols of a list such as "4. Done 🎉"."""
    return "".join(filter(str.isalpha, status_key(status)))
