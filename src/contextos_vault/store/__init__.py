"""The disk. `disk.py` is the only module that writes, and notes reach it only by a transaction."""
