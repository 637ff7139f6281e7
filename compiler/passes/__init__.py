"""The optimiser. A pass is a function that rewrites one node, whose children are done already."""

from collections.abc import Collection
from functools import partial

from pra.compiler.ir.nodes import Named, Node, transform
from pra.compiler.passes.context import Context
from pra.compiler.passes.distribute import distribute
from pra.compiler.passes.eliminate import eliminate
from pra.compiler.passes.exceptions import exceptions
from pra.compiler.passes.expand_bayes import expand_bayes
from pra.compiler.passes.inline_joins import inline_joins
from pra.compiler.passes.precompute import precompute
from pra.compiler.passes.push_selection import push_selection
from pra.compiler.passes.simplify import simplify
from pra.compiler.passes.smoothing import smoothing
from pra.compiler.passes.split_long import split_long
from pra.compiler.passes.split_top import split_top

_TIDY = (simplify, inline_joins, simplify)
REQUIRED = (expand_bayes, split_long)  # no kernel can do without these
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
    precompute,
    split_top,
    split_long,
)


def tidy(root: Node, context: Context) -> Node:
    """Only the passes that need no sizes and assume nothing."""
    return optimise(root, context, {each.__name__ for each in PASSES if each not in _TIDY})


def optimise(root: Node, context: Context, without: Collection[str] = ()) -> Node:
    """`without` names passes to leave out, for tests and for finding out what a pass gains."""
    root = transform(root, lambda node: node.input if isinstance(node, Named) else node)
    for rewrite in PASSES:
        if rewrite in REQUIRED or rewrite.__name__ not in without:
            root = transform(root, partial(rewrite, context=context))
    return root
