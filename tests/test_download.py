"""Against a server on loopback."""

import random

import pytest

from pytest_claims import EvidenceError
from pytest_claims.fixtures.download import fetch, is_whole
from tests.stand_in import serving

CONTENT = random.Random(0).randbytes(1_000_000)
OVERLAP = 2**16


@pytest.fixture
def target(tmp_path):
    (tmp_path / "raid").mkdir()
    return tmp_path / "raid/train_none.csv"


def test_a_whole_file_is_fetched_once_and_then_needs_no_server(target, cache):
    with serving(CONTENT) as server:
        fetch(server.url, target, cache)
    fetch(server.url, target, cache)
    assert (target.read_bytes(), server.sent) == (CONTENT, len(CONTENT))
    assert list(target.parent.iterdir()) == [target]
    target.write_bytes(CONTENT[:-1])
    assert not is_whole(server.url, target, cache)


def test_dropped_connections_resume_within_a_run_and_between_runs(target, cache):
    with serving(CONTENT, cuts=[300_000, 200_000, 0]) as server:
        with pytest.raises(EvidenceError, match="next run goes on"):
            fetch(server.url, target, cache)
        assert not target.exists()
        fetch(server.url, target, cache)
    assert (target.read_bytes(), server.sent) == (CONTENT, len(CONTENT) + OVERLAP)


@pytest.mark.parametrize("had", [0, 10, 700_000, len(CONTENT)])
def test_what_raids_client_left_is_reused(target, cache, had):
    target.write_bytes(CONTENT[:had])
    with serving(CONTENT) as server:
        fetch(server.url, target, cache)
    assert target.read_bytes() == CONTENT
    assert server.sent <= len(CONTENT) - had + 2 * OVERLAP


def test_a_server_without_ranges_starts_again(target, cache):
    target.write_bytes(CONTENT[:500_000])
    with serving(CONTENT, ranges=False) as server:
        fetch(server.url, target, cache)
    assert target.read_bytes() == CONTENT


@pytest.mark.parametrize(
    "other", [b"someone's own file", CONTENT[::-1], CONTENT + b"more"], ids=len
)
def test_another_file_of_that_name_is_refused_and_kept(target, cache, other):
    target.write_bytes(other)
    with serving(CONTENT) as server, pytest.raises(EvidenceError, match="Move it away"):
        fetch(server.url, target, cache)
    assert target.read_bytes() == other


def test_a_draft_of_an_older_version_is_not_continued(target, cache):
    target.with_name("train_none.csv.part").write_bytes(CONTENT[::-1][:500_000])
    with serving(CONTENT) as server:
        fetch(server.url, target, cache)
    assert target.read_bytes() == CONTENT


def test_a_missing_file_is_named(target, cache):
    with serving(CONTENT) as server, pytest.raises(EvidenceError, match=r"other\.csv.*404"):
        fetch(server.url.replace("train_none", "other"), target, cache)
    assert not target.exists()
