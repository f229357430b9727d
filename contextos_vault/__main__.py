from contextos_vault.frontends.cli.main import main

main()
