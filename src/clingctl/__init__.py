"""clingctl: runs, checks and audits programs under libcling, and explains its reports."""
