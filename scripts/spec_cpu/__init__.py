"""Runs the SPEC CPU harness with and without a preloaded allocator, and reads its results."""


class SpecError(Exception):
    """Something that the user has to put right; the message names it."""
