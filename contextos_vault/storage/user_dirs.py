"""Where the user's own config and the caches are. It imports nothing of the library."""

import os
from pathlib import Path

_APPLICATION = "contextos-vault"


def config_folder() -> Path:
    if chosen := _chosen("CONTEXTOS_CONFIG_DIR"):
        return chosen
    from platformdirs import user_config_path

    return user_config_path(_APPLICATION, appauthor=False)


def cache_folder() -> Path:
    if chosen := _chosen("CONTEXTOS_CACHE_DIR"):
        return chosen
    from platformdirs import user_cache_path

    return user_cache_path(_APPLICATION, appauthor=False)


def config_path() -> Path:
    return config_folder() / "config.yaml"


def may_link_repos() -> bool:
    """A quick look, so that those who link none never load the config or `code` to find out."""
    try:
        return b"repos" in config_path().read_bytes().replace(b"\0", b"")  # UTF-16 too
    except OSError:
        return False


def _chosen(variable: str) -> Path | None:
    named = os.environ.get(variable)
    return Path(named).expanduser().absolute() if named else None
