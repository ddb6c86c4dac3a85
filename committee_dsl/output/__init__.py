"""A rule and its figures for people and for other systems."""
