"""Collections of labelled texts: published ones, the user's own, and a small example."""

from pra.datasets.collection import Collection
from pra.datasets.named import NAMES, load
from pra.datasets.own import from_file, from_folder

__all__ = ["NAMES", "Collection", "from_file", "from_folder", "load"]
