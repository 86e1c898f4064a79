"""`python -m handzoo`."""

from handzoo.cli.app import main

main()
