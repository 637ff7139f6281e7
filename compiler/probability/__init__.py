"""Runs a `ModelCount`: numbers the ground rules, and counts or samples their models."""
