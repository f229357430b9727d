"""Readers of outside formats, one file each. They take bytes and never write."""
