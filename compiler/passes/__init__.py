"""The optimiser. A pass is a function that rewrites one node, whose children are done already."""

from collections.abc import Collection
from functools import partial

from pra.compiler.ir.nodes import Named, Node, transform, walk
from pra.compiler.ir.systems import System
from pra.compiler.passes.context import Context
from pra.compiler.passes.datalog import certain_rows
from pra.compiler.passes.demand import demand
from pra.compiler.passes.distribute import distribute
from pra.compiler.passes.eliminate import eliminate
from pra.compiler.passes.exceptions import exceptions
from pra.compiler.passes.expand_bayes import expand_bayes
from pra.compiler.passes.expose_sums import expose_sums
from pra.compiler.passes.inference import inference
from pra.compiler.passes.inline_joins import inline_joins
from pra.compiler.passes.precompute import precompute
from pra.compiler.passes.push_selection import push_selection
from pra.compiler.passes.simplify import simplify
from pra.compiler.passes.smoothing import smoothing
from pra.compiler.passes.split_long import split_long
from pra.compiler.passes.split_top import split_top
from pra.compiler.passes.split_union import split_union
from pra.compiler.passes.walks import walks

_TIDY = (simplify, inline_joins, simplify)
REQUIRED = (inference, expand_bayes, split_long)  # no kernel can do without these
# These come first, in plans that have recursion or PROB.
SYSTEM_PASSES = (simplify, certain_rows, demand, inference, walks)
PASSES = (
    simplify,
    expand_bayes,
    *_TIDY,
    push_selection,
    *_TIDY,
    eliminate,
    simplify,
    smoothing,
    *_TIDY,
    smoothing,
    *_TIDY,
    exceptions,
    *_TIDY,
    distribute,
    eliminate,
    simplify,
    expose_sums,
    split_union,
    precompute,
    simplify,
    split_top,
    split_long,
)


def tidy(root: Node, context: Context) -> Node:
    """Only the passes that need no sizes and assume nothing."""
    others = {*SYSTEM_PASSES, *PASSES}.difference(_TIDY)
    return optimise(root, context, {each.__name__ for each in others})


def optimise(root: Node, context: Context, without: Collection[str] = ()) -> Node:
    """`without` names passes to leave out, for tests and for finding out what a pass gains."""
    root = transform(root, lambda node: node.input if isinstance(node, Named) else node)
    has_systems = any(isinstance(node, System) for node in walk(root))
    for rewrite in SYSTEM_PASSES * has_systems + PASSES:
        if rewrite in REQUIRED or rewrite.__name__ not in without:
            root = transform(root, partial(rewrite, context=context))
    return root
