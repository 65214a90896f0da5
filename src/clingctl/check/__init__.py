"""Decides whether libcling will protect a file, or does protect a process."""
