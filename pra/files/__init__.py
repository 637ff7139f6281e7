"""Reading tables and relations from files, and writing results to them."""

from pra.convert import FileTable
from pra.files.atomic import replacing
from pra.files.grid import NUMBER
from pra.files.options import ReadOptions
from pra.files.reading import SUFFIXES, read, read_table
from pra.files.source import read_text
from pra.files.writing import FORMATS, write

__all__ = [
    "FORMATS",
    "NUMBER",
    "SUFFIXES",
    "FileTable",
    "ReadOptions",
    "read",
    "read_table",
    "read_text",
    "replacing",
    "write",
]
