from slxc.cli import main

main()
