"""Finds the simplest form of rule that is not clearly beaten on held-out rows."""
