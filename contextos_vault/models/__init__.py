"""Asking the model that the user has chosen. One file for each kind of provider."""
