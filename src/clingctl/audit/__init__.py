"""Turns the library's per-process counts into a verdict on how well allocations are separated."""
