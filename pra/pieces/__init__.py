"""Runs programs on inputs that come in pieces: Parquet in batches, or Dask data frames.

compiler/splitting.py decides what each piece computes. Polars and Dask move the rows.
"""

from pra.pieces.sources import Scan, is_in_pieces, scan

__all__ = ["Scan", "is_in_pieces", "scan"]
