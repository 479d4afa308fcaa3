from cppt_cli.cli.main import main

main()
