"""Read exports from other programs, such as calendars and mail. Start at formats.py."""
