"""Columns, formulas and terms: what a rule is made of, and their values on a table."""
