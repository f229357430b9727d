"""Find out whether the Claude Code plugin or the Claude Desktop extension serves a vault."""

from contextlib import suppress
from pathlib import Path

from contextos_vault.setup.clients import ClientApp
from contextos_vault.setup.config_file import BadConfigError, ConfigFile
from contextos_vault.setup.entries import is_same_folder

PLUGIN_NAME = "contextos"


def packaged_install(client: ClientApp, root: Path) -> str | None:
    """Return "plugin" or "extension" if the client has ours switched on for this vault."""
    if client.user_settings and _has_plugin(client.user_settings, root):
        return "plugin"
    if client.id == "claude-desktop" and _has_extension(client.config.parent, root):
        return "extension"
    return None


def double_install_text(client: ClientApp, kind: str, name: str) -> str:
    """Return the sentence which says that an entry repeats the plugin or the extension."""
    return (
        f'{client.title} has this vault twice, through the ContextOS {kind} and as "{name}" in '
        f"{client.config}, so each conversation pays for two sets of tools."
    )


def _has_plugin(settings_file: Path, root: Path) -> bool:
    """Return whether the user's settings hold our plugin, from a marketplace of any name."""
    settings = ConfigFile(settings_file)
    # A plugin that only some projects use is configured here, but not listed as enabled.
    enabled = settings.get(dict, "enabledPlugins")
    for key in settings.get(dict, "pluginConfigs"):
        if key.partition("@")[0] == PLUGIN_NAME and enabled.get(key) is not False:
            vault = settings.get(dict, "pluginConfigs", key, "options").get("vault")
            if is_same_folder(str(vault), root):
                return True
    return False


def _has_extension(desktop_folder: Path, root: Path) -> bool:
    """Return whether Claude Desktop has settings for our extension that name this vault.

    The place and form of these files are not documented, so one that differs is passed over.
    """
    for file in (desktop_folder / "Claude Extensions Settings").glob("*contextos*.json"):
        with suppress(BadConfigError):
            settings = ConfigFile(file)
            vault = settings.get(dict, "userConfig").get("vault")
            if settings.values.get("isEnabled") is not False and is_same_folder(str(vault), root):
                return True
    return False
