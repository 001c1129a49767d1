"""How GPT-2 finds the indirect object: "As Amy and Tom entered, Tom handed a key to" -> Amy.

The sentences and tolerances are ours, around the paper's numbers. Intervals are over templates.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pytest

from pytest_claims import Expect, Null
from pytest_claims.analysis.intervals import Estimate, clustered_mean, least
from pytest_claims.fixtures import activations
from pytest_claims.fixtures import interventions as iv

claim = pytest.mark.claim
GPT2 = "openai-community/gpt2"
HEADS = [f"{layer}.{head}" for layer, head in product(range(12), range(12))]
MOVERS, NEGATIVE = ["9.6", "9.9", "10.0"], ["10.7", "11.10"]
INHIBITORS = ["7.3", "7.9", "8.6", "8.10"]
BACKUPS = ["9.0", "9.7", "10.1", "10.2", "10.6", "10.10", "11.2", "11.9"]
KEPT_AT = {
    "END": MOVERS + NEGATIVE + INHIBITORS + BACKUPS,
    "S2": ["0.1", "0.10", "3.0", "5.5", "5.8", "5.9", "6.9"],
    "S1+1": ["2.2", "4.11"],
}
END, S2, AFTER_S1 = (iv.Heads(heads, at=at) for at, heads in KEPT_AT.items())
CIRCUIT = END | S2 | AFTER_S1
NO_ANSWERS = "it measures attention, and has no answers to shuffle"
A_SHARE = "swapping the answers changes the sign of both sides of a share"


class Task:
    """The prompts with their named positions, and the logit difference under any edit."""

    def __init__(self, table: pd.DataFrame, signs: Any) -> None:
        self.table, self.signs, io, s = table, signs, table["io"], table["s"]
        names = {"IO": iv.Word(io), "S1": iv.Word(s, 0), "S2": iv.Word(s, 1), "END": -1}
        self.prompts = iv.Prompts(table["prompt"], names | {"S1+1": iv.Word(s, 0, offset=1)})
        self.metric = iv.LogitDifference(" " + io, " " + s)

    def run(
        self, edit: Any = None, *, model: Any = GPT2, prompts: Any = None, **options: Any
    ) -> Any:
        prompts = self.prompts if prompts is None else prompts
        return (iv.intervene(model, prompts, edit, self.metric, **options).T * self.signs).T

    def effect_of_each_head(self, path: Any) -> Any:
        """How much the logit difference falls when this path takes a head's corrupted output."""
        edit = iv.Patch(iv.Heads().each("head"), self.table["corrupted"])
        return self.run()[:, None] - self.run(edit, path=path)

    def attention(self, heads: list[str], key: str) -> Any:
        """The heads' mean attention from the last token to a named one."""
        return iv.intervene(GPT2, self.prompts, None, iv.Attention(heads, "END", key)).mean(axis=1)

    def without(self, place: Any) -> Any:
        return self.run(
            iv.Ablate(place, "mean", self.table["corrupted"], within=self.table["template"])
        )

    def mean(self, values: Any) -> Estimate:
        return clustered_mean(values, self.table["template"])

    def share(self, part: Any) -> Estimate:
        """A mean as a share of the mean logit difference, with the delta method's interval."""
        whole = self.run()
        ratio = part.mean() / whole.mean()
        return self.mean(ratio + (part - ratio * whole) / whole.mean())


@pytest.fixture
def task(table: pd.DataFrame, null: Null) -> Task:
    """Under --claims-falsify, the two answers change places in a random half of the prompts."""
    return Task(table, null.rng().choice([-1, 1], len(table)) if null.kind else 1)


def lead(scores: Any, heads: list[str], mean: Callable[[Any], Estimate]) -> Estimate:
    """The least lead of any of these heads over any other head."""
    own = [HEADS.index(head) for head in heads]
    return least(
        [mean(scores[:, i] - scores[:, j]) for i in own for j in range(144) if j not in own]
    )


