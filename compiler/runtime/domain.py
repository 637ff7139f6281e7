"""Numbers the constants of linked columns, so that loops can use them as array positions."""

from functools import cached_property
from itertools import repeat

import numpy as np

from pra.compiler.bag import Array
from pra.kernels.hashing import factorize

# Integers up to this many times the rows, plus a margin, are their own codes.
_SPARSENESS, _MARGIN = 4, 1024


class Domain:
    """Codes 0 to `size` − 1. Immutable: new constants give a new domain that shares the old one.

    A domain without `extra` values is the integers below `size`, each its own code.
    """

    def __init__(self, size: int = 0, base: "Domain | None" = None, extra: Array | None = None):
        self.size, self._base, self._extra = size, base, extra

    @property
    def labels(self) -> Array | None:
        """The constant of each code, unless that is the code itself."""
        return None if self._extra is None else self.values

    @cached_property
    def values(self) -> Array:
        if self._extra is None:
            return np.arange(self.size)
        return np.concatenate([self._base.values, self._extra]) if self._base else self._extra

    @cached_property
    def numbers(self) -> Array:
        return self.values.astype(np.float64)

    @cached_property
    def sorted_codes(self) -> Array:
        if self.values.dtype == object:  # several times as fast as NumPy on objects
            texts = self.values.tolist()
            return np.array(sorted(range(self.size), key=texts.__getitem__), np.uint32)
        return np.argsort(self.values).astype(np.uint32)

    @cached_property
    def sorted_numbers(self) -> Array:
        return self.numbers[self.sorted_codes]

    @cached_property
    def order(self) -> Array:
        """Each code's place when the constants are sorted."""
        places = np.empty(self.size, np.uint32)
        places[self.sorted_codes] = np.arange(self.size, dtype=np.uint32)
        return places

    def encode(
        self, values: Array, distinct: bool = False, below: float | None = None
    ) -> tuple[Array, "Domain"]:
        """The codes of `values`, which are `distinct` if they are text, and the domain after."""
        if not len(values):
            return np.empty(0, np.uint32), self
        if values.dtype.kind == "f":
            values = self._integers_if_whole(values)
        if self._extra is None and values.dtype.kind in "iu":
            most = max(self.size, _SPARSENESS * len(values) + _MARGIN)
            size = int(below) if below is not None and below <= most else _size_for(values, most)
            if size <= most:
                return as_loaded(values), self if size <= self.size else Domain(size)
        if distinct and not self.size:
            return np.arange(len(values), dtype=np.uint32), self._with(values)
        if values.dtype == object or len(values) * 16 < self.size:
            return self._encode_few(values)
        kind = np.float64 if "f" in (values.dtype.kind, self.values.dtype.kind) else np.int64
        codes, found = factorize(plain(values.astype(kind, copy=False)), self.values.astype(kind))
        return codes, self._with(found[self.size :])

    def _integers_if_whole(self, values: Array) -> Array:
        """Floats stay floats, unless they meet integers that they can equal exactly."""
        meets_integers = self.size and self.values.dtype.kind != "f"
        if meets_integers and is_whole(values):
            return values.astype(np.int64)
        return values + 0.0  # −0.0 is 0.0

    def _encode_few(self, values: Array) -> tuple[Array, "Domain"]:
        codes = self._find(values)
        unseen = np.flatnonzero(codes < 0)
        if values.dtype == object:
            new, places = values[unseen], np.arange(len(unseen))
        else:
            new, places = np.unique(values[unseen], return_inverse=True)
        codes[unseen] = self.size + places
        return codes.astype(np.uint32), self._with(new)

    def _find(self, values: Array) -> Array:
        """Each value's code, or −1."""
        if self._extra is None:
            known = (values >= 0) & (values < self.size) & (values % 1 == 0)
            return np.where(known, values, -1).astype(np.int64)
        found = map(self._extra_codes.get, values.tolist(), repeat(-1))
        codes = np.fromiter(found, np.int64, len(values))
        return np.maximum(codes, self._base._find(values)) if self._base else codes

    @cached_property
    def _extra_codes(self) -> dict[object, int]:
        assert self._extra is not None
        codes = range(self.size - len(self._extra), self.size)
        return dict(zip(self._extra.tolist(), codes, strict=True))

    def _with(self, new: Array) -> "Domain":
        if not len(new):
            return self
        size = self.size + len(new)
        base: Domain | None = self if self.size else None
        # Layers of like size are merged, so a long run of updates leaves only a few to search.
        while base and base._base and base._extra is not None and len(base._extra) <= 2 * len(new):
            base, new = base._base, np.concatenate([base._extra, new])
        return Domain(size, base, new)


def is_whole(numbers: Array) -> bool:
    return bool(np.all((np.floor(numbers) == numbers) & (np.abs(numbers) < 2.0**63)))


def _size_for(integers: Array, most: int) -> int:
    """One more than the largest; or anything above `most`, if it is."""
    # Read as unsigned, a negative number is huge, so one pass checks both ends.
    unsigned = integers.view(f"u{integers.itemsize}")
    return int(unsigned[0] if unsigned[0] >= most else unsigned.max()) + 1


def plain(array: Array) -> Array:
    """The array as kernels can read it: contiguous and aligned."""
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy()


def as_loaded(positions: Array) -> Array:
    """Codes for a table. A loop that reads int64 once is quicker than a narrower copy."""
    return plain(positions) if positions.dtype == np.int64 else as_codes(positions)


def as_codes(positions: Array) -> Array:
    """Non-negative integers as uint32, without a copy where they are 32 bits wide already."""
    if positions.itemsize == 4:
        return plain(positions).view(np.uint32)
    return positions.astype(np.uint32)
