"""The rule, fitted or written, and its model file. It needs no solver."""
