"""Timing: `stages` for a user's own program, and `suite` for the standard jobs beside peers."""
