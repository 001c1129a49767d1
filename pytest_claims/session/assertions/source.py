"""Where a file's assertions stand, and which of them an instruction belongs to."""

import ast
import dis
import linecache
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType

from pytest_claims.session.assertions import syntax
from pytest_claims.session.assertions.constants import Constants
from pytest_claims.session.assertions.syntax import Function

Located = ast.stmt | ast.expr

# The compiler gives these the place of whichever statement precedes them.
_STRAY_OPCODES = ("JUMP", "RETURN", "RERAISE", "POP", "END")
_BRANCHES = (ast.If, ast.For, ast.While, ast.Match, ast.Try)
_HAVE_FRAMES = (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)


@dataclass(frozen=True)
class Site:
    """An assertion, or a call that leads to one. `constants` are such as "FLOOR = 0.9"."""

    node: Located
    name: str = field(compare=False)
    constants: str = field(compare=False)
    is_conditional: bool = field(compare=False)  # whether it stands in a branch or a loop


class Source:
    """One Python file, parsed when it is first asked."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._offsets: dict[CodeType, dict[int, Site | None]] = {}

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return ast.parse(self.text)
        except (SyntaxError, ValueError):  # it has been edited since it was imported
            return ast.parse("")

    @cached_property
    def typed(self) -> str:
        """All that its author typed: the text, and its strings as Python joins and reads them."""
        values = (node.value for node in ast.walk(self.tree) if isinstance(node, ast.Constant))
        return "\n".join([self.text, *(value for value in values if isinstance(value, str))])

    @cached_property
    def sites(self) -> list[Site]:
        if not re.search(r"[aA]ssert|raises|warns|fail\(", self.text):
            return []
        return [
            self.site_of(node)
            for node in ast.walk(self.tree)
            if isinstance(node, Located)
            and syntax.is_assertion(node)
            and not syntax.is_idle(node, self._parents[node])
            and not any(map(syntax.is_assertion, self.ancestors(node)))
        ]

    @cached_property
    def asserting(self) -> set[Function | ast.Lambda]:
        """The functions in whose own body an assertion stands."""
        found = set[Function | ast.Lambda]()
        for site in self.sites:
            around = [n for n in self.ancestors(site.node) if isinstance(n, Function | ast.Lambda)]
            found.update(around[:1])
        return found

    @cached_property
    def crowded_lines(self) -> set[int]:
        """Those on which an assertion follows other code, and so may not run when the line does."""
        lines = self.text.split("\n")
        starts = ((site.node.lineno, site.node.col_offset) for site in self.sites)
        return {line for line, column in starts if lines[line - 1].encode()[:column].strip()}

    def function_of(self, code: CodeType) -> Function | None:
        return self._functions.get((code.co_name, code.co_firstlineno))

    def sites_by_offset(self, code: CodeType) -> dict[int, Site | None]:
        """The assertion that each instruction belongs to. One that says nothing is left out."""
        if code not in self._offsets:
            found = self._offsets[code] = {}
            for step in dis.get_instructions(code):
                if step.positions is None or step.positions.lineno is None:
                    continue
                site = self._site_at(code, step.positions)
                is_none = step.opname == "LOAD_CONST" and step.argval is None
                if site is None or not (is_none or step.opname.startswith(_STRAY_OPCODES)):
                    found[step.offset] = site
        return self._offsets[code]

    def assertion_at(self, code: CodeType, offset: int) -> Site | None:
        """The assertion that failed if this instruction raised. `pytest.raises` does so on exit."""
        at, node = _position(code, offset), self.node_at(code, offset)
        opened = [item.context_expr for item in node.items] if isinstance(node, ast.With) else []
        return self._site_at(code, at) or next((s for s in self.sites if s.node in opened), None)

    def node_at(self, code: CodeType, offset: int) -> Located | None:
        """The call that an instruction makes, or else the statement that it is part of."""
        at = _position(code, offset)
        around = [node for node in self._by_line.get(at.lineno or 0, ()) if _covers(node, at)]
        ends = (at.end_lineno, at.end_col_offset)
        calls = (node for node in around if isinstance(node, ast.Call))
        made = [call for call in calls if (call.end_lineno, call.end_col_offset) == ends]
        statements = [node for node in around if isinstance(node, ast.stmt)]
        return made[-1] if made else statements[-1] if statements else None

    def site_of(self, node: Located) -> Site:
        """Any statement or call, named as an assertion is."""
        deciding = syntax.without_message(node)
        constants = "" if hasattr(deciding, "body") else self._constants.within(deciding)
        is_conditional = any(isinstance(around, _BRANCHES) for around in self.ancestors(node))
        return Site(node, syntax.name_of(node), constants, is_conditional)

    def checks_after(self, node: ast.AST) -> Iterator[str]:
        """What may be checks, and does not run if `node` raises. A subtest's end is the end."""
        for parent in self.ancestors(node):
            for name, block in ast.iter_fields(parent):
                if isinstance(node, ast.stmt) and isinstance(block, list) and node in block:
                    later = block[block.index(node) + 1 :]
                    later += parent.orelse if isinstance(parent, ast.Try) and name == "body" else []
                    yield from map(syntax.name_of, filter(syntax.may_check, later))
            if isinstance(parent, Function) or syntax.opens_subtest(parent):
                return
            node = parent

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    def _site_at(self, code: CodeType, at: dis.Positions) -> Site | None:
        """A generator or lambda within an assertion has a frame of its own, and asserts nothing."""
        for site in self._sites_by_line.get(at.lineno or 0, ()):
            if _covers(site.node, at):
                inner = (node for node in ast.walk(site.node) if isinstance(node, _HAVE_FRAMES))
                is_inner = code.co_name.startswith("<") and any(_covers(n, at) for n in inner)
                return None if is_inner else site
        return None

    @cached_property
    def _constants(self) -> Constants:
        return Constants(self._parents)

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


@lru_cache(maxsize=512)
def _read(file: str, *_version: int) -> Source:
    with tokenize.open(file) as opened:
        return Source(opened.read())


def _position(code: CodeType, offset: int) -> dis.Positions:
    return dis.Positions(*list(code.co_positions())[offset // 2])


def _lines_of(node: Located) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _covers(node: Located, at: dis.Positions) -> bool:
    if at.col_offset is None or at.end_col_offset is None:  # -X no_debug_ranges
        return True
    start, end = (at.lineno or 0, at.col_offset), (at.end_lineno or 0, at.end_col_offset)
    own_end = (node.end_lineno or 0, node.end_col_offset or 0)
    return (node.lineno, node.col_offset) <= start and end <= own_end
