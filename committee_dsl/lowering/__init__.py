"""From a problem to a mixed-integer program, with the means to read its solution."""
