from slashclust.cli import main

main()
