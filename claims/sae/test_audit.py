"""The post's counts against each other. No model is needed."""

import pytest

from pytest_claims.analysis.rounding import Rounded
from pytest_claims.fixtures.audit import Audit
from pytest_claims.fixtures.sae import published


@pytest.mark.claim(
    "sae.audit.counts",
    source="§III, with the sizes of the topics in the author's notebook",
    audit=True,
    grade="erratum",
)
def test_counts(paper_audit: Audit) -> None:
    """There are 241 sets of 688 texts, 264 math prompts and 96 other tasks."""
    paper_audit.equals("sets", sum(n for n, _ in published.PAIRS), 241)
    for name, parts, total in [
        ("texts", published.PAIRS, 688),
        ("math prompts", published.MATH_TASKS, 264),
        ("other tasks", published.OTHER_TASKS, 96),
    ]:
        paper_audit.equals(name, sum(n * n_forms for n, n_forms in parts), total)


@pytest.mark.claim("sae.audit.size", source="§III, H2", audit=True, grade="erratum")
def test_size(paper_audit: Audit) -> None:
    """With 9 billion parameters against 124 million, Gemma is about 70× the size of GPT-2."""
    ratio = Rounded.of("9e9") / Rounded.of("124e6")
    paper_audit.equals("Gemma's 9 billion over GPT-2's 124 million", ratio, "7e1", "×")
