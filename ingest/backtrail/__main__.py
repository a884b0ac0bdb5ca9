from backtrail.cli import main

main()
