import gzip

import pandas as pd
import pytest

from pytest_claims import EvidenceError
from pytest_claims.fixtures.neurons.corpus import Generator, read_corpus
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs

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
        ("text,model\na,human", "no column 'generation'.*has 'text', 'model'"),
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
