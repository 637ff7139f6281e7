"""Turns the optimised algebra into loops, and writes them as source for Numba."""
