"""Which goal gives each of a rule's variables its value, whatever order the goals are in."""

from dataclasses import dataclass, field

from pra.compiler.errors import Error
from pra.compiler.frontend.hints import did_you_mean
from pra.compiler.frontend.syntax import (
    Apply,
    Atom,
    BodyGoal,
    Comparison,
    Expression,
    Factor,
    Rule,
    Variable,
    variables_in,
)


@dataclass
class Binding:
    bound: set[str]
    # The goals, each after those that bind what it needs.
    order: list[BodyGoal] = field(default_factory=list)
    # The comparisons that bind a variable, and test nothing.
    assignments: dict[Comparison, tuple[Variable, Expression]] = field(default_factory=dict)
    # The variables that hold a weight or the value of an expression, and no column's constant.
    computed: set[str] = field(default_factory=set)

    def is_computed(self, value: Expression) -> bool:
        return isinstance(value, Apply) or (
            isinstance(value, Variable) and value.name in self.computed
        )

    def missing(self, *values: Expression | None) -> list[Variable]:
        return [each for each in variables_in(*values) if each.name not in self.bound]

    def take(self, goal: BodyGoal) -> bool:
        """Puts the goal next in the order, if all that it needs is bound."""
        if isinstance(goal, Comparison) and goal.op == "==":
            for target, value in ((goal.left, goal.right), (goal.right, goal.left)):
                if (
                    isinstance(target, Variable)
                    and self._is_new(target)
                    and not self.missing(value)
                ):
                    self.assignments[goal] = target, value
                    self._bind(target, self.is_computed(value))
        if self.missing(*_needs(goal)):
            return False
        if isinstance(goal, Atom) and goal.weight and self._is_new(goal.weight):
            self._bind(goal.weight, computed=True)
        self.order.append(goal)
        return True

    def _is_new(self, variable: Variable) -> bool:
        return variable.named and variable.name not in self.bound

    def _bind(self, variable: Variable, computed: bool) -> None:
        self.bound.add(variable.name)
        if computed:
            self.computed.add(variable.name)


def bind(rule: Rule) -> Binding:
    """Raises an error for a variable that nothing binds."""
    scans = [atom for atom in rule.atoms if not atom.is_lookup]
    binding = Binding({name for atom in scans for name in atom.variables})
    waiting = [goal for goal in rule.body if goal not in scans]
    for atom in scans:
        binding.take(atom)
    while ready := next((goal for goal in waiting if binding.take(goal)), None):
        waiting.remove(ready)
    for goal in waiting:
        # In `B = X + 1` the fault is X's.
        blamed = binding.missing(*_needs(goal))[-1 if isinstance(goal, Comparison) else 0]
        raise _unbound(blamed, rule, binding, goal)
    for variable in binding.missing(*rule.head.args):
        raise _unbound(variable, rule, binding, None)
    return binding


def _needs(goal: BodyGoal) -> tuple[Expression | None, ...]:
    match goal:
        case Factor(value):
            return (value,)
        case Comparison(_, left, right):
            return left, right
        case Atom():
            return (*(each for each in variables_in(*goal.args) if each.named), goal.default)


def _unbound(variable: Variable, rule: Rule, binding: Binding, goal: BodyGoal | None) -> Error:
    name = variable.name
    message = f"nothing binds `{name}` in this rule for `{rule.head.name}`"
    uses = [term.name for term in rule.terms if isinstance(term, Variable)]
    spare = " or ".join(f"`{each}`" for each in sorted(binding.bound) if uses.count(each) == 1)
    if not variable.named:
        fix = "`_` is a new variable each time. Use one that the body binds."
    elif isinstance(goal, Atom):
        fix = "An atom with `!` or `else` binds no argument. Bind it in another goal, or write `_`."
    else:
        fix = did_you_mean(name, binding.bound) or (
            f"Did you mean {spare}?" if spare else f'Use it in an atom, or write "{name}" for text.'
        )
    return Error(message, variable.site, fix)
