"""Read calendars, from files or from a web address."""
