"""Voting logics: their one representation, and what can be asked of it."""
