from benchive.cli.main import main

main()
