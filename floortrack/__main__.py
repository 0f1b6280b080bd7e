from floortrack.cli import main

main()
