"""Real programs, built from Debian's source packages with cling-cc."""
