"""Judging committees on rows that their fit never saw: cross-validation and comparison."""
