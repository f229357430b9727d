"""Run the `vault` command as `python -m contextos_vault`."""

from contextos_vault.frontends.cli.main import main

main()
