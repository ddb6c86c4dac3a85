"""Committees and reports as text."""
