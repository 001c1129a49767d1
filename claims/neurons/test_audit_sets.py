"""The paper's sentences on neuron sets against its released sets and Tables 1, 6, 11, 12 and 14."""

from collections import Counter

import numpy as np
import pytest

from pytest_claims import Expect
from pytest_claims.analysis.neurons import overlap
from pytest_claims.analysis.neurons.cells import STABLE_SHARE
from pytest_claims.analysis.rounding import Rounded
from pytest_claims.fixtures.audit import Audit, Pair
from pytest_claims.fixtures.neurons import published
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS
from pytest_claims.fixtures.neurons.published import (
    BASE,
    COHERE,
    GENERATORS,
    LAYOUT,
    TUNED,
    column,
    released,
)


@pytest.mark.claim("neurons.audit.table-1", source="§4, Tables 1 and 6", audit=True)
def test_table_1(paper_audit: Audit) -> None:
    """Each generator's mean accuracy, AUC and set sizes follow from its cells and its released
    selections. Accuracy is 90.5–98.8%, and the Jaccard index between cells 0.67–0.76."""
    pairs: dict[str, Pair] = {}
    for name in GENERATORS:
        for metric in ("accuracy", "auc", "n_selected"):
            cells = [row[metric] for row in published.rows(6, generator=name)]
            mean = Rounded.mean(Rounded.of(int(c) if c.isdigit() else c) for c in cells)
            pairs[f"{name} {metric}"] = mean, column(1, f"{metric}_mean")[name]
        votes = [
            int(r["cells_selected"]) for r in published.rows("selection_frequency", generator=name)
        ]
        stable = sum(n / 15 >= STABLE_SHARE for n in votes)
        pairs[f"{name} stable"] = stable, column(1, "n_stable")[name]
        pairs[f"{name} observed"] = len(votes), column(1, "n_observed")[name]
    paper_audit.agree("entries of Table 1", pairs)
    paper_audit.spans("accuracy", released("sparse_probe", "accuracy_mean"), "90.5", "98.8", "%")
    paper_audit.spans("Jaccard", column(1, "fold_jaccard_mean"), "0.67", "0.76")


@pytest.mark.claim("neurons.audit.fold-stability", source="§4, Table 1", audit=True)
def test_fold_stability(paper_audit: Audit) -> None:
    """The overlap between cells is 150–230× chance."""
    sizes = released("sparse_probe", "n_selected_mean")
    ratios = {
        name: jaccard / overlap.by_chance(sizes[name], sizes[name], LAYOUT.n_neurons)
        for name, jaccard in column(1, "fold_jaccard_mean").items()
    }
    paper_audit.spans("ratio", ratios, "1.5e2", "2.3e2", "×")


@pytest.mark.claim("neurons.audit.layers", source="§6.1, Table 11", audit=True)
def test_layers(paper_audit: Audit) -> None:
    """The printed counts by layer are those of the released sets. Layer 12 is the fullest for every
    tuned generator, and for no base one."""
    pairs: dict[str, Pair] = {}
    peaks = {}
    for name in GENERATORS:
        counts = LAYOUT.counts(published.stable_set(name)).tolist()
        ours = {"layers_1_10": sum(counts[:10]), "layer_11": counts[10], "layer_12": counts[11]}
        ours["layer_12_pct"] = LAYOUT.last_share(published.stable_set(name))
        pairs |= {f"{name} {key}": (n, column(11, key)[name]) for key, n in ours.items()}
        last, rival = counts[-1], max(counts[:-1])
        peaks[name] = (rival, last) if name in TUNED else (last, rival)
    paper_audit.agree("entries of Table 11", pairs)
    paper_audit.below("layer 12 leads for tuned generators only", peaks)


@pytest.mark.claim("neurons.audit.overlap", source="§6.2, Table 12", audit=True)
def test_overlap(paper_audit: Audit, expect: Expect) -> None:
    """The printed overlaps follow from the released sets. The mean Jaccard is 0.073, about 24×
    chance: 0.08–0.24 among tuned generators, and at most 0.05 between tuned and base."""
    ours, chance = published.overlaps()
    rows = [row for row in published.rows(12) if row["generator_a"] in GENERATORS]
    printed = {" and ".join(sorted((row["generator_a"], row["generator_b"]))): row for row in rows}
    paper_audit.agree("Jaccards", {k: (ours[k], Rounded.of(printed[k]["jaccard"])) for k in ours})
    ratios = {k: (ours[k] / chance[k], Rounded.of(printed[k]["times_chance"])) for k in ours}
    paper_audit.agree("ratios to chance", ratios)
    mean, by_chance = (float(np.mean(list(values.values()))) for values in (ours, chance))
    paper_audit.equals("mean Jaccard", mean, "0.073")
    # The text divides by a chance level that it has rounded to 0.003.
    rough = Rounded.of(mean) / Rounded.of(f"{by_chance:.3f}")
    paper_audit.equals(
        "its ratio to chance", Rounded(mean / by_chance, rough.low, rough.high), "24", "×"
    )
    n_tuned = {pair: sum(name in TUNED for name in pair.split(" and ")) for pair in ours}
    paper_audit.spans("among tuned", {k: ours[k] for k in ours if n_tuned[k] == 2}, "0.08", "0.24")
    paper_audit.spans("across", {k: ours[k] for k in ours if n_tuned[k] == 1}, "0.00", "0.05")
    expect.table(
        "Recomputed",
        ({"Pair": k, "Jaccard": j, "Over chance [×]": j / chance[k]} for k, j in ours.items()),
    )


