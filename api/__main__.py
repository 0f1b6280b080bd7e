from floortrack.cli.main import main

main()
