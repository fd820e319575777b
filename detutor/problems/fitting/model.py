"""The parser of model formulas, which identifies the variable and the parameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from detutor.errors import InputError
from detutor.problems.expressions.block_compiler import ModelCode, compile_model
from detutor.problems.expressions.bytecode import Step
from detutor.problems.expressions.parser import FUNCTIONS, LETTER, NAME, SPELLINGS, TOKEN, Parser
from detutor.problems.fitting.expression import Node, build_tree

DEFAULT_MODEL = "a*exp(-b*x) + c"
COEFFICIENT = rf"{LETTER}(?:_?[0-9]+)?"  # a name that may stand before another without a *
UNARY_FUNCTION = "|".join(name for name, count in FUNCTIONS.items() if count == 1)
LEFT_SIDE = re.compile(rf"(?P<response>{NAME})\s*(?:\(\s*(?P<variable>{NAME})\s*\))?")


@dataclass(frozen=True)
class Model:
    text: str  # the right side, with every product written out
    response: str  # the name on the left side
    variable: str
    names: tuple[str, ...]  # of the parameters, in alphabetical order
    steps: list[Step]  # the program's variables are the parameters, followed by x

    @cached_property
    def tree(self) -> Node:
        return build_tree(self.steps, len(self.names))

    @cached_property
    def code(self) -> ModelCode:
        return compile_model(self.steps, len(self.names))


def split_equation(text: str) -> tuple[str, str, str]:
    """Split "V(S) = a*S" into ("V", "S", "a*S"). What the left side lacks is empty."""
    left, _, right = (part.strip() for part in text.rpartition("="))
    match = LEFT_SIDE.fullmatch(left.translate(str.maketrans(SPELLINGS)).strip("()"))
    match = match or LEFT_SIDE.fullmatch(left)
    if left and (not match or (match["variable"] and match["response"].lower() in FUNCTIONS)):
        raise InputError(
            f"the model's left side is {left!r}; expected one name, as in y = {DEFAULT_MODEL}. "
            "Solve the equation for y, or transform the column in the table"
        )
    return (match["response"], match["variable"] or "", right) if match else ("", "", right)


def find_names(text: str) -> list[str]:
    """Return every name in a formula, in order and without repeats."""
    tokens = TOKEN.finditer(text.translate(str.maketrans(SPELLINGS)))
    return list(dict.fromkeys(token["name"] for token in tokens if token["name"]))


def get_column_symbols(column: str) -> list[str]:
    """The names that may stand for a column: "time_min" and "time", or "S" for "[S] (mM)"."""
    names = find_names(column)
    return list(dict.fromkeys(["_".join(names), names[0], names[0].split("_")[0]])) if names else []


def find_symbol(names: Sequence[str], symbols: Sequence[str]) -> str | None:
    """Return the name that is one of `symbols`, preferably in the same letter case."""
    exact = (symbol for symbol in symbols if symbol in names)
    folded = (name for symbol in symbols for name in names if name.lower() == symbol.lower())
    return next(exact, None) or next(folded, None)


def parse_model(text: str, x_column: str = "x") -> Model:
    """The variable is the one on the left side, or else x, or else the name of `x_column`."""
    response, declared, right = split_equation(text)
    symbols = [declared] if declared else ["x", *get_column_symbols(x_column)]
    right = _separate_functions(right.translate(str.maketrans(SPELLINGS)), symbols)
    variable = find_symbol(find_names(right), symbols)
    if variable:
        _check_joined_names(right, variable)
    else:
        right = _separate_variable(right, symbols)
        variable = find_symbol(find_names(right), symbols)
    names = _find_parameters(right, variable)
    variables = {name: index for index, name in enumerate([*names, variable or "x"])}
    if variable == "x" and "X" in names:  # in either letter case, it is the variable
        names.remove("X")
        variables = {name: index for index, name in enumerate([*names, "x"])}
    parser = Parser(right, variables)
    steps = parser.parse()
    if not variable:
        expected = " or ".join(dict.fromkeys(symbols))
        raise InputError(
            f"the model {text!r} has no variable, so it is a flat line; expected {expected} in it, "
            f"as in {DEFAULT_MODEL}, or a left side that names the variable, as in y(t) ="
        )
    if not names:
        raise InputError(f"the model needs a parameter to fit, as in {DEFAULT_MODEL}")
    if response in names:
        raise InputError(f"the model has {response} on both sides; solve it for {response}")
    return Model(_write_products(parser), response or "y", variable, tuple(names), steps)


def _separate_functions(text: str, symbols: Sequence[str]) -> str:
    """Read Asin(…) as A sin(…), and Ae^(…) as A e^(…)."""

    def separate(token: re.Match[str]) -> str:
        name, rest = token["name"], text[token.end() :]
        if not name or name in symbols:
            return token[0]
        if re.match(r"\s*(\^|\*\*)\s*[^\s0-9.]", rest) and re.fullmatch(rf"{COEFFICIENT}e", name):
            return f"{name[:-1]} e"
        if not re.match(r"\s*\(", rest):
            return token[0]
        is_multiplied = re.search(r"[*/(]\s*$", text[: token.start()])
        if name in ("asin", "acos") and not is_multiplied and "a" not in find_names(text):
            raise InputError(f"{name}(…) is ambiguous: write a*{name[1:]}(…) or arc{name[1:]}(…)")
        joined = re.fullmatch(rf"({COEFFICIENT})({UNARY_FUNCTION})", name)
        return f"{joined[1]} {joined[2]}" if joined and name not in FUNCTIONS else token[0]

    return TOKEN.sub(separate, text)


def _match_joined_name(token: re.Match[str], symbol: str) -> re.Match[str] | None:
    name = token["name"] or ""
    if name.lower() in (*FUNCTIONS, "pi"):
        return None
    return re.fullmatch(rf"({COEFFICIENT}){re.escape(symbol)}", name)


def _separate_variable(text: str, symbols: Sequence[str]) -> str:
    """Where the variable never stands alone, read ax + b as a x + b."""
    for symbol in symbols:
        joined = [(token, _match_joined_name(token, symbol)) for token in TOKEN.finditer(text)]
        ends = [token.start("name") + match.end(1) for token, match in joined if match]
        if ends:
            return "".join(f" {c}" if k in ends else c for k, c in enumerate(text))
    return text


def _check_joined_names(text: str, variable: str) -> None:
    """Reject bx in a*x^2 + bx, but not dx in (x - x0)/dx, mx in x - mx, or kx in kx*x."""
    alone = rf"(?<!\w){re.escape(variable)}(?!\w)"
    for token in TOKEN.finditer(text):
        if call := re.fullmatch(rf"({UNARY_FUNCTION}){re.escape(variable)}", token[0]):
            raise InputError(f"{token[0]!r} needs brackets, as in {call[1]}({variable})")
        if joined := _match_joined_name(token, variable):
            before, after = text[: token.start()], text[token.end() :]
            is_divisor = re.search(r"/[\s(]*([0-9.]+\s*\*?\s*)?$", before)
            is_offset = re.search(rf"\(\s*{alone}\s*[-+]\s*$", before)
            if not (is_divisor or is_offset or re.match(rf"\s*\*\s*{alone}", after)):
                raise InputError(
                    f"{token[0]!r} is ambiguous: write {joined[1]}*{variable} for the product, "
                    f"or {joined[1]}_{variable} for a parameter"
                )


def _find_parameters(text: str, variable: str | None) -> list[str]:
    """The letter e is a parameter too, unless it is raised to a power."""
    names, has_euler = set(), False
    for token in TOKEN.finditer(text):
        name, rest = token["name"], text[token.end() :].lstrip()
        if not name or name == variable or name.lower() == "pi":
            continue
        if name == "e" and rest.startswith(("^", "**")):
            has_euler = True
        elif rest.startswith("("):
            names |= {name} if re.fullmatch(rf"{COEFFICIENT}(max|min|inf|_\w+)?", name) else set()
        elif name.lower() not in FUNCTIONS or name.lower() in ("min", "max"):
            names.add(name)
    if has_euler and "e" in names:
        raise InputError("e is both a parameter and Euler's number: write exp(…) for the power")
    return sorted(names, key=_get_sort_key)


def _get_sort_key(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name.lower()), name


def _write_products(parser: Parser) -> str:
    text = parser.text
    for position in reversed(parser.omitted_products):
        text = f"{text[:position].rstrip()}*{text[position:]}"
    return re.sub(r" +", " ", text)
