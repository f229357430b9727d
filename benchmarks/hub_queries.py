"""What is asked of the Obsidian Hub. No query is in two lists, so none is answered from memory."""

WARM_UP = ["bookmarks", "export pdf", "footnote shortcut", "Where are attachments stored?"]

TIMED = [
    # One word, from those in nearly every note to those in a handful.
    "plugin",
    "theme",
    "dataview",
    "kanban",
    "zotero",
    "pomodoro",
    "mermaid",
    "chess",
    "daily notes",
    "spaced repetition",
    "graph view",
    "css snippets",
    "obsidian community",
    "vim keybindings",
    "latex equations",
    "habit tracker",
    "dark minimal theme",
    "sync vault git",
    "templater script examples",
    "publish digital garden",
    "kindle highlights import",
    "task management due dates",
    "academic writing citations workflow",
    "mobile toolbar custom commands",
    "How do I contribute to the Hub?",
    "What is a zettelkasten?",
    "Which plugins can show a calendar?",
    "How can I test my plugin before I release it?",
    "Who makes videos about Obsidian for students?",
    "What is the best way to take notes on a tabletop campaign?",
]

# For the rows that time one query a run.
OTHERS = [
    "excalidraw drawing",
    "markdown table editor",
    "flashcards",
    "weekly review template",
    "How do I embed a video?",
    "sidebar icons",
    "readwise",
    "map of content",
    "encrypt notes",
]
