"""The post's pairs, from a notebook of the author's shape."""

import hashlib
import json

import pytest

from pytest_claims import EvidenceError
from pytest_claims.fixtures.sae import notebook
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from tests.stand_in import serving


def write_notebook(path, extra="", n_sets=None):
    """The bundled pairs as literal lists, among cells that must not run."""
    pairs, lines = read_pairs(BUNDLED_PAIRS), ["raise SystemExit('the cell was run')\n"]
    for variable, topic in notebook.TOPICS.items():
        sets = [
            {"description": "a note", "expected": 4}
            | {form: pairs.texts[i] for form, i in zip(pairs.forms[topic], rows, strict=True)}
            for rows in pairs.topics[topic][:n_sets]
        ]
        lines.append(f"{variable} = {sets!r}\n")
    cells = [("code", ["!pip install x\n"]), ("markdown", lines[1:2]), ("code", [*lines, extra])]
    path.write_text(json.dumps({"cells": [{"cell_type": k, "source": s} for k, s in cells]}))
    return path


def test_the_pairs_are_parsed_and_nothing_is_run(tmp_path):
    ours, bundled = read_pairs(write_notebook(tmp_path / "a.ipynb")), read_pairs(BUNDLED_PAIRS)
    assert (ours.texts, ours.forms) == (bundled.texts, bundled.forms)


@pytest.mark.parametrize("extra", ["python_pairs = [make()]", "python_pairs = [1]", "(("])
def test_what_is_no_literal_list_of_sets_is_refused(tmp_path, extra):
    with pytest.raises(EvidenceError, match=r"a\.ipynb is not a notebook of matched pairs"):
        read_pairs(write_notebook(tmp_path / "a.ipynb", extra))


def test_the_download_must_be_the_pinned_file(cache, monkeypatch):
    with serving(b"{}") as server:
        monkeypatch.setattr(notebook, "URL", server.url)
        with pytest.raises(EvidenceError, match="not the pinned notebook"):
            notebook.fetch(cache)
        server.content = b"[]"
        monkeypatch.setattr(notebook, "SHA256", hashlib.sha256(b"[]").hexdigest())
        notebook.fetch(cache)
    assert notebook.fetch(cache).read_bytes() == b"[]"
