from commtopic.cli import main

main()
