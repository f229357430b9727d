"""One Obsidian note: text in, records with exact positions out. No disk, no ContextOS.

Lines and columns count from 0, and a range excludes its end.
"""
