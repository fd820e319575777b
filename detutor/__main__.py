from detutor.cli import main

main()
