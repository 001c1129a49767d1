"""What a test's marker, docstring and parameters say about its claim."""

import ast
import inspect

import pytest

from pytest_claims.record import Claim

_USAGE = '@pytest.mark.claim("study.name", source="...", audit=False)'


def declared_claim(item: pytest.Function, marker: pytest.Mark) -> Claim:
    """The claim before it has run. A faulty declaration is an error that names its line."""
    claim_id = marker.args[0] if marker.args else None
    claim = Claim(
        id=claim_id if claim_id and isinstance(claim_id, str) else item.originalname,
        subject=_subject(item),
        statement=" ".join((inspect.getdoc(item.function) or "").split("\n\n")[0].split()),
        source=str(marker.kwargs.get("source", "")),
        file=item.nodeid.partition("::")[0],
        headline=item.get_closest_marker("headline") is not None,
        audit=bool(marker.kwargs.get("audit", False)),
        verdict="not-run",
    )
    if marker.args != (claim.id,):
        return faulty(claim, item, f"the marker takes one id: {_USAGE}")
    if unknown := sorted(marker.kwargs.keys() - {"source", "audit"}):
        return faulty(claim, item, f"the marker has no argument {unknown[0]!r}: {_USAGE}")
    if not claim.statement:
        return faulty(claim, item, "a claim needs a docstring, which is its statement")
    return claim


def faulty(claim: Claim, item: pytest.Function, problem: str) -> Claim:
    claim.verdict = "error"
    claim.reason = f"{item.path.name}:{(item.location[1] or 0) + 1}: {problem}"
    return claim


def has_assertion(item: pytest.Function) -> bool:
    """Whether the test's own body asserts. Assertions that hold leave no trace at run time."""
    try:
        source = inspect.getsource(item.function)
    except OSError:  # the test was generated
        return False
    # A method's source is indented, and dedenting fails if a string in it is not.
    for node in ast.walk(ast.parse(f"if True:\n{source}" if source[0].isspace() else source)):
        called = ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""
        if isinstance(node, ast.Assert) or called.startswith("assert") or called == "raises":
            return True
    return False


def _subject(item: pytest.Function) -> str | None:
    if not hasattr(item, "callspec"):
        return None
    values = item.callspec.params.values()
    # pytest's own ids escape whatever is not ASCII.
    if all(isinstance(value, str) for value in values):
        return ", ".join(map(str, values))
    return item.callspec.id
