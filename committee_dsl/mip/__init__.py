"""Sparse mixed-integer programs and the solvers that take them."""
