"""What every estimator that wraps a program shares: its parameters, and errors of both kinds."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator

import pra
from pra.compiler.errors import Error
from pra.compiler.frontend import parameters
from pra.program import Program


class InputError(Error, ValueError):
    """Data that scikit-learn's checks refuse."""


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


class ProgramEstimator(BaseEstimator):
    """An estimator whose parameters include its program's `$parameters`."""

    program: Any
    threads: int | None
    _params: dict[str, Any]  # only those that were set, so that `program` can change

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also the `$parameters` that are left at their defaults."""
        defaults = {}
        if deep:
            with suppress(Error):  # `fit` reports a faulty program
                defaults = parameters(self._compile({}).syntax)
        return {**defaults, **super().get_params(deep), **self._params}

    def set_params(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in self._get_param_names() if name in params}
        super().set_params(**own)
        self._params = {**self._params, **params}
        return self

    def _compile(self, params: dict[str, Any]) -> Program:
        source = self.program
        if isinstance(source, str) and source.endswith(".pd") and "\n" not in source:
            source = Path(source)
        if isinstance(source, os.PathLike) or not isinstance(source, str):
            return pra.compile(source, params, threads=self.threads)
        text = f"?- {source};" if source.isidentifier() else source
        if all(isinstance(value, str | int | float | None) for value in params.values()):
            return _compiled(text, self.threads, **params)
        return pra.compile(text, params, threads=self.threads)


@lru_cache(maxsize=32, typed=True)
def _compiled(text: str, threads: int | None, /, **params: Any) -> Program:
    """A program remembers its optimised plans, so the folds of a search share one."""
    return pra.compile(text, params, threads=threads)
