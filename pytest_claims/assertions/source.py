"""Where a file's assertions stand, and what to call each one, whatever its layout and comments."""

import ast
import dis
import linecache
import re
import tokenize
import zlib
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType

Function = ast.FunctionDef | ast.AsyncFunctionDef
Located = ast.stmt | ast.expr

_ASSERTING_CALL = re.compile(r"assert(_|[A-Z])\w*|raises|warns")
_REMEMBERING = re.compile(r"cache|memo|fixture", re.IGNORECASE)
_LONGEST_NAME = 160
# The compiler gives these the place of whichever statement precedes them.
_STRAY_OPCODES = ("JUMP", "RETURN", "RERAISE", "POP", "END")


@dataclass(frozen=True, eq=False)
class Site:
    """An `assert`, or a call such as `assertEqual`, `assert_allclose` or `pytest.raises`.

    `constants` are the values of the named numbers in it, such as "FLOOR = 0.9".
    """

    node: ast.Assert | ast.Call
    name: str
    constants: str


class Source:
    """One Python file, parsed."""

    def __init__(self, text: str) -> None:
        self.text, self._lines = text, text.split("\n")
        self._offsets: dict[CodeType, dict[int, Site | None]] = {}

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return ast.parse(self.text)
        except (SyntaxError, ValueError):  # it has been edited since it was imported
            return ast.parse("")

    @cached_property
    def sites(self) -> list[Site]:
        if not re.search("assert|raises|warns", self.text):
            return []
        found = (node for node in ast.walk(self.tree) if _is_assertion(node))
        return [
            Site(node, _name(node), self._constants(node))
            for node in found
            if isinstance(node, ast.Assert | ast.Call)
            and not any(map(_is_assertion, self.ancestors(node)))
        ]

    @cached_property
    def asserting(self) -> set[Function]:
        """The functions in whose own body an assertion stands."""
        return {function for site in self.sites if (function := self._enclosing(site.node))}

    def function_of(self, code: CodeType) -> Function | None:
        return self._functions.get((code.co_name, code.co_firstlineno))

    def sites_by_offset(self, code: CodeType) -> dict[int, Site | None]:
        """The assertion that each instruction belongs to. One that says nothing is left out."""
        if code not in self._offsets:
            found = self._offsets[code] = {}
            for step in dis.get_instructions(code):
                is_none = step.opname == "LOAD_CONST" and step.argval is None
                if (at := step.positions) is None or at.lineno is None:
                    continue
                near = self._sites_by_line.get(at.lineno, ())
                site = next((s for s in near if _covers(s.node, at)), None)
                if site is None or not (is_none or step.opname.startswith(_STRAY_OPCODES)):
                    found[step.offset] = site
        return self._offsets[code]

    def sites_on(self, line: int) -> list[Site]:
        return self._sites_by_line.get(line, [])

    @cached_property
    def crowded_lines(self) -> set[int]:
        """Those on which an assertion follows other code, and so may not run when the line does."""
        starts = ((site.node.lineno, site.node.col_offset) for site in self.sites)
        return {line for line, column in starts if self._lines[line - 1].encode()[:column].strip()}

    def node_at(self, code: CodeType, offset: int) -> Located | None:
        """The call that an instruction makes, or else the statement that it is part of."""
        at = dis.Positions(*list(code.co_positions())[offset // 2])
        around = [node for node in self._by_line.get(at.lineno or 0, ()) if _covers(node, at)]
        ends = (at.end_lineno, at.end_col_offset)
        calls = (n for n in around if isinstance(n, ast.Call))
        made = [call for call in calls if (call.end_lineno, call.end_col_offset) == ends]
        statements = [node for node in around if isinstance(node, ast.stmt)]
        return made[-1] if made else statements[-1] if statements else None

    def site_of(self, node: Located) -> Site:
        """Any statement or call, named as an assertion is."""
        return Site(node, _name(node), self._constants(node))  # type: ignore[arg-type]

    def checks_after(self, node: Located, helpers: Container[str]) -> Iterator[str]:
        """The checks that an exception in `node` keeps from running, up to the end of a subtest."""
        for parent in self.ancestors(node):
            for _, block in ast.iter_fields(parent):
                if isinstance(node, ast.stmt) and isinstance(block, list) and node in block:
                    for later in block[block.index(node) + 1 :]:
                        found = (n for n in ast.walk(later) if _is_check(n, helpers))
                        yield from map(_name, list(found)[:1])
            if isinstance(parent, Function) or _opens_subtest(parent):
                return
            node = parent  # type: ignore[assignment]

    def is_in_subtest(self, node: ast.AST) -> bool:
        return any(map(_opens_subtest, self.ancestors(node)))

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    def _enclosing(self, node: ast.AST) -> Function | None:
        return next((n for n in self.ancestors(node) if isinstance(n, Function)), None)

    def _constants(self, node: ast.AST) -> str:
        """A threshold may be loosened where it is defined. What faces a literal is no threshold."""
        inside = list(ast.walk(node.test if isinstance(node, ast.Assert) else node))
        measured = {
            side
            for compare in inside
            if isinstance(compare, ast.Compare)
            for side in (compare.left, *compare.comparators)
            if any(map(_is_literal, (compare.left, *compare.comparators)))
        }
        scopes = [n for n in self.ancestors(node) if isinstance(n, Function | ast.Module)]
        found = {}
        for name in (n.id for n in inside if isinstance(n, ast.Name) and n not in measured):
            bound = next(filter(None, (self._bindings.get((s, name)) for s in scopes)), [])
            if len(bound) == 1 and bound[0] and _is_literal(bound[0]):
                found[name] = f"{name} = {ast.unparse(bound[0])}"
        return ", ".join(found[name] for name in sorted(found))

    @cached_property
    def _bindings(self) -> dict[tuple[ast.AST, str], list[ast.expr | None]]:
        """What is assigned to each name of each scope, or is its default. None is unknown."""
        found = defaultdict[tuple[ast.AST, str], list[ast.expr | None]](list)
        for node, parent in self._parents.items():
            value = None
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                name = node.id
                value = parent.value if isinstance(parent, ast.Assign | ast.AnnAssign) else None
            elif isinstance(node, ast.arg) and isinstance(parent, ast.arguments):
                names = [*reversed([*parent.posonlyargs, *parent.args])]
                defaults = [
                    *zip(names, reversed(parent.defaults), strict=False),
                    *zip(parent.kwonlyargs, parent.kw_defaults, strict=True),
                ]
                name, value = node.arg, dict(defaults).get(node)
            else:
                continue
            found[self._enclosing(node) or self.tree, name].append(value)
        return found

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def _functions(self) -> dict[tuple[str, int], Function]:
        return {
            (node.name, min(n.lineno for n in (node, *node.decorator_list))): node
            for node in ast.walk(self.tree)
            if isinstance(node, Function)
        }

    @cached_property
    def _by_line(self) -> dict[int, list[Located]]:
        """The statements and calls that reach over each line, from the outermost inwards."""
        found = defaultdict[int, list[Located]](list)
        for node in ast.walk(self.tree):
            if isinstance(node, ast.stmt | ast.Call):
                for line in _lines_of(node):
                    found[line].append(node)
        return found

    @cached_property
    def _sites_by_line(self) -> dict[int, list[Site]]:
        found = defaultdict(list)
        for site in self.sites:
            for line in _lines_of(site.node):
                found[line].append(site)
        return found


def source_of(file: str | Path) -> Source:
    """The file as it is now. One that cannot be read, as that of generated code, is empty."""
    try:
        stat = Path(file).stat()
        return _read(str(file), stat.st_mtime_ns, stat.st_size)
    except (OSError, SyntaxError, UnicodeError):
        return Source("".join(linecache.getlines(str(file))))


def is_remembered(function: Function) -> bool:
    """Whether it is a fixture or is cached, so that its body runs for some claims only."""
    return any(
        _REMEMBERING.search(ast.unparse(d).partition("(")[0]) for d in function.decorator_list
    )


def gives_a_value(function: Function) -> bool:
    """Whether it sets an object up, or returns or yields more than an assertion's result."""
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) and node.value:
            if ast.unparse(node.value) != "None" and not _is_assertion(node.value):
                return True
        elif not isinstance(node, Function):
            waiting += ast.iter_child_nodes(node)
    return function.name in ("__init__", "__post_init__")


@lru_cache(maxsize=512)
def _read(file: str, *_version: int) -> Source:
    with tokenize.open(file) as opened:
        return Source(opened.read())


def _called(node: ast.AST) -> str:
    if not isinstance(node, ast.Call):
        return ""
    return str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))


