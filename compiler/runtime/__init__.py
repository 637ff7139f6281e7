"""Runs a plan on data: encodes constants, builds indexes and drives the generated loops."""
