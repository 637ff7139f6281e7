"""Numba building blocks: arrays in, arrays out. They know nothing of the language."""
