"""The named numbers in an assertion, since a threshold may be loosened where it is defined."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Module)
_DEEPEST = 8
_MOST = 50  # numbers in a dict or list of thresholds


class Constants:
    """The names that one file sets once, to a number or to arithmetic on such numbers."""

    def __init__(self, parents: Mapping[ast.AST, ast.AST]) -> None:
        self._parents = parents
        self._classes = {node for node in parents if isinstance(node, ast.ClassDef)}
        # What each name of each scope is given, as a value or a default. None is unknown.
        self._bound = defaultdict[tuple[ast.AST, str], list[ast.expr | None]](list)
        for node in parents:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bound[self._scopes(node)[0], node.id].append(self._assigned(node))
            elif isinstance(node, ast.arg):
                self._bound[self._scopes(node)[0], node.arg].append(self._default(node))

    def within(self, node: ast.AST) -> str:
        """Such as "FLOOR = 0.9". A name that is compared with literals alone is a measurement."""
        found = {f"{ast.unparse(name)} = {value}" for name, value in self._named(node)}
        return ", ".join(sorted(found))

    def _named(self, node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and (
            value := self._number(node)
        ):
            if not self._faces_literals(node):
                yield node, value
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._named(child)

    def _faces_literals(self, node: ast.expr) -> bool:
        if not isinstance(compare := self._parents.get(node), ast.Compare):
            return False
        others = (side for side in (compare.left, *compare.comparators) if side is not node)
        return all(isinstance(getattr(side, "operand", side), ast.Constant) for side in others)

    def _number(self, node: ast.expr | None, depth: int = 0) -> str:
        """The expression with each name replaced by its number. It is empty if one is unknown."""
        node = self._resolved(node, depth)
        if isinstance(node, ast.Constant):
            return repr(node.value) if type(node.value) in (int, float) else ""
        if isinstance(node, ast.Subscript):  # by a variable, such as a threshold for each model
            whole = self._resolved(node.value, depth + 1)
            items = getattr(whole, "values", None) or getattr(whole, "elts", [])
            found = [self._number(item, depth + 1) for item in items]
            return f"one of {', '.join(found)}" if 0 < len(found) <= _MOST and all(found) else ""
        if not isinstance(node, ast.BinOp | ast.UnaryOp) or depth > _DEEPEST:
            return ""
        operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
        numbers = [ast.Name(self._number(operand, depth + 1)) for operand in operands]
        if not all(number.id for number in numbers):
            return ""
        if isinstance(node, ast.BinOp):
            return ast.unparse(ast.BinOp(numbers[0], node.op, numbers[1]))
        return ast.unparse(ast.UnaryOp(node.op, numbers[0]))

    def _resolved(self, node: ast.expr | None, depth: int) -> ast.expr | None:
        """What a name, a class's attribute or an item of a literal dict or list stands for."""
        if depth > _DEEPEST:
            return None
        if isinstance(node, ast.Name):
            scopes = (s for s in self._scopes(node) if not isinstance(s, ast.ClassDef))
            return self._resolved(self._only(node.id, list(scopes)), depth + 1)
        if isinstance(node, ast.Attribute) and isinstance(owner := node.value, ast.Name):
            is_own = owner.id in ("self", "cls")
            named = (c for c in self._classes if c.name == owner.id)
            classes = [s for s in (self._scopes(node) if is_own else named) if s in self._classes]
            return self._resolved(self._only(node.attr, classes), depth + 1)
        if isinstance(node, ast.Subscript) and isinstance(key := node.slice, ast.Constant):
            whole, items = self._resolved(node.value, depth + 1), dict[object, ast.expr]()
            if isinstance(whole, ast.Dict):
                pairs = zip(whole.keys, whole.values, strict=True)
                items = {k.value: v for k, v in pairs if isinstance(k, ast.Constant)}
            elif isinstance(whole, ast.List | ast.Tuple):
                items = dict(enumerate(whole.elts))
            return self._resolved(items.get(key.value), depth + 1)
        return node

    def _only(self, name: str, scopes: Sequence[ast.AST]) -> ast.expr | None:
        values = next(filter(None, (self._bound.get((scope, name)) for scope in scopes)), [])
        return values[0] if len(values) == 1 else None

    def _assigned(self, target: ast.AST) -> ast.expr | None:
        parent = self._parents[target]
        if isinstance(parent, ast.Assign | ast.AnnAssign):
            return parent.value
        if isinstance(parent, ast.Tuple) and isinstance(whole := self._assigned(parent), ast.Tuple):
            return dict[ast.AST, ast.expr](zip(parent.elts, whole.elts, strict=False)).get(target)
        return None

    def _default(self, argument: ast.arg) -> ast.expr | None:
        if not isinstance(signature := self._parents[argument], ast.arguments):
            return None
        last_first = reversed([*signature.posonlyargs, *signature.args])
        defaults = [
            *zip(last_first, reversed(signature.defaults), strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        return dict(defaults).get(argument)

    def _scopes(self, node: ast.AST) -> list[ast.AST]:
        """From the innermost outwards."""
        found: list[ast.AST] = []
        while node in self._parents:
            node = self._parents[node]
            found += [node] if isinstance(node, _SCOPES) else []
        return found
