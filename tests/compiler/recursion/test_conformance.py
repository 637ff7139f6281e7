"""The core cases of the `datalog-conformance` package, respelt in our language."""

import json
import os
import re

import pytest

import pra

yaml = pytest.importorskip("yaml")
FOLDER = pytest.importorskip("datalog_conformance").get_tests_dir()
LARGEST = float(os.environ.get("PRA_LARGEST_CASE", 100_000))  # bytes: large ones are slow to read
FILES = [
    path
    for kind in ("basic", "errors", "negation", "recursion")
    for path in sorted(FOLDER.glob(f"{kind}/*.yaml"))
    if path.stat().st_size <= LARGEST
]
ATOM = re.compile(r"(not )?(\w+) ?\(([^()]*)\)")
ERRORS = {
    "arity_mismatch": "column|constants",
    "cyclic_negation": "its own body",
    "safety_violations": "its own body",
    "unbound_variable": "bind|bound",
    "SafetyViolationError": "bind|bound",
}


def respelt(rule, constant, is_error):
    """Every bare word is a variable there, and an argument may be arithmetic."""
    more, rule = [], rule.rstrip(".")

    def argument(term):
        if re.fullmatch(r'".*"|-?\d+', term):
            return json.dumps(constant(term.strip('"')))
        term = re.sub(r"\b(?!_\b)[A-Za-z_]", r"V\g<0>", term)
        if re.fullmatch(r"\w+", term):
            return term
        more.append(f" & C{len(more)} = {term}")
        return f"C{len(more) - 1}"

    def atom(match):
        args = [argument(x.strip()) for x in re.findall(r'"[^"]*"|[^,\s][^,]*', match[3])]
        name, negation = f"x_{match[2]}{' PROB' * (match.start() == 0)}", "!" * bool(match[1])
        elsewhere = rule[: match.start()] + rule[match.end() :]
        own = {x for x in args if x[0] == "V" and not re.search(rf"\b{x[1:]}\b", elsewhere)}
        if not negation or not own or is_error:
            return f"{negation}{name}({', '.join(args)})"
        # Some cases let a negation have variables of its own, which takes a rule here.
        shared = ", ".join(x for x in args if x[0] == "V" and x not in own)
        helper = f"some_{rule.partition('(')[0]}({shared})"
        helpers.append(f"{helper} :- {name}({', '.join(args)});")
        return f"!{helper}"

    helpers = []
    text = re.sub(r"\((\w+ <= \d+)\)", r"V\1", ATOM.sub(atom, rule))
    return f"{text}{''.join(more)}; {' '.join(helpers)}"


def check(case):
    facts, rules = case["program"]["facts"], case["program"]["rules"]
    values = [value for rows in facts.values() for row in rows for value in row]
    # Cases write 6 in facts and "6" in rules, and may mix numbers and text in a column.
    constant = (
        int if all(isinstance(value, int) for value in values) or "1-2" in str(rules) else str
    )
    convert = constant if all(isinstance(value, int) for value in values) else str
    text = "\n".join(respelt(rule, constant, "expect_error" in case) for rule in rules)
    data = {f"x_{x}": [tuple(map(convert, row)) for row in rows] for x, rows in facts.items()}
    mentioned = set(re.findall(r"x_\w+", text))
    if "expect_error" in case:
        with pytest.raises(pra.Error, match=ERRORS[case["expect_error"]]):
            pra.compile(text or f"?- {next(iter(data))}(X, Y);")(**data)
        return
    for name, rows in case["expect"].items():
        name = f"x_{name}"
        arity = len(next(iter(rows or data.get(name) or [()])))
        query = (
            f"?- {name};" if name in mentioned else f"?- {name}({', '.join('ABCDEFGH'[:arity])});"
        )
        program = pra.compile(f"{text} {query}")
        given = {x: rows for x, rows in data.items() if x in mentioned | {name}}
        result = program(**dict.fromkeys(program.plan(given).inputs, []) | given)
        assert {tuple(map(str, row)) for row, _ in result} == {tuple(map(str, x)) for x in rows}
        assert (result.weights == 1).all()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file(path):
    content = yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
    for case in content.get("tests", [content]):
        check(case)
