"""A sweep of GPT-2's 144 heads by `intervene()`, against TransformerLens and nnsight.

It makes its own prompts and needs no cache, so it can be run by itself. A peer runs the whole model
for every head, so its time is scaled up from the 12 heads of one layer.
"""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timing import Row, timed, timed_in_turn
from transformers import AutoModelForCausalLM

from pytest_claims import settings
from pytest_claims.fixtures.interventions import Heads, LogitDifference, Patch, intervene
from pytest_claims.fixtures.models.batching import padded
from pytest_claims.fixtures.models.checkpoints import GPT2

LAYER = 9
NAMES = "Adam Alice Anna Brian Carol David Emma Frank Helen James Kate Lucy Mary Paul Sarah Tom"
ERRANDS = ["met", "went home", "sat down together", "had lunch at noon", "went back to the store"]
ERRANDS += ["walked along the river in May", "were waiting for the last bus home"]


@dataclass(frozen=True)
class Pairs:
    """Token ids of prompts and of the ones to patch from, and each prompt's two answers."""

    prompts: list[list[int]]
    sources: list[list[int]]
    answers: torch.Tensor


@torch.no_grad()
def rows(_: object = None) -> Iterator[Row]:
    late, early = _pairs(16, differ_late=True), _pairs(90, differ_late=False)
    # First, so that its time includes loading the model.
    from_start = timed(partial(_ours, GPT2.repository, early))
    model, bridge = GPT2.load(AutoModelForCausalLM), GPT2.bridge()

    def by_lens(pairs: Pairs) -> Any:
        hook = f"blocks.{LAYER}.attn.hook_z"
        source = bridge.run_with_cache(padded(pairs.sources, 0), names_filter=hook)[1][hook]
        return partial(_by_lens, bridge, pairs, source)

    mixed = "90 prompts of mixed lengths that differ from the start"
    yield _beside(mixed, from_start, "TransformerLens", timed(by_lens(early)))
    work, lens = "16 prompts that differ late", by_lens(late)
    at_end, whole, in_bridge, last_only = timed_in_turn(
        partial(_ours, model, late),
        lens,
        partial(_ours, bridge, late),
        partial(lens, logits_to_keep=1),
    )
    yield _beside(work, at_end, "TransformerLens", whole)
    yield _beside(work, at_end, "the same, last logits only", last_only)
    yield _beside(f"{work}, in a TransformerLens model", in_bridge, "TransformerLens", whole)

    from nnsight import NNsight  # last, since it patches torch

    nnsight = partial(_by_nnsight, NNsight(model))
    yield _beside(work, at_end, "nnsight, batched", *timed_in_turn(partial(nnsight, late)))
    yield _beside(mixed, from_start, "nnsight, batched", timed(partial(nnsight, early)))


def _beside(work: str, ours: tuple[Any, float], peer: str, theirs: tuple[Any, float]) -> Row:
    """Each side has its values and its time."""
    error = np.abs(ours[0][:, LAYER] - theirs[0].numpy()).max()
    return Row(work, ours[1], peer, 12 * theirs[1], f"{error:.0e}", error < 5e-4)


def _pairs(n_pairs: int, *, differ_late: bool) -> Pairs:
    """Those that differ late have 15 tokens, and first differ at the eleventh."""
    rng, encode, found = random.Random(0), GPT2.tokenizer().encode, []
    for _ in range(n_pairs):
        a, b, *others = rng.sample(NAMES.split(), 5)
        errand = "went back to the store" if differ_late else rng.choice(ERRANDS)
        text = f"When {{}} and {{}} {errand}, {{}} gave a drink to".format
        source = text(a, b, a) if differ_late else text(*others)
        found.append((encode(text(a, b, b)), encode(source), encode(f" {a} {b}")))
    prompts, sources, answers = map(list, zip(*found, strict=True))
    return Pairs(prompts, sources, torch.tensor(answers))


def _ours(model: Any, pairs: Pairs) -> Any:
    edit = Patch(Heads().each("layer", "head"), pairs.sources)
    with tempfile.TemporaryDirectory() as cache, settings.using(settings.Settings(Path(cache))):
        return intervene(model, pairs.prompts, edit, LogitDifference(*pairs.answers.T))


def _difference(logits: Any, answers: torch.Tensor) -> Any:
    return -logits.gather(-1, answers).diff()[..., 0]


def _by_lens(bridge: Any, pairs: Pairs, source: torch.Tensor, **options: int) -> Any:
    """A full pass for each head, as its own helpers run it. Prompts are padded on the right."""
    ids, found = padded(pairs.prompts, 0), []
    ends = [0 if options else len(prompt) - 1 for prompt in pairs.prompts]

    def patch(head: int, z: torch.Tensor, hook: Any) -> torch.Tensor:
        z[:, :, head] = source[:, :, head]
        return z

    for head in range(12):
        with bridge.hooks(fwd_hooks=[(f"blocks.{LAYER}.attn.hook_z", partial(patch, head))]):
            logits = bridge(ids, **options)
        found.append(_difference(logits[range(len(ids)), ends], pairs.answers))
    return torch.stack(found, dim=1)


def _by_nnsight(model: Any, pairs: Pairs) -> Any:
    """A layer's heads in one batch of prompts of one length, with the last logits only."""
    found, mixing = torch.empty(len(pairs.prompts), 12), model.transformer.h[LAYER].attn.c_proj
    for length in set(map(len, pairs.prompts)):
        own = [i for i, prompt in enumerate(pairs.prompts) if len(prompt) == length]
        ids = torch.tensor([pairs.prompts[i] for i in own]).repeat(12, 1)
        with model.trace(torch.tensor([pairs.sources[i] for i in own]), logits_to_keep=1):
            source = mixing.input.save()
        with model.trace(ids, logits_to_keep=1, use_cache=False):
            z = mixing.input.view(12, len(own), length, 12, -1)
            for head in range(12):
                z[head, :, :, head] = source.view(len(own), length, 12, -1)[:, :, head]
            logits = model.output.logits.save()
        found[own] = _difference(logits[:, 0], pairs.answers[own].repeat(12, 1)).view(12, -1).T
    return found


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