def draw(expect: Expect, title: str, scores: Any) -> list[str]:
    """Add a map of the heads' mean scores, and give the heads from the highest down."""
    means = pd.Series(scores.mean(axis=0), HEADS)
    expect.table(
        title, [{"Layer": i // 12, "Head": i % 12, "Mean": x} for i, x in enumerate(means)]
    )
    expect.plot(title, "heatmap", title, x="Head", y="Mean", by="Layer")
    expect.allow_drift(title, abs=1e-3)
    return list(means.sort_values(ascending=False).index)


@pytest.mark.headline
@claim("ioi.logit-difference", source="§2")
def test_logit_difference(task: Task, expect: Expect) -> None:
    """GPT-2 puts the indirect object 3.56 logits ahead of the subject on average, has it ahead in
    99.3% of prompts, and gives it a mean probability of 49%."""
    difference, io = task.run(), iv.LogProbability(" " + task.table["io"])
    probability = np.exp(iv.intervene(GPT2, task.prompts, None, io))
    expect.effect("the indirect object is ahead", task.mean(difference), above=0)
    expect.figure("mean logit difference", task.mean(difference), printed=3.56, rel=0.1)
    expect.figure("share ahead", task.mean(difference > 0), printed=0.993, abs=0.01, unit="%")
    expect.figure("mean probability", task.mean(probability), printed=0.49, abs=0.05, unit="%")


@pytest.mark.headline
@claim("ioi.name-movers", source="§3.1")
def test_name_movers(task: Task, expect: Expect) -> None:
    """Heads 9.6, 9.9 and 10.0 have the largest direct effects for the answer."""
    effects = task.effect_of_each_head("direct")
    expect.effect("each leads every other head", lead(effects, MOVERS, task.mean), above=0)
    expect.record(heads=draw(expect, "Direct effect on the logit difference", effects)[:3])


@claim("ioi.negative-name-movers", source="§3.1")
def test_negative_name_movers(task: Task, expect: Expect) -> None:
    """Heads 10.7 and 11.10 have the largest direct effects against the answer."""
    effects = -task.effect_of_each_head("direct")
    expect.effect("each leads every other head", lead(effects, NEGATIVE, task.mean), above=0)


@claim("ioi.name-mover-attention", source="§3.1", no_null=NO_ANSWERS)
def test_name_mover_attention(task: Task, expect: Expect) -> None:
    """From the last token, heads 9.6, 9.9 and 10.0 pay on average 0.59 of their attention to
    the indirect object, and so more than to the other two names together."""
    io, s1, s2 = (task.attention(MOVERS, key) for key in ("IO", "S1", "S2"))
    expect.effect("its lead over both together", task.mean(io - s1 - s2), above=0)
    expect.figure("mean attention", task.mean(io), printed=0.59, abs=0.05)


@pytest.mark.headline
@claim("ioi.s-inhibition", source="§3.2")
def test_s_inhibition(task: Task, expect: Expect) -> None:
    """Heads 7.3, 7.9, 8.6 and 8.10 do most for the answer through the name movers' queries."""
    effects = task.effect_of_each_head(iv.Queries(MOVERS, at="END"))
    expect.effect("each leads every other head", lead(effects, INHIBITORS, task.mean), above=0)
    expect.record(heads=draw(expect, "Effect through the name movers' queries", effects)[:4])


@claim("ioi.s-inhibition-attention", source="§3.2", no_null=NO_ANSWERS)
def test_s_inhibition_attention(task: Task, expect: Expect) -> None:
    """From the last token, heads 7.3, 7.9, 8.6 and 8.10 pay on average 0.51 of their attention to
    the repeated subject, and so more than to the other two names together."""
    io, s1, s2 = (task.attention(INHIBITORS, key) for key in ("IO", "S1", "S2"))
    expect.effect("its lead over both together", task.mean(s2 - s1 - io), above=0)
    expect.figure("mean attention", task.mean(s2), printed=0.51, abs=0.05)


@claim("ioi.knockout", source="§3.4", no_null=A_SHARE)
def test_knockout(task: Task, expect: Expect) -> None:
    """With the three name movers knocked out, most of the logit difference remains: it drops 5%."""
    drop = task.share(task.run() - task.without(iv.Heads(MOVERS, at="END")))
    expect.effect("most of it remains", drop, below=0.5, unit="relative %")
    expect.figure("drop", drop, printed=0.05, abs=0.05, unit="relative %")


@pytest.mark.headline
@claim("ioi.faithfulness", source="§4", no_null=A_SHARE)
def test_faithfulness(task: Task, expect: Expect) -> None:
    """With all other heads knocked out, the 26 heads keep most of the logit difference: 87%, which
    leaves a gap of 0.46."""
    kept = task.without(iv.Heads().without(CIRCUIT))
    expect.effect("they keep most of it", task.share(kept), above=0.5, unit="relative %")
    expect.figure("share kept", task.share(kept), printed=0.87, abs=0.05, unit="relative %")
    expect.figure("gap", task.mean(task.run() - kept), printed=0.46, abs=0.18)


@pytest.fixture(scope="session")
def on_repeats() -> Any:
    """Attention one token back, and 99 back to what followed a token the last time, on 8 rows of
    100 random tokens given twice: (rows, 2, heads)."""
    rows = np.tile(np.random.default_rng(0).integers(50_000, size=(8, 100)), 2)
    hooks = [f"blocks.{layer}.attn.hook_pattern" for layer in range(12)]
    patterns = [own.reshape(144, 200, 200) for own in activations(GPT2, rows, hooks, "none")]
    return np.array(
        [[x.diagonal(-1, 1, 2).mean(1), x[:, 1:, 1:].diagonal(-99, 1, 2).mean(1)] for x in patterns]
    )


def over_rows(values: Any) -> Estimate:
    return clustered_mean(values, range(len(values)))


@claim("ioi.previous-token", source="Appendix H", no_null=NO_ANSWERS)
def test_previous_token(on_repeats: Any, expect: Expect) -> None:
    """On repeated random tokens, 4.11 and 2.2 are the two best previous-token heads."""
    ahead = lead(on_repeats[:, 0], ["4.11", "2.2"], over_rows)
    expect.effect("each leads every other head", ahead, above=0, over="rows")
    expect.record(heads=draw(expect, "Attention to the previous token", on_repeats[:, 0])[:2])


@claim("ioi.induction", source="Appendix H", no_null=NO_ANSWERS)
def test_induction(on_repeats: Any, expect: Expect) -> None:
    """On repeated random tokens, 5.5 and 6.9 are among the five best induction heads."""
    scores = on_repeats[:, 1]
    for head in ("5.5", "6.9"):
        i = HEADS.index(head)
        ahead = over_rows(scores[:, i] - np.sort(np.delete(scores, i, axis=1))[:, -5])
        expect.effect(f"{head} leads a row's fifth best other head", ahead, above=0, over="rows")
    expect.record(heads=draw(expect, "Induction score", scores)[:5])


@claim("ioi.head-sweep", control_of="ioi.faithfulness", no_null="it takes no sign into account")
def test_head_sweep(task: Task, expect: Expect) -> None:
    """Patched one at a time into the corrupted prompts, the circuit's heads move the logit
    difference further than the other heads do, on average."""
    corrupted = task.table["corrupted"]
    sweep = task.run(iv.Patch(iv.Heads().each("head"), task.prompts), prompts=corrupted)
    moves = sweep - task.run(prompts=corrupted)[:, None]
    is_ours = np.isin(HEADS, [head for heads in KEPT_AT.values() for head in heads])
    excess = np.abs(moves[:, is_ours]).mean(axis=1) - np.abs(moves[:, ~is_ours]).mean(axis=1)
    expect.effect("they move it further", task.mean(excess), above=0)
    draw(expect, "Change of the logit difference in the corrupted prompts", moves)
    expect.record(sweep=sweep.mean(axis=0).reshape(12, 12))
    expect.allow_drift("sweep", abs=1e-3)


@claim("ioi.random-heads", control_of="ioi.faithfulness", rival="random heads")
def test_random_heads(task: Task, expect: Expect) -> None:
    """The 26 heads keep more of the logit difference than each of ten sets of as many other heads,
    in the same layers and at the same positions."""
    kept, by_chance = (task.without(iv.Heads().without(h)) for h in (CIRCUIT, CIRCUIT.random(10)))
    expect.effect("their least lead", least([task.mean(kept - x) for x in by_chance.T]), above=0)
    expect.table("Random sets", [{"Logit difference": task.mean(x)} for x in by_chance.T])


@claim("ioi.random-weights", control_of="ioi.logit-difference", rival="random weights")
def test_random_weights(task: Task, expect: Expect) -> None:
    """GPT-2 puts the indirect object further ahead than the same model with random weights does."""
    from transformers import AutoConfig, AutoModelForCausalLM, set_seed

    set_seed(0)
    untrained = task.run(model=AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(GPT2)))
    expect.effect("its lead in logit difference", task.mean(task.run() - untrained), above=0)
    expect.table("Random weights", [{"Logit difference": task.mean(untrained)}])
