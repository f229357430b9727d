"""Locate the user's config, cache and state folders, which lie outside every vault."""

import os
from pathlib import Path

from contextos_vault.storage.encoding import decode_input

_APPLICATION = "contextos-vault"


def config_folder() -> Path:
    """Return the folder of the user's own config."""
    if chosen := _folder_from_environment("CONTEXTOS_CONFIG_DIR"):
        return chosen
    from platformdirs import user_config_path

    return user_config_path(_APPLICATION, appauthor=False)


def cache_folder() -> Path:
    """Return the folder of the caches, which may be deleted at any time."""
    if chosen := _folder_from_environment("CONTEXTOS_CACHE_DIR"):
        return chosen
    from platformdirs import user_cache_path

    return user_cache_path(_APPLICATION, appauthor=False)


def state_folder() -> Path:
    """Return the folder of the undo histories."""
    if chosen := os.environ.get("CONTEXTOS_STATE_DIR"):
        return Path(chosen)
    from platformdirs import user_state_path

    return user_state_path(_APPLICATION, appauthor=False)


def config_path() -> Path:
    """Return the path of the user's `config.yaml`, whether or not it exists."""
    return config_folder() / "config.yaml"


def may_link_repos() -> bool:
    """Return False if the config cannot link a repository, without parsing it."""
    try:
        return "repos" in decode_input(config_path().read_bytes())
    except OSError:
        return False


def _folder_from_environment(variable: str) -> Path | None:
    named = os.environ.get(variable)
    return Path(named).expanduser().absolute() if named else None
