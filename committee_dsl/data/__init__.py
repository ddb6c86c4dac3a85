"""Reading tables, and the encoding that is learned once and replayed."""
