import gzip
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_claims import EvidenceError
from pytest_claims.fixtures import tables
from pytest_claims.fixtures.checkpoints import BERT
from pytest_claims.fixtures.neurons import study
from pytest_claims.fixtures.neurons.corpus import Generator, read_corpus
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from tests.planted import corpus_rows

TEXTS = ["null", "NA", 'He said "a, b; c"\nand left', "é" * 200_000, "007", "=1+1"]
ROWS = pd.DataFrame(
    {"generation": TEXTS, "model": ["human", "gpt4"] * 3, "source_id": [1, 1, 2, 2, 3, 3]}
)
CSV = ROWS.to_csv(index=False)


def corpus_from(tmp_path, content, name="c.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus(tmp_path / name)


SAVED_AS = {
    "bom.csv": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "semicolons.csv": ROWS.to_csv(index=False, sep=";"),
    "tabs.TSV": ROWS.to_csv(index=False, sep="\t"),
    "title.csv": "My texts,,\n\n" + CSV + ",,\n\n",
    "case.csv": CSV.replace("generation,model,source_id", " Generation , MODEL,Source ID").replace(
        "human", " Human"
    ),
    "generator.csv": CSV.replace("generation,model", "text,generator"),
    "label.jsonl": ROWS.set_axis(["Text", "label", "source_id"], axis=1).to_json(
        orient="records", lines=True
    ),
    "labels.csv": CSV.replace("human", "Human.", 1).replace("gpt4", "\uff47pt4", 1),
    "decomposed.csv": CSV.replace("é", "e\u0301"),
    "extra.csv": ROWS.assign(note="x").to_csv(),
    "reversed.csv": ROWS[::-1].to_csv(index=False),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": ROWS.to_json(orient="records", lines=True),
    "columns.parquet": ROWS.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_files_as_people_save_them(tmp_path, name):
    texts = corpus_from(tmp_path, SAVED_AS[name], name).texts
    assert sorted(texts["text"]) == sorted(TEXTS)
    pd.testing.assert_frame_equal(texts, corpus_from(tmp_path, CSV).texts)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("body,model\na,human", "no column 'generation' or 'text'.*has 'body', 'model'"),
        ("", "no column"),
        ("generation,model\n", "no data rows"),
        ("generation,model,Model\na,b,c", "two columns are named 'model'"),
        ("generation,model\na,human\nb,human", "no machine text: all 2"),
        ("generation,model\na,person\nb,gpt4", "no human text.*'gpt4', 'person'"),
        ("generation,model,domain\na,human,news\nb,gpt4,poetry", r"'poetry' \(1 machine texts\)"),
        ("generation,model,attack\na,human,none\nb,gpt4,synonym", "left out as attacked: 1"),
        ("generation,model\na,human\nb,", "'model' is blank.*data row 2"),
        ("generation,model\na,human\nb, and c,gpt4", "line 3: 3 fields"),
        ('generation,model\na,human\n"b,gpt4\nc,gpt4', "line 4: unexpected end"),
        ("generation,model\né,human".encode("latin-1"), "not UTF-8"),
        ("generation,model,tuned\na,human,\nb,m,maybe", "true or false"),
        ("generation,model,family\na,human,\nb,m,x\nc,m,y", "more than one value of 'family'"),
    ],
)
def test_a_faulty_corpus_names_its_fault(tmp_path, content, message):
    with pytest.raises(EvidenceError, match=message):
        corpus_from(tmp_path, content)


def test_what_is_left_out_is_counted(tmp_path):
    rows = "a b,human,\nA  B,human,none\n ,gpt4,\nc,gpt4,\nd,gpt4,\nD,human,\ne,gpt4,homoglyph"
    corpus = corpus_from(tmp_path, f"generation,model,attack\n{rows}")
    assert corpus.left_out == {"attacked": 1, "blank": 1, "under two labels": 2, "duplicate": 1}
    assert corpus.texts["source"].tolist() == [0, 1]


def test_generators_are_known_or_declared(tmp_path):
    rows = "a,human,,\nb,mpt-chat,,\nc,mine,Own,FALSE\nd,other,,"
    assert corpus_from(tmp_path, f"generation,model,family,tuned\n{rows}").generators == {
        "mine": Generator("own", False),
        "mpt-chat": Generator("mpt", True),
        "other": Generator(None, None),
    }


