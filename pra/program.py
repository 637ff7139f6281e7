"""A compiled program: call it, bind it to data, or ask what it means."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pra.compiler.errors import Error
from pra.compiler.frontend import Syntax, lower, missing_input, parse
from pra.compiler.ir.plan import Plan
from pra.compiler.runtime.executable import Executable
from pra.kernels.threads import available_cores
from pra.model import Model, bind, run
from pra.relation import Relation

if TYPE_CHECKING:
    import sympy

    from pra.compiler.symbolic import Verdict
    from pra.estimates import Estimate


def compile(
    program: "str | os.PathLike[str]",
    params: Mapping[str, str | float] | None = None,
    output: str | None = None,
    threads: int | None = None,
) -> "Program":
    """Compiles a program's text, or the file at a `pathlib.Path`.

    `params` set `$parameters`. `output` is the predicate or query that a call returns: by default
    the last query, else the head of the last rule. `threads` defaults to the usable cores.
    """
    if isinstance(program, str):
        return Program(program, "<program>", params, output, threads)
    if not isinstance(program, os.PathLike):
        raise Error(f"a program is text or a pathlib.Path, not {type(program).__name__}")
    try:
        text = Path(program).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Error(f"cannot read {program}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Error(f"{program}, line {line}: this is not UTF-8", fix="Save it as UTF-8.") from None
    return Program(text, os.fspath(program), params, output, threads)


class Program:
    """Made by `pra.compile`."""

    def __init__(
        self,
        text: str,
        origin: str,
        params: Mapping[str, str | float] | None,
        output: str | None,
        threads: int | None,
    ) -> None:
        if threads is not None and (not hasattr(threads, "__index__") or threads < 1):
            raise Error(f"threads is a whole number, 1 or more, not {threads!r}")
        self.text, self.origin, self.output = text, origin, output
        self.params = dict(params or {})
        self.threads = int(threads or available_cores())
        self.syntax: Syntax = parse(text, origin)
        self._executables: dict[tuple[frozenset[str], str | None], Executable] = {}
        if output or self.syntax.queries or self.syntax.last_head:
            self.executable()  # so that errors in types and parameters come now

    def __repr__(self) -> str:
        return f"<pra.Program {self.origin}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.text, self.origin, self.params, self.output, self.threads)

    def plan(self, given: Collection[str] = ()) -> Plan:
        """The algebra for the result, where the names in `given` have data."""
        return self.executable(given).plan

    def executable(self, given: Collection[str] = (), query: str | None = None) -> Executable:
        key = frozenset(given), query
        if key not in self._executables:
            output, strict = query or self.output, query is None
            plan = lower(self.syntax, output=output, params=self.params, given=given, strict=strict)
            self._executables[key] = Executable(plan, self.threads)
        return self._executables[key]

    def require(self, plan: Plan, given: Collection[str]) -> None:
        for name in plan.inputs:
            if name not in given:
                raise missing_input(self.syntax, plan, name)

    def bind(self, /, **data: Any) -> Model:
        """Does, once, all the work that depends only on `data`."""
        return bind(self, data)

    def __call__(self, /, **data: Any) -> Relation:
        return run(self, data)

    def estimate(
        self, /, samples: int = 100_000, seed: int = 0, confidence: float = 0.95, **data: Any
    ) -> "Estimate":
        """Samples a PROB result's probabilities, and gives each a confidence interval."""
        from pra.estimates import estimate

        return estimate(self, data, samples, seed, confidence)

    def explain(self, /, stage: str | None = None, **data: Any) -> str:
        """The plan at each stage: "algebra", "methods", "optimised", "source" and "updates".

        Loops are chosen for the data, so give it to see exactly what runs.
        """
        from pra.explain import explain

        return explain(self, stage, data)

    def formula(self, **options: Any) -> "sympy.Basic":
        """The result's weight as a SymPy expression. See `pra.proofs.formula`."""
        from pra.proofs import formula

        return formula(self, **options)

    def verify(self, against: Any, **options: Any) -> "Verdict":
        """Proves or refutes that this equals `against`. See `pra.proofs.verify`."""
        from pra.proofs import verify

        return verify(self, against, **options)
