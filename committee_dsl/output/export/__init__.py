"""The rule for other systems: SQL, Python and LaTeX."""
