"""Read the settings that a host, such as Claude Desktop, passes in environment variables.

They are stored nowhere, so a setting that the owner clears is gone at the next start.
"""

import os

READ_ONLY = "CONTEXTOS_READ_ONLY"
DOWNLOAD_MODEL = "CONTEXTOS_DOWNLOAD_MODEL"
CALENDAR_URL = "CONTEXTOS_CALENDAR_URL"
EXPORTS_DIR = "CONTEXTOS_EXPORTS_DIR"

_ON = ("true", "yes", "on", "1")
_OFF = ("false", "no", "off", "0", "")


def is_read_only() -> bool:
    """Return whether the server may only read. An unclear value counts as yes, to be safe."""
    return _value(READ_ONLY).lower() not in _OFF


def downloads_model() -> bool:
    """Return whether the server is to download the search model by itself."""
    return _value(DOWNLOAD_MODEL).lower() in _ON


def calendar_url() -> str:
    """Return the calendar's secret address, or "" if there is none."""
    return _value(CALENDAR_URL)


def exports_folder() -> str:
    """Return the path of the folder of exports, or "" if there is none."""
    return _value(EXPORTS_DIR)


def unclear_switches() -> list[str]:
    """Return a sentence for each switch that is neither on nor off."""
    effects = {READ_ONLY: "this server only reads", DOWNLOAD_MODEL: "no model is downloaded"}
    return [
        f"The setting {name} is neither true nor false, so {effect}. The owner can correct it."
        for name, effect in effects.items()
        if _value(name).lower() not in (*_ON, *_OFF)
    ]


def _value(name: str) -> str:
    value = os.environ.get(name, "").strip()
    # A host leaves its placeholder where the owner has set nothing.
    return "" if value.startswith("${user_config.") else value