def _is_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Assert) or bool(_ASSERTING_CALL.fullmatch(_called(node)))


def _is_check(node: ast.AST, helpers: Container[str]) -> bool:
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.Assert)
    uses_expect = any(getattr(part, "id", "") == "expect" for part in ast.walk(node))
    is_remark = _called(node) in ("note", "scope", "plot")
    return _is_assertion(node) or _called(node) in helpers or (uses_expect and not is_remark)


def _opens_subtest(node: ast.AST) -> bool:
    items = node.items if isinstance(node, ast.With) else []
    return any(_called(item.context_expr) in ("test", "subTest") for item in items)


def _is_literal(node: ast.expr) -> bool:
    """Whether it is a number as typed."""
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


def _name(node: ast.AST) -> str:
    """Its code without any message. A long one ends in a hash of what is cut off."""
    if isinstance(node, ast.Assert):
        node = ast.Assert(node.test)
    elif isinstance(node, ast.Call):
        kept = [word for word in node.keywords if word.arg not in ("msg", "err_msg")]
        node = ast.Call(node.func, node.args, kept)
    code = ast.unparse(node).partition("\n")[0]
    if len(code) <= _LONGEST_NAME:
        return code
    return f"{code[:_LONGEST_NAME]}… ({zlib.crc32(code.encode(errors='replace')):08x})"


def _lines_of(node: Located) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _covers(node: Located, at: dis.Positions) -> bool:
    if at.col_offset is None or at.end_col_offset is None:  # -X no_debug_ranges
        return True
    start, end = (at.lineno or 0, at.col_offset), (at.end_lineno or 0, at.end_col_offset)
    own_end = (node.end_lineno or 0, node.end_col_offset or 0)
    return (node.lineno, node.col_offset) <= start and end <= own_end