@pytest.mark.claim("neurons.audit.core", source="§6.3", audit=True)
def test_core(paper_audit: Audit, expect: Expect) -> None:
    """17 neurons are stable for 3 generators or more, and 10 of them (59%) are in layer 12."""
    core = overlap.core([published.stable_set(name) for name in GENERATORS])
    listed = {int(row["global_index"]) for row in published.rows("core_set")}
    paper_audit.equals("neurons stable for 3 generators or more", len(core), 17)
    paper_audit.equals("neurons that differ from the released core", len(listed ^ set(core)), 0)
    paper_audit.equals("those in layer 12", int(LAYOUT.counts(core)[-1]), 10)
    paper_audit.equals("share in layer 12", LAYOUT.last_share(core), "59", "%")
    in_base = set(core) & {neuron for name in BASE for neuron in published.stable_set(name)}
    expect.note(
        "Three of six is half, where the text says a majority. "
        f"{len(core) - len(in_base)} of the {len(core)} are in no base generator's set."
    )
    expect.members("core", core, min_jaccard=1)


@pytest.mark.claim("neurons.audit.cohere-overlap", source="§7, Table 12", audit=True)
def test_cohere_overlap(expect: Expect) -> None:
    """Cohere, the family that is detected worst when it is held out, has a stable set that overlaps
    little with those of the other generators."""
    ours, _ = published.overlaps()

    def mean_overlap(name: str) -> float:
        pairs = (" and ".join(sorted((name, other))) for other in GENERATORS if other != name)
        return float(np.mean([ours[pair] for pair in pairs]))

    name = "Cohere's mean Jaccard with the other generators, against LLaMA's"
    expect.effect(name, mean_overlap(COHERE), below=mean_overlap("llama-chat"))
    expect.note(
        "The paper sets it against LLaMA, which is detected best, and calls that one's high."
    )
    ranked = sorted(GENERATORS, key=mean_overlap, reverse=True)
    expect.note(
        f"By mean overlap Cohere is number {ranked.index(COHERE) + 1} of {len(ranked)} from the "
        "top. This concerns the explanation that the paper gives, and none of its accuracies."
    )


@pytest.mark.claim(
    "neurons.audit.families", source="§3.1, Table 1, §7", audit=True, grade="wording"
)
def test_families(paper_audit: Audit, expect: Expect) -> None:
    """Each of the main generators is from a model family of its own."""
    sizes = Counter(RAID_GENERATORS[name].family for name in GENERATORS)
    paper_audit.equals("the most generators from one family", max(sizes.values()), 1)
    expect.note("§7 puts GPT-4 and GPT-2 in one family, and §3.1 too counts five families.")


@pytest.mark.claim("neurons.audit.surface", source="§6.3, Appendix K, Table 14", audit=True)
def test_surface(paper_audit: Audit) -> None:
    """The strongest correlations with surface features are 0.41–0.54 in size, and 31–37 tests of 40
    survive correction."""
    strongest = {row["generator"]: Rounded.of(row["rho"].lstrip("-")) for row in published.rows(14)}
    paper_audit.spans("|rho|", strongest, "0.41", "0.54")
    paper_audit.spans(
        "count of the 40 tests", released("surface_features", "n_surviving"), "31", "37"
    )


@pytest.mark.claim("neurons.audit.sign-reversal", source="Appendix K, Table 14", audit=True)
def test_sign_reversal(paper_audit: Audit, expect: Expect) -> None:
    """Word length is the strongest surface feature for 5 generators. Its correlation is positive
    for GPT-4, GPT-2 and LLaMA, and negative for Mistral and Cohere."""
    rows = published.rows(14, feature="mean_word_length")
    paper_audit.equals("generators whose strongest feature is word length", len(rows), 5)
    rho = column(14, "rho", feature="mean_word_length")
    rising = {name: (rho[name], 0) for name in ("gpt4", "gpt2", "llama-chat")}
    paper_audit.above("it is positive for GPT-4, GPT-2 and LLaMA", rising)
    falling = {name: (rho[name], 0) for name in ("mistral-chat", COHERE)}
    paper_audit.below("it is negative for Mistral and Cohere", falling)
    signs = {(row["layer"], row["unit"], float(row["rho"]) > 0) for row in rows}
    reversing = len(signs) - len({sign[:2] for sign in signs})
    expect.note(
        f"The appendix goes on to speak of a neuron that changes sign. {reversing} of Table 14's "
        "neurons do. It has only one row for a generator, so it cannot rule out that others do."
    )
