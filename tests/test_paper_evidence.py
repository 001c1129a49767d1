"""--evidence=paper, on a generated file of RAID's schema and bucket sizes, served on loopback."""

import os

import pytest

from tests import stand_in
from tests.planted import corpus_rows
from tests.stand_in import serving, write_raid
from tests.test_shipped_run import NEURONS

PAPER = (*NEURONS, "--evidence=paper", "--claims-cache=cache")
PLANTED = """
import pytest
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS
from tests.planted import PlantedEncoder

@pytest.fixture(scope="session")
def cls_encoder():
    return PlantedEncoder(dict.fromkeys(RAID_GENERATORS, [1, 2, 3]), width=2)
"""


@pytest.fixture(scope="module")
def raid_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("raid") / "train_none.csv"
    return write_raid(path, planted=stand_in.worked_example())


@pytest.fixture
def planted(project, monkeypatch):
    monkeypatch.setenv("RAID_CACHE_DIR", str(project.path / "raid"))
    project.pytester.makepyfile(planted_plugin=PLANTED)
    project.pytester.syspathinsert()
    return (*PAPER, "-pplanted_plugin")


def test_from_nothing_to_the_authors_figures(project, planted, raid_file):
    wanted = "(test_flip_ratio and gpt2 and not audit) or (test_logo_shared and llama)"
    with serving(raid_file.read_bytes(), cuts=[10**6]) as server:
        args = (*planted, f"--claims-raid-url={server.url}", "-k", wanted)
        result = project.run(*args)
    result.stderr.fnmatch_lines(["*downloads http://127.0.0.1*802 MB*2 hours*"])
    cold = project.report
    evidence = cold["studies"][0]["evidence"]
    assert (cold["run"]["evidence"], evidence["own"]) == ("paper", True)
    assert evidence["label"] == "reproduction on the source's data"

    claims = {claim["id"]: claim for claim in cold["claims"]}
    figures = {c["name"]: c["decides"] for c in claims["neurons.flip-ratio"]["checks"][2:]}
    assert figures == {"flip ratio": True, "flip ratio by the sound protocol": False}
    [table] = claims["neurons.logo-shared-humans"]["tables"]
    assert [row["Protocol"] for row in table["rows"]] == ["authors'"] * 2 + ["sound"] * 2

    result = project.run(*args)  # the server is gone
    assert project.report["claims"] == cold["claims"]
    assert "--evidence=paper:" not in result.stderr.str()


def test_a_copy_without_the_fingerprint_is_only_the_same_design(project, planted, raid_file):
    copy = project.path / "copy.csv"
    copy.write_bytes(raid_file.read_bytes().replace(b"Yukos", b"other"))
    with serving(b"") as server:
        url = f"--claims-raid-url={server.url}"
        project.run(*planted, url, "--corpus=copy.csv", "-k", "test_accuracy and gpt4")
    assert "Only the same design" in project.markdown
    figures = {c["name"]: c["decides"] for c in project.claim["checks"] if c["kind"] == "figure"}
    assert figures == {"accuracy by the authors' protocol": False, "accuracy": True}
    assert not (project.path / "raid").exists()


def test_a_file_that_is_not_all_of_raid_is_refused(project, planted):
    corpus_rows(10).to_csv(project.path / "mine.csv")
    with serving(b"") as server:
        result = project.run(*planted, f"--claims-raid-url={server.url}", "--corpus=mine.csv")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*draws 833 texts of chatgpt in abstracts, and this file has 0*"])


def test_collection_downloads_nothing(project, planted):
    with serving(b"x") as server:
        result = project.run(*planted, f"--claims-raid-url={server.url}", "--collect-only", "-q")
    assert (result.ret, server.sent) == (0, 0)
    result.stdout.fnmatch_lines(["*test_twins[[]cohere-chat[]]"])


@pytest.mark.skipif(
    "CLAIMS_FULL_SIZE" not in os.environ, reason="set CLAIMS_FULL_SIZE=1: 10 minutes"
)
def test_the_whole_path_at_full_size(project, monkeypatch):
    sources = stand_in.N_SOURCES | stand_in.N_UNUSED_SOURCES
    path = write_raid(project.path / "served.csv", sources, 310, stand_in.worked_example())
    encoder = stand_in.save_tiny_encoder(project.path / "tiny")
    monkeypatch.setenv("RAID_CACHE_DIR", str(project.path / "raid"))
    with serving(path.read_bytes()) as server:
        url = f"--claims-raid-url={server.url}"
        others = "not second_encoder"
        project.pytester.runpytest_subprocess(
            *PAPER, url, f"--claims-encoder={encoder}", "--thorough", "-k", others
        )
    verdicts = {(claim["id"], claim["verdict"]) for claim in project.report["claims"]}
    assert not [name for name, verdict in verdicts if verdict == "error"]
    skipped = {name for name, verdict in verdicts if verdict == "not-run"}
    assert skipped == {
        f"neurons.{n}"
        for n in ("ablation", "attacks", "domains", "released-neurons", "worked-example")
    }
    assert "The authors' sample" in project.markdown
    assert str(project.path) not in project.markdown
