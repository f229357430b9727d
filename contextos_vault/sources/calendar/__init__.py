"""Calendars, from files or from an address."""
