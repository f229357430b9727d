"""Parse one Obsidian note into records with exact positions, and splice its text."""
