"""From program text to running loops. Knows nothing of files or data frames."""
