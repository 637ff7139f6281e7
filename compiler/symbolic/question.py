"""What is to be verified: a plan, and another plan or an equation, over common inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pra.compiler.errors import Error
from pra.compiler.ir import nodes
from pra.compiler.ir.nodes import Node
from pra.compiler.ir.plan import Plan
from pra.compiler.symbolic import notation as n
from pra.compiler.symbolic.assumptions import Assumption, Trait, check_traits
from pra.compiler.symbolic.equations import Equation
from pra.compiler.symbolic.shapes import facts_as_inputs, stated_facts, unwrapped

# The plan for one of the first program's predicates.
Predicates = Callable[[str], Plan]


@dataclass(frozen=True)
class Question:
    plans: tuple[Plan, ...]  # every plan involved; the first is the program's
    left: Node
    right: Node | n.Formula
    titles: tuple[str, str]
    inputs: Mapping[str, int]  # with their arities
    predicates: Mapping[str, Node]  # those that the formula or an assumption mentions
    assumptions: tuple[Assumption, ...]
    facts_as_data: tuple[str, ...]
    notes: tuple[str, ...]  # what the verdict holds for, apart from the assumptions

    @property
    def roots(self) -> list[Node]:
        sides = (side for side in (self.left, self.right) if isinstance(side, Node))
        return [*sides, *self.predicates.values()]


def pose(
    plan: Plan, against: Plan | Equation, predicates: Predicates, assumed: Sequence[Trait]
) -> Question:
    if isinstance(against, Plan):
        plans, arity, titles = (
            [plan, against],
            against.root.arity,
            ("the program", "the other program"),
        )
        mentioned, assumptions, readings = {}, tuple[Assumption, ...](assumed), tuple[str, ...]()
    else:
        mentioned = _mentioned(against, predicates)
        plans, arity = [plan, *mentioned.values()], len(against.formula.lhs.args) - 1
        titles = ("the program", against.title)
        assumptions, readings = (*assumed, *against.assumptions), against.readings
    if arity != plan.root.arity:
        raise Error(
            f"`{plan.name}` has {plan.root.arity} columns, and {titles[1]} has {arity}",
            fix="Choose the predicate to verify with a query, `output=` or -q.",
        )
    if isinstance(against, Plan):
        data, fixed = _facts(plan, against)
    else:
        data = list(stated_facts(*(each.root for each in plans[1:])))
        fixed = [name for name in stated_facts(plan.root) if name not in data]
    inputs = _arities([facts_as_inputs(each.root, data) for each in plans])
    check_traits(assumed, [*inputs, *mentioned])

    def root(each: Plan) -> Node:
        return unwrapped(facts_as_inputs(each.root, data))

    parameters = (f"${k} = {v}" for each in plans for k, v in each.parameters.items())
    read = {x.name for x in nodes.walk(plan.root) if isinstance(x, nodes.Named | nodes.Input)}
    notes = (
        *readings,
        *parameters,
        *(f"the facts of {name} are as written" for name in fixed),
        *(
            f"{x} is as defined, though {plan.name} never reads it"
            for x in mentioned
            if x not in read
        ),
    )
    return Question(
        tuple(plans),
        root(plan),
        root(against) if isinstance(against, Plan) else against.formula,
        titles,
        inputs,
        {name: root(each) for name, each in mentioned.items() if name not in inputs},
        tuple(dict.fromkeys(assumptions)),
        tuple(data),
        tuple(dict.fromkeys(notes)),
    )


def _mentioned(equation: Equation, predicates: Predicates) -> dict[str, Plan]:
    own = {n.address(left)[0][1] for left in equation.formula.definitions}
    plans = {}
    for name, arity in sorted(n.relations(equation.formula)):
        if name not in own:
            plans[name] = predicates(name)
            if plans[name].root.arity != arity:
                raise Error(
                    f"`{name}` has {plans[name].root.arity} columns in the program,"
                    f" and {arity} in {equation.title}"
                )
    return plans


def _facts(plan: Plan, other: Plan) -> tuple[list[str], list[str]]:
    """The predicates of facts that stand for any data, and those that stay as written.

    Facts are data if both sides read the predicate and do not disagree on them. Otherwise they are
    a part of one program, or the very difference between the two.
    """
    ours, theirs = stated_facts(plan.root), stated_facts(other.root)
    data: list[str] = []
    fixed: list[str] = []
    for name in ours | theirs:
        if name in ours and name in theirs:
            is_data = ours[name].rows == theirs[name].rows
        else:
            is_data = name in plan.inputs or name in other.inputs
        (data if is_data else fixed).append(name)
    return data, fixed


def _arities(roots: Sequence[Node]) -> dict[str, int]:
    arities: dict[str, int] = {}
    for node in nodes.walk(*roots):
        if (
            isinstance(node, nodes.Input)
            and arities.setdefault(node.name, node.arity) != node.arity
        ):
            raise Error(
                f"`{node.name}` has {arities[node.name]} columns on one side,"
                f" and {node.arity} on the other"
            )
    return arities
