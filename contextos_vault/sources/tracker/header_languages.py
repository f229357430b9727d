"""List what trackers, and Jira above all, call their columns in other languages."""

from contextos_vault.sources.tracker.table import header_key

# Each language has one entry for each of these English header keys, in this order. An entry gives
# its spellings between bars, since Jira's wording differs from one version to the next.
_ENGLISH = (
    *("summary", "task", "issuekey", "status", "statuscategory", "resolution"),
    *("assignee", "duedate", "created", "updated", "resolved"),
    *("labels", "priority", "projectname", "description", "comment"),
)
_HEADERS = {
    "fr": """Résumé; Tâche|Titre; Clé de ticket|Clé du ticket|Clé de demande|Clé de la demande|Clé;
        État|Etat|Statut; Catégorie d'état|Catégorie de statut; Résolution;
        Personne assignée|Responsable|Attribution|Assigné à; Date d'échéance|Échéance|Date limite;
        Création|Créé|Créée|Date de création; Mise à jour|Mis à jour;
        Résolu|Résolue|Date de résolution|Terminé|Fait;
        Étiquettes; Priorité; Nom du projet|Projet; Description; Commentaire""",
    "es": """Resumen; Tarea|Título; Clave de incidencia|Clave de la incidencia|Clave de actividad
        |Clave; Estado; Categoría de estado|Categoría del estado; Resolución;
        Persona asignada|Responsable|Asignado a; Fecha de vencimiento|Fecha de entrega|Fecha límite
        |Vencimiento; Creada|Creado|Fecha de creación; Actualizada|Actualizado;
        Resuelta|Resuelto|Fecha de resolución|Completada|Hecho;
        Etiquetas; Prioridad; Nombre del proyecto|Proyecto; Descripción; Comentario|Comentar""",
    "de": """Zusammenfassung; Aufgabe|Titel; Vorgangsschlüssel|Schlüssel; Status; Statuskategorie;
        Lösung; Zugewiesene Person|Bearbeiter|Verantwortlich|Zuständig;
        Fälligkeitsdatum|Fällig|Fällig am|Frist; Erstellt|Erstellt am; Aktualisiert;
        Erledigt|Gelöst|Erledigt am;
        Stichwörter|Stichwort; Priorität; Projektname|Projekt; Beschreibung; Kommentar""",
    "pt": """Resumo; Tarefa|Título; Chave do item|Chave da item|Chave da pendência|Chave do problema
        |Chave do ticket|Chave; Situação|Estado; Categoria do status|Categoria de status; Resolução;
        Responsável; Data limite|Data de entrega|Data de vencimento|Data para ficar pronto|Prazo;
        Criado|Criada; Atualizado|Atualizada|Atualizado(a); Resolvido|Resolvida|Concluído;
        Rótulos|Categorias|Etiquetas; Prioridade; Nome do projeto|Projeto; Descrição; Comentário""",
    "it": """Riepilogo|Sommario; Attività|Titolo; Chiave ticket|Chiave del ticket
        |Chiave segnalazione|Chiave; Stato; Categoria stato|Categoria di stato; Risoluzione;
        Assegnatario; Data di scadenza|Scadenza; Creato|Creata|Creati; Aggiornato|Aggiornata;
        Risolto|Risolta|Risolti;
        Etichette; Priorità; Nome progetto|Nome del progetto|Progetto; Descrizione; Commento""",
    "nl": """Samenvatting; Taak|Titel; Issuecode|Issuesleutel; Status; Statuscategorie; Oplossing;
        Uitvoerder|Toegewezen aan|Behandelaar; Vervaldatum|Einddatum; Aangemaakt|Gemaakt;
        Bijgewerkt; Opgelost; Labels; Prioriteit; Projectnaam; Beschrijving; Opmerking""",
    "pl": """Podsumowanie; Zadanie|Tytuł; Klucz zgłoszenia|Klucz; Stan; Kategoria statusu;
        Rozwiązanie; Osoba przypisana|Przypisany; Termin; Utworzono|Utworzone;
        Zaktualizowano|Zaktualizowane; Rozwiązane|Rozwiązano;
        Etykiety; Priorytet; Nazwa projektu; Opis; Komentarz""",
    "cs": """Souhrn|Shrnutí; Úkol; Klíč požadavku|Klíč; Stav; Kategorie stavu; Řešení;
        Řešitel; Termín dokončení|Termín; Vytvořeno; Aktualizováno; Vyřešeno;
        Štítky; Priorita; Název projektu; Popis; Komentář""",
    "sv": """Sammanfattning; Uppgift; Ärendenyckel; Status; Statuskategori; Lösning;
        Tilldelad|Handläggare; Förfallodatum; Skapad|Skapat; Uppdaterad|Uppdaterat; Löst;
        Etiketter; Prioritet; Projektnamn; Beskrivning; Kommentar""",
    "ru": """Тема|Резюме; Задача|Название; Ключ задачи|Ключ проблемы|Ключ запроса|Ключ; Статус;
        Категория статуса; Решение|Резолюция; Исполнитель; Срок исполнения|Срок; Создано;
        Обновлено; Дата решения|Решено; Метки; Приоритет; Название проекта; Описание;
        Комментарий""",
    "ja": """要約; タスク|タイトル; 課題キー; ステータス; ステータス カテゴリ|ステータスカテゴリー;
        解決状況; 担当者; 期限; 作成日; 更新日; 解決日|解決済み; ラベル; 優先度; プロジェクト名;
        説明; コメント""",
    "ko": """요약; 작업|제목; 이슈 키; 상태; 상태 범주; 해결|해결책; 담당자; 기한; 만듦|생성일;
        업데이트|업데이트됨|변경일; 해결됨|해결일; 레이블; 우선 순위; 프로젝트 이름; 설명; 댓글""",
    "zh": """概要|摘要; 任务|标题; 问题关键字|事务密钥|事务关键字; 状态; 状态类别;
        解决结果|解决方案; 经办人; 到期日|截止日期; 创建日期|已创建; 已更新|更新日期; 已解决;
        标签; 优先级; 项目名称; 描述; 评论""",
}
_ENGLISH_KEYS = {
    language: {
        header_key(spelling): english
        for english, entry in zip(_ENGLISH, entries.split(";"), strict=True)
        for spelling in entry.split("|")
    }
    for language, entries in _HEADERS.items()
}
TRANSLATED_KEYS = {
    key: english for keys in _ENGLISH_KEYS.values() for key, english in keys.items()
} | {"workitemkey": "issuekey"}  # Jira renamed its issues


def language_of(keys: set[str]) -> str:
    """Return the language that has the most of these header keys, or "en"."""
    foreign = keys - set(_ENGLISH)
    counts = {language: len(foreign & known.keys()) for language, known in _ENGLISH_KEYS.items()}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else "en"
