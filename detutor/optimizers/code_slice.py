"""The statements of a function that can affect its return value: a program slice (Weiser 1981).

Printing, logging, counting calls and raising are left out, so adding them keeps the slice equal.
Any statement that is not recognized as one of those stays in. The analysis reads bytecode, since
a function typed at a prompt has no source, and the file of any other may have been edited.
"""

import dis
import re
from bisect import bisect_left
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from types import CodeType
from typing import Any, NamedTuple

# Functions and methods that modify nothing which an objective function reads back.
PASSIVE_FUNCTIONS = frozenset(
    """print pprint display clear_output flush debug info warn warning error exception sleep exit
    _exit kill raise_signal getpid getenv get exists time perf_counter monotonic process_time now
    strftime format join str repr len int float bool tuple list dict type isinstance round abs min
    max sum mean norm any all isnan isinf isfinite array asarray copy tolist tobytes item items
    """.split()  # noqa: SIM905
)
EXCEPTION = "<exception>"  # a name that `raise` writes and `except` reads
IGNORED_OPERATIONS = ("NOP", "RESUME", "EXTENDED_ARG", "NOT_TAKEN", "MAKE_CELL", "COPY_FREE_VARS")
JUMP_OPCODES = frozenset((*dis.hasjrel, *dis.hasjabs))
LOAD_OPERATIONS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_ATTR", "LOAD_SUPER_ATTR", "IMPORT_FROM")


class Token(NamedTuple):
    """An instruction, without the details that depend on the statements around it."""

    operation: str
    operand: Any = None


@dataclass(eq=False)
class Statement:
    """Consecutive instructions, up to a jump or until they have emptied the stack again."""

    offset: int
    tokens: list[Token] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)  # of the stack, after each token
    jump_offset: int | None = None

    @property
    def last_operation(self) -> str:
        return self.tokens[-1].operation

    @property
    def falls_through(self) -> bool:
        return not re.fullmatch(r"JUMP|RERAISE|RETURN_(VALUE|CONST)|RAISE_\w+", self.last_operation)

    def find_operands(self, *operations: str) -> set[Any]:
        return {operand for operation, operand in self.tokens if operation in operations}

    def find_callees(self) -> Iterator[Any]:
        """Yield the name of each called function: the last one loaded below its arguments."""
        for index, (token, depth) in enumerate(zip(self.tokens, self.depths, strict=True)):
            if token.operation in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
                pairs = zip(self.tokens[:index], self.depths, strict=False)
                operands = [each.operand for each, level in pairs if level <= depth + 1]
                yield operands[-1] if operands else None


class CodeSlice(NamedTuple):
    """The result of `slice_code`."""

    statements: list[tuple[list[Token], list[list[int]]]]  # each with its successors' indices
    read_names: set[str]  # of the variables and attributes that they read, apart from local ones
    local_names: set[str]  # of the local variables that they read
    omitted_names: set[str]  # the attributes of `self` that the other statements read

    def find_operands(self, operation: str) -> set[Any]:
        tokens = (token for tokens, _ in self.statements for token in tokens)
        return {token.operand for token in tokens if token.operation == operation}


def slice_code(code: CodeType, shared_names: Set[str] = frozenset()) -> CodeSlice:
    """Return the slice of `code`. `shared_names` are the `read_names` of the other functions."""
    statements = _split_statements(code)
    offsets, local_names = [each.offset for each in statements], _get_local_names(code)
    successors = [
        [index + 1] * each.falls_through
        + ([] if each.jump_offset is None else [bisect_left(offsets, each.jump_offset)])
        for index, each in enumerate(statements)
    ]
    is_reflective = not {"locals", "vars", "eval", "exec"}.isdisjoint(code.co_names)
    writes = [
        None if is_reflective else _find_written_names(each, local_names) for each in statements
    ]
    kept: set[int] = set()

    def find_next_kept(indices: list[int]) -> list[int]:
        """Return the kept statements that control reaches first from `indices`."""
        visited, pending = set(), list(indices)
        while pending:
            if (index := pending.pop()) not in visited and index < len(statements):
                visited.add(index)
                pending += () if index in kept else successors[index]
        return sorted(visited & kept)

    while True:
        names = set().union(*(_find_read_names(statements[index]) for index in kept))
        needed_names = names | (set(shared_names) - local_names)
        others = [index for index in range(len(statements)) if index not in kept]
        added = {i for i in others if (written := writes[i]) is None or written & needed_names}
        branches = (index for index in others if len(successors[index]) == 2)
        # A branch matters if its sides lead to different statements. The last is the innermost.
        if not (added := added or {*[i for i in branches if len(find_next_kept([i])) > 1][-1:]}):
            break
        kept |= added
    ranks = {index: rank for rank, index in enumerate(sorted(kept))}
    return CodeSlice(
        [
            (statements[i].tokens, [[*map(ranks.__getitem__, find_next_kept([j]))] for j in edges])
            for i, edges in enumerate(successors)
            if i in kept
        ],
        names - local_names | {name for i in kept for name in _find_attributes(statements[i])},
        names & local_names,
        {name for index in others for name in _find_own_attributes(statements[index])},
    )


