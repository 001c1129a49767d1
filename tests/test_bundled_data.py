import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from transformers import AutoTokenizer

from pytest_claims.fixtures.checkpoints import BERT
from pytest_claims.fixtures.neurons.corpus import BUNDLED_CORPUS, read_corpus
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from pytest_claims.fixtures.tables import DATA, canonical


@pytest.fixture(scope="module")
def rows():
    table = pd.read_parquet(BUNDLED_CORPUS)
    tokenizer = AutoTokenizer.from_pretrained(BERT.repository, revision=BERT.revision)
    tokens = tokenizer(list(table.generation), add_special_tokens=False).input_ids
    text = table.generation.str
    return table.assign(
        tokens=list(map(len, tokens)), words=text.count(" ") + 1, characters=text.len()
    )


def test_the_corpus_has_its_design(rows):
    corpus = read_corpus(BUNDLED_CORPUS)
    assert BUNDLED_CORPUS.stat().st_size < 5e6
    assert not corpus.left_out
    assert (len(corpus.generators), len(corpus.families), len(corpus.domains)) == (6, 3, 5)
    assert pd.crosstab(rows.source_id, rows.model).eq(1).sum().tolist() == [1000] * 7
    assert rows.query("model == 'human'").tokens.between(80, 100).all()


@pytest.mark.parametrize("measure", ["tokens", "words", "characters"])
def test_length_gives_nothing_away(rows, measure):
    for generator in set(rows.model) - {"human"}:
        both = rows[rows.model.isin(["human", generator])]
        assert 0.45 < roc_auc_score(both.model == "human", both[measure]) < 0.55


def test_typography_and_prompts_give_nothing_away(rows):
    assert rows.generation.str.fullmatch(r"[!-~]+( [!-~]+)*").all()
    assert not rows.generation.str.contains(r"[*#_`]|--| [,;]|[a-z][.?!]\"?[A-Z][a-z]").any()
    assert not any(
        text.startswith(prompt) for prompt, text in zip(rows.prompt, rows.generation, strict=True)
    )


def test_the_pairs_have_the_posts_design():
    pairs = read_pairs(BUNDLED_PAIRS)
    n_sets, n_groups = map(sum, zip(*(topic.shape for topic in pairs.topics.values()), strict=True))
    assert (len(pairs.topics), n_groups, n_sets, len(set(pairs.texts))) == (7, 20, 241, 688)
    assert not any(text.endswith((".", "?", "!")) for text in pairs.texts)


def test_the_saes_are_trained_on_none_of_the_pairs():
    everything = "\n".join(map(canonical, pd.read_parquet(DATA / "sae_training.parquet")["text"]))
    assert [text for text in read_pairs(BUNDLED_PAIRS).texts if canonical(text) in everything] == []
