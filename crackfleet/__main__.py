from crackfleet.cli import main

main()
