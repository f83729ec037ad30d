from ridgecli.cli.main import main

main()
