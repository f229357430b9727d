"""Read a vault without changing it. Start at `snapshot.py`."""
