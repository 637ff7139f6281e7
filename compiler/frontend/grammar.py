"""The grammar of one statement, without its final `;` or `.`."""

from functools import cache

from lark import Lark

NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
STRING = r'"(?:[^"\\\n]|\\.)*"'
WORD = r"[^\W\dA-Z_]\w*"

# How many predicates each directive takes.
DIRECTIVES = {
    "_sort": 1,
    "_disjoint": 1,
    "_input": 1,
    "_per_call": 1,
    "_alias": 2,
    "_twin": 2,
    "_follows": 2,
}

# An atom and a function call look alike, so both are a `call`, and what follows tells them apart.
# Before `=` the parser shifts, which makes `name(args) = W` an atom.
_RULES = r"""
?start: [amount] call [":-" body]                       -> clause
      | NAME "=" NAME ["with" replacements]             -> copy
      | PARAMETER "=" (signed | string | word)          -> default
      | DIRECTIVE "(" call ("," call)* ")"              -> directive
      | "?-" goal                                       -> query
      | "?-" NAME "(" "*" ")"                           -> query_all

replacements: replacement ("," replacement)*
replacement: NAME "=" NAME
body: goal (("&" | ",") goal)*

goal: [NOT] call [assumption] [top] [fallback] ["=" sum] -> atom
    | "{" sum "}"                                       -> factor
    | sum comparator sum                                -> comparison
!comparator: "<" | "<=" | ">" | ">=" | "=" | "!="

call: NAME [VARIABLE] [args]
args: "(" (sum ("," sum)*)? ")"
assumption: "|" [VARIABLE] args
top: ":" (number | parameter) [args]
?fallback: "else" (amount | braced)
braced: "{" sum "}"

?sum: product | sum (PLUS | MINUS) product              -> binary
?product: unary | product (TIMES | OVER) unary          -> binary
?unary: power | MINUS unary                             -> negative
?power: primary | primary POWER unary                   -> binary
?primary: number | string | parameter | "(" sum ")"
        | VARIABLE                                      -> variable
        | call                                          -> value

?amount: signed | parameter
?signed: number | MINUS number                          -> negative
number: NUMBER
string: STRING
word: NAME | VARIABLE
parameter: PARAMETER

NOT: "!"
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
POWER: "**"
VARIABLE: /_?[A-Z]\w*|_(?!\w)/
PARAMETER: /\$[^\W\d]\w*/
%ignore /\s+|#[^\n]*/
"""


@cache
def statement_parser() -> Lark:
    terminals = rf"""
NAME: /_?{WORD}/
NUMBER: /{NUMBER}/
STRING: /{STRING}/
DIRECTIVE.2: /({"|".join(DIRECTIVES)})\b/
"""
    return Lark(_RULES + terminals, parser="lalr")