def _get_local_names(code: CodeType) -> set[str]:
    return {*code.co_varnames, *code.co_cellvars}


def _split_statements(code: CodeType) -> list[Statement]:
    statements: list[Statement] = []
    is_complete, depth = True, 0
    for instruction in dis.get_instructions(code):
        is_complete |= instruction.is_jump_target
        if instruction.opname in IGNORED_OPERATIONS:
            continue
        depth = 0 if is_complete else depth
        depth += dis.stack_effect(instruction.opcode, instruction.arg, jump=False)
        if is_complete:
            statements.append(Statement(instruction.offset))
        statement, tokens = statements[-1], _convert_instruction(instruction, code)
        statement.tokens += tokens
        statement.depths += range(depth - len(tokens) + 1, depth + 1)
        if is_jump := instruction.opcode in JUMP_OPCODES:
            statement.jump_offset = instruction.argval
        is_complete = bool(tokens) and (is_jump or depth <= 0 or not statement.falls_through)
    return [statement for statement in statements if statement.tokens]


def _convert_instruction(instruction: dis.Instruction, code: CodeType) -> list[Token]:
    operation, operand = instruction.opname.replace("METHOD", "ATTR"), instruction.argval
    if operation in ("PUSH_NULL", "PRECALL"):
        return []
    if instruction.opcode in JUMP_OPCODES:
        return [Token(re.sub("_FORWARD|_BACKWARD|_NO_INTERRUPT", "", operation))]
    if accesses := re.findall("(LOAD|STORE)_(?:FAST|DEREF|CLOSURE)", operation):  # one or two
        names = operand if isinstance(operand, tuple) else (operand,)
        return [Token(f"{each}_NAME", name) for each, name in zip(accesses, names, strict=True)]
    if instruction.opcode in dis.hasconst:
        return [Token(operation, code.co_consts[instruction.arg or 0])]
    return [Token(operation, instruction.argrepr if operation == "BINARY_OP" else operand)]


def _find_read_names(statement: Statement) -> set[str]:
    names = statement.find_operands(*LOAD_OPERATIONS)
    operations = [token.operation for token in statement.tokens]
    if "PUSH_EXC_INFO" in operations and "WITH_EXCEPT_START" not in operations:
        names.add(EXCEPTION)
    for _, operand in statement.tokens:
        if isinstance(operand, CodeType):  # a nested function or a comprehension
            names = names.union(*map(_find_read_names, _split_statements(operand)))
    return names


def _find_attributes(statement: Statement) -> set[str]:
    """These are not local variables, even if one has the same name."""
    return statement.find_operands("LOAD_ATTR", "IMPORT_FROM")


def _find_own_attributes(statement: Statement) -> Iterator[str]:
    for owner, token in pairwise(each for each in statement.tokens if each.operation != "COPY"):
        if owner == ("LOAD_NAME", "self") and token.operation == "LOAD_ATTR":
            yield token.operand


def _find_written_names(statement: Statement, local_names: set[str]) -> set[str] | None:
    """Return the names through which `statement` may have an effect, or None if it is unknown."""
    last_operation, callees = statement.last_operation, set(statement.find_callees())
    if statement.depths[-1] != 0:  # it is a part of an expression
        return None
    if last_operation == "RAISE_VARARGS":
        return {EXCEPTION}
    constants = statement.find_operands("KW_NAMES", "LOAD_CONST")
    keywords = {name for each in constants if isinstance(each, tuple) for name in each}
    is_terminal = not {"stdout", "stderr"}.isdisjoint(_find_attributes(statement))
    has_destination = "out" in keywords or ("file" in keywords and not is_terminal)
    updates = {symbol for symbol in statement.find_operands("BINARY_OP") if symbol.endswith("=")}
    if has_destination or callees - PASSIVE_FUNCTIONS - {"append"} or updates - {"+="}:
        return None
    names = statement.find_operands("STORE_NAME")
    if updates or "append" in callees:  # a counter or a log
        root, *tokens = (token for token in statement.tokens if token.operation != "COPY")
        attributes = takewhile(lambda token: token.operation == "LOAD_ATTR", tokens)
        path = [token.operand for token in (root, *attributes) if token.operand != "append"]
        may_be_alias = root.operand in local_names and (root.operand != "self" or len(path) == 1)
        return None if may_be_alias or root.operation not in LOAD_OPERATIONS else names | {path[-1]}
    is_known = re.fullmatch(r"STORE_NAME|POP_TOP|JUMP|POP_JUMP_IF_\w+", last_operation)
    stores = statement.find_operands("STORE_GLOBAL", "STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE")
    return names if is_known and not stores and names <= local_names else None
