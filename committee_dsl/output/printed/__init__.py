"""A rule in words and formulas, for exports and reports alike."""
