"""The fitted committee: predict, recount, save and load."""
