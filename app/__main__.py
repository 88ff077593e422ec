from pivotlink.cli import main

main()
