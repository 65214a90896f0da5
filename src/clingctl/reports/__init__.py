"""Reading libcling's reports in a log, and making them easy to read."""
