"""`python -m hetgan_edge`, which is also how `torchrun` starts it."""

from hetgan_edge.cli.app import main

main()
