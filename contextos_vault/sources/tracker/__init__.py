"""Read the CSV exports of task trackers."""
