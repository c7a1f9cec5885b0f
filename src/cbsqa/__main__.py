from cbsqa.cli.main import main

main()
