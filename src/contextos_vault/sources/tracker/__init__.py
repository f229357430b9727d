"""Trackers' CSV exports."""
