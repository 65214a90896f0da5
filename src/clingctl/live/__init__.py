"""Reads the heap of a running process, or of a core dump, from outside."""