def test_pairs_are_arranged_by_set_and_form(tmp_path):
    table = pd.read_csv(BUNDLED_PAIRS)
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "p.csv")
    pairs = read_pairs(tmp_path / "p.csv")
    first = table.query("pair_id == 'python-01'").sort_values("form")["text"]
    assert [pairs.texts[i] for i in pairs.topics["python"][0]] == list(first)
    assert pairs.texts == read_pairs(BUNDLED_PAIRS).texts


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("t,a,1,x\nt,b,1,y", "one topic only"),
        ("t,a,1,x\nt,a,1,y", "two texts in the form 'a'"),
        ("t,a,1,x\nt,b,1,y\nt,a,2,z", "set '2' of 't' has no text in the form 'b'"),
        ("t,a,1,", "'text' is blank"),
    ],
)
def test_faulty_pairs_name_their_fault(tmp_path, rows, message):
    (tmp_path / "p.csv").write_text(f"topic,form,pair_id,text\n{rows}")
    with pytest.raises(EvidenceError, match=message):
        read_pairs(tmp_path / "p.csv")


ANY_TEXT = st.text(st.sampled_from("ab ,;\t|\"'\n=é<"), min_size=1, max_size=12).filter(str.strip)


@given(
    st.lists(ANY_TEXT, min_size=2, max_size=12, unique_by=tables.canonical),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 5),
)
def test_any_texts_come_back_at_any_chunk_size(texts, delimiter, ending, chunk):
    rows = pd.DataFrame({"generation": texts, "model": ["human"] + ["m"] * (len(texts) - 1)})
    content = rows.to_csv(index=False, sep=delimiter).replace("\n", ending)
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "_ROWS_PER_CHUNK", chunk)
        assert sorted(corpus_from(Path(folder), content).texts["text"]) == sorted(
            map(str.strip, texts)
        )


def test_a_large_file_gives_the_same_samples_from_fewer_texts(tmp_path, monkeypatch, cache):
    rows = corpus_rows(110, 400)
    rows["source_id"] %= 110
    spoilt = [rows[:2].assign(attack="synonym"), rows[:3], rows[-1:].assign(generation=" ")]
    content = pd.concat([rows, *spoilt]).to_csv()
    whole = corpus_from(tmp_path, content)
    monkeypatch.setattr("pytest_claims.fixtures.neurons.corpus.MOST_BYTES_HELD", 1000)
    monkeypatch.setattr(tables, "_ROWS_PER_CHUNK", 100)
    thinned = corpus_from(tmp_path, content)
    assert thinned.left_out == whole.left_out | {"beyond what is sampled": 3 * 290}
    for generators in (["a-chat"], ["a-base", "a-chat"]):
        first, second = (
            Experiments(c, None, cache).against_humans(*generators) for c in (whole, thinned)
        )
        assert list(first["text"]) == list(second["text"])


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("formats.MOST_BYTES", 100, "limit of 100 bytes"),
        ("formats.MOST_ROWS", 5, "limit of 5 rows"),
        ("formats.LONGEST_TEXT", 1000, "limit of 1,000 characters in a text"),
        ("neurons.corpus_file.MOST_GENERATORS", 0, "limit of 0 generators"),
    ],
)
@pytest.mark.parametrize("name", ["packed.csv.gz", "lines.jsonl", "columns.parquet"])
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value, message, name):
    monkeypatch.setattr(f"pytest_claims.fixtures.{limit}", value)
    with pytest.raises(EvidenceError, match=message):
        corpus_from(tmp_path, SAVED_AS[name], name)


def test_the_report_says_when_length_tells_the_classes_apart(tmp_path):
    rows = corpus_rows(150)
    rows["generation"] = [
        f"{i:04}{' and more' * (m == 'a-chat' or i % 2)}" for i, m in enumerate(rows["model"])
    ]
    limits = study.declare(
        corpus_from(tmp_path, rows.to_csv()), BERT, None, bundled=False
    ).evidence.limits
    assert "Length alone separates the classes for a-chat (AUC 0.75), and" in limits


def test_a_set_that_repeats_another_is_left_out_and_counted(tmp_path):
    rows = "t,a,1,x y\nt,b,1,z\nt,a,2,X  Y\nt,b,2,w\nu,a,1,x y"
    (tmp_path / "p.csv").write_text(f"topic,form,pair_id,text\n{rows}")
    pairs = read_pairs(tmp_path / "p.csv")
    assert (pairs.texts, pairs.n_repeats) == (["x y", "z", "x y"], 2)
