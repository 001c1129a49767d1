"""What an assertion looks like in Python's syntax tree, and what to call it."""

import ast
import re
import zlib
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef

_ASSERTING_CALL = re.compile(r"assert(_|[A-Z])\w*|raises|warns")
_OF_ONE_VALUE = ("assertTrue", "assertFalse", "assertIsNone", "assertIsNotNone")
_REMEMBERING = re.compile(r"(\w+_)?cached\w*|(lru_)?cache|memoi[sz]ed?|fixture")
_REMARKS = ("note", "scope", "plot", "print", "close")
_LONGEST_NAME = 160


def is_assertion(node: ast.AST) -> bool:
    """An `assert`, an `if` that fails the test, or a call such as `assertEqual` or `raises`."""
    if isinstance(node, ast.If):
        return not node.orelse and _fails(node.body[-1])
    if isinstance(node, ast.Call):
        return bool(_ASSERTING_CALL.fullmatch(called(node)))
    return isinstance(node, ast.Assert)


def is_idle(node: ast.AST, parent: ast.AST) -> bool:
    """Whether this is `pytest.raises(Error)` as a statement, which runs nothing."""
    is_bare = isinstance(node, ast.Call) and isinstance(parent, ast.Expr) and len(node.args) < 2
    return is_bare and called(node) in ("raises", "warns", "assertRaises")


def may_check(statement: ast.stmt) -> bool:
    """Whether it asserts, or calls anything that might."""
    if isinstance(statement, ast.Expr) and called(statement.value) in _REMARKS:
        return False
    return any(isinstance(n, ast.Assert | ast.Call | ast.Raise) for n in ast.walk(statement))


def opens_subtest(node: ast.AST) -> bool:
    items = node.items if isinstance(node, ast.With) else []
    return any(called(item.context_expr) in ("test", "subTest") for item in items)


def is_remembered(function: Function) -> bool:
    """Whether it is a fixture or keeps its result, so that its body runs for some claims only."""
    decorators = (
        ast.unparse(d).partition("(")[0].rpartition(".")[2] for d in function.decorator_list
    )
    return any(map(_REMEMBERING.fullmatch, decorators)) or _remembers_by_hand(function)


def gives_a_value(function: Function) -> bool:
    """Whether it sets an object up, or returns or yields more than an assertion's result."""
    gives = (
        n for n in _own_nodes(function) if isinstance(n, ast.Return | ast.Yield | ast.YieldFrom)
    )
    values = (node.value for node in gives if node.value and not is_assertion(node.value))
    is_setup = function.name in ("__init__", "__post_init__")
    return is_setup or any(ast.unparse(value) != "None" for value in values)


def without_message(node: ast.AST) -> ast.AST:
    """The part of an assertion or a call that decides something."""
    if isinstance(node, ast.Assert):
        return ast.Assert(node.test)
    if isinstance(node, ast.If) and is_assertion(node):
        return ast.Assert(ast.UnaryOp(ast.Not(), node.test))
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        return ast.Raise(node.exc.func)
    if not isinstance(node, ast.Call):
        return node
    name, arguments = called(node), node.args
    n_values = 0 if name == "fail" else 1 if name in _OF_ONE_VALUE else 2
    if re.fullmatch(r"fail|assert[A-Z]\w*", name) and "Raises" not in name:
        rest = (arg for arg in arguments[n_values:] if not _is_text(arg))
        arguments = [*arguments[:n_values], *rest]
    keywords = [k for k in node.keywords if k.arg not in ("msg", "err_msg", "message", "reason")]
    return ast.Call(node.func, arguments, keywords)


def name_of(node: ast.AST) -> str:
    """Its code without any message. A long one ends in a hash of what is cut off."""
    code = ast.unparse(without_message(node)).partition("\n")[0]
    if len(code) <= _LONGEST_NAME:
        return code
    return f"{code[:_LONGEST_NAME]}… ({zlib.crc32(code.encode(errors='replace')):08x})"


def called(node: ast.AST | None) -> str:
    """The last name of the function that this calls, if it is a call."""
    if not isinstance(node, ast.Call):
        return ""
    return str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))


def _remembers_by_hand(function: Function) -> bool:
    """Whether it returns a value, and both asks and fills something that outlives the call."""
    own = list(_own_nodes(function))
    stored = [node for node in own if isinstance(getattr(node, "ctx", None), ast.Store)]
    local = {node.id for node in stored if isinstance(node, ast.Name)}
    local |= {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    filled = {getattr(n.value, "id", "") for n in stored if isinstance(n, ast.Subscript)} - local
    filled |= {name for node in own if isinstance(node, ast.Global) for name in node.names}
    conditions = (part for node in own if isinstance(node, ast.If) for part in ast.walk(node.test))
    asked = {part.id for part in conditions if isinstance(part, ast.Name)}
    return bool(filled & asked) and gives_a_value(function)


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise):
        return "AssertionError" in (called(statement.exc), getattr(statement.exc, "id", ""))
    return isinstance(statement, ast.Expr) and called(statement.value) == "fail"


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _own_nodes(function: Function) -> Iterator[ast.AST]:
    """Those of its body, without the bodies of the functions that it defines."""
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, Function):
            waiting += ast.iter_child_nodes(node)
