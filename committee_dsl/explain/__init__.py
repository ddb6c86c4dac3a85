"""Why a row got its prediction, and what would change it."""
