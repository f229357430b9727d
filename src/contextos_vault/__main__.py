from contextos_vault.cli import main

main()
