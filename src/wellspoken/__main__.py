from wellspoken.cli import main

main()
