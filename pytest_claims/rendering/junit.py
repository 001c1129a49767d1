"""Verdicts and measured values in pytest's JUnit XML.

The xunit2 schema, which is pytest's default, allows properties on the suite only. So they stand
there, after the claim's name, and on each test case only with `junit_family=legacy` or `xunit1`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from pytest_claims.formatting import printable
from pytest_claims.record import Claim, Report
from pytest_claims.rendering.summary import name_of


def allows_case_properties(config: pytest.Config) -> bool:
    return bool(config.getoption("xmlpath", None)) and config.getini("junit_family") != "xunit2"


def properties(claim: Claim) -> Iterator[tuple[str, object]]:
    yield "claim", claim.id
    if claim.subject:
        yield "subject", claim.subject
    yield "kind", claim.kind
    yield "verdict", claim.verdict
    if claim.scope:
        yield "scope", printable(claim.scope)
    for check in claim.checks:
        for field in ("value", "low", "high", "p", "expected", "outcome"):
            if (value := getattr(check, field)) not in (None, ""):
                yield f"{printable(check.name)}: {field}", value
        if check.kind != "assertion" and not check.has_interval:
            yield f"{printable(check.name)}: interval", "none"


def add_to_suite(config: pytest.Config, report: Report, problems: Sequence[str]) -> None:
    """Add the claims' properties, and a failed test case for what is wrong with the run itself."""
    plugins: set[Any] = config.pluginmanager.get_plugins()
    for writer in (plugin for plugin in plugins if type(plugin).__name__ == "LogXML"):
        for claim in () if allows_case_properties(config) else report.claims:
            for name, value in properties(claim):
                writer.add_global_property(f"{printable(name_of(claim.key))}: {name}", value)
        if problems:
            place, said = ("claims", None, "the run"), "\n".join(problems)
            failure = pytest.TestReport("claims::the run", place, {}, "failed", said, "call")
            writer.pytest_runtest_logreport(failure)
