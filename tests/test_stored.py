"""Files that earlier releases wrote. Add a folder for each new format, and never change one."""

import shutil
from pathlib import Path

import pytest

from pytest_claims.record import read_report
from pytest_claims.rendering import diff, page


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.glob("stored/*")), ids=lambda p: p.name
)
def test_a_stored_cache_report_and_baseline_open_whole(project, stored):
    shutil.copytree(stored, project.path, dirs_exist_ok=True)
    old = read_report(project.path / "report")
    assert "50% [40%, 60%]" in page.render(old)

    options = ("--claims-cache=cache", "--claims-baseline=baseline")
    assert project.cli("run", "claims.py", *options).ret == 0
    stages = project.report["run"]["stages"]
    # Before 0.6.0 a result did not record what its call had read, so it is computed again.
    release = tuple(map(int, old.run.provenance["pytest-claims"].split(".")))
    assert {name: (s["computed"], s["cached"]) for name, s in stages.items()} == {
        "BERT activations": (0, 2),
        "rows": (0, 1) if release >= (0, 6) else (1, 0),
    }
    new = read_report(project.path / "reports/latest")
    assert "Nothing moved" in diff.render(old, new)
    assert [claim.verdict for claim in old.claims] == [claim.verdict for claim in new.claims]
    assert [claim.tables for claim in old.claims] == [claim.tables for claim in new.claims]
