"""A result that stays in pieces until it is asked for."""

import os
import tempfile
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pra.compiler.bag import Bag
from pra.compiler.errors import Error
from pra.compiler.runtime.piles import concatenated
from pra.pieces.rounds import Site, Work
from pra.pieces.tasks import require_room
from pra.relation import Relation


class Pieces(Relation):
    """`batches`, `write_parquet` and `to_dask` take a piece at a time. All that a `Relation` does
    brings the rows together first."""

    def __init__(self, site: Site, bags: list[Work], columns: tuple[str, ...]) -> None:
        self._site, self._bags = site, bags
        self.columns, self.tokeniser = columns, None

    @cached_property
    def bag(self) -> Bag:  # type: ignore[override]
        bags, rows = [], 0
        for batch in self.batches():
            bags.append(batch.bag)
            rows += batch.bag.size
            require_room("the result", rows, self.arity)
        return concatenated(bags or [Bag.empty(self.arity)])

    @property
    def arity(self) -> int:
        return len(self.columns or ())

    def __repr__(self) -> str:
        return f"<pra.Relation({', '.join(self.names)}) in {len(self._bags):,} pieces>"

    def _repr_html_(self) -> Any:
        return None  # showing it in a notebook must not compute it

    def __reduce__(self) -> tuple[Any, ...]:
        return Relation, (self.bag, self.columns)

    def batches(self) -> Iterator[Relation]:
        """Each piece that has rows."""
        bags = map(self._site.fetch, self._bags)
        return (Relation(bag, self.columns) for bag in bags if bag.size)

    def write_parquet(self, folder: "str | os.PathLike[str]") -> None:
        """Makes a folder with a file for each piece, whole or not at all."""
        target = Path(folder).resolve()
        try:
            if target.exists() and any(target.iterdir()):
                raise Error(f"{folder} is not empty", fix="Name a new folder, or empty it first.")
            with tempfile.TemporaryDirectory(".part", ".", target.parent) as beside:
                (draft := Path(beside, "result")).mkdir()
                self._write(draft)
                draft.replace(target)
        except OSError as error:
            raise Error(f"cannot write {folder}: {error.strerror or error}") from None

    def _write(self, folder: Path) -> None:
        import polars as pl

        from pra.files import write

        blanks = {}
        for number, batch in enumerate(self.batches()):
            write(batch, path := folder / f"part-{number:06}.parquet")
            blanks[path] = _blank(batch)
        if not blanks:
            write(Relation(Bag.empty(self.arity), self.columns), folder / "part-000000.parquet")
            return
        schema = _common(list(blanks.values())).schema
        for path in (path for path, blank in blanks.items() if blank.schema != schema):
            pl.read_parquet(path.read_bytes()).cast(schema).write_parquet(path)

    def to_dask(self) -> Any:
        """A Dask data frame of the columns and `weight`, whose rows stay on the workers."""
        from pra.pieces.cluster import Cluster, dd

        site = self._site
        if not isinstance(site, Cluster):
            fix = "Use write_parquet() or batches()."
            raise Error("this result is not on a cluster, as no input was", fix=fix)
        batches = [site.submit(partial(Relation, columns=self.columns), bag) for bag in self._bags]
        blanks = [site.submit(_blank, batch) for batch in batches]
        meta = _common(list(map(site.fetch, blanks))).to_pandas()
        frames = [site.submit(partial(_to_pandas, meta), batch) for batch in batches]
        return dd.from_delayed(frames, meta)


def _blank(batch: Relation) -> Any:
    """No rows, in the batch's types. An empty batch has yet to settle those of its columns."""
    import polars as pl

    blank = batch.head(1).to_polars().clear()
    return blank if batch.bag.size else blank.cast(dict.fromkeys(batch.names, pl.Null))


def _common(blanks: list[Any]) -> Any:
    """Types for all batches: a column's numbers may be whole in only some of them."""
    import polars as pl

    return pl.concat(blanks, how="vertical_relaxed")


def _to_pandas(meta: Any, batch: Relation) -> Any:
    return batch.to_pandas().astype(meta.dtypes)
