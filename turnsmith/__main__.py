from turnsmith.cli import main

main()
