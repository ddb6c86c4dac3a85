"""The fit: from a spec and a table, through search, prover and back end, to a recounted committee."""
