"""Reads the CSV exports of task trackers."""
