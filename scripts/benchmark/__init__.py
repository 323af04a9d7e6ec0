"""The parts of `make bench`. Each yields `Figure`s, measured through the command line with start-up included."""
