"""SAE features and the ablation sweep, against TransformerLens's own batched calls."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from timing import Row, timed

from pytest_claims.analysis.arrays import Floats
from pytest_claims.fixtures.interventions import Add, Hook, Sweep, intervene
from pytest_claims.fixtures.models.batching import padded
from pytest_claims.fixtures.models.checkpoints import GPT2
from pytest_claims.fixtures.neurons.experiments import Experiments
from pytest_claims.fixtures.sae.autoencoder import FeaturePooling
from pytest_claims.fixtures.sae.model import TokenIds
from pytest_claims.fixtures.sae.model_with_saes import ModelWithSAEs
from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs
from pytest_claims.fixtures.sae.tasks import read_tasks

BATCH = 32
N_PROMPTS = 128


@torch.no_grad()
def rows(real: Experiments) -> Iterator[Row]:
    lens = ModelWithSAEs(GPT2, [])
    model, saes = lens.model, {d.hook: d.autoencoder for d in lens.layers.values()}
    plain = GPT2.bridge()
    texts = sorted(model.tokens(read_pairs(BUNDLED_PAIRS).texts), key=len)
    model.streams(texts[:2], list(saes))

    def our_features() -> list[Floats]:
        streams = model.streams(texts, list(saes))
        return [
            s.pool([x[:, i] for x in streams], FeaturePooling()).pooled
            for i, s in enumerate(saes.values())
        ]

    def their_features() -> list[list[Floats]]:
        found: list[list[Floats]] = [[] for _ in saes]
        for batch in _batches(texts):
            seen = plain.run_with_cache(
                padded(batch, 0), names_filter=list(saes), stop_at_layer=12
            )[1]
            for own, (hook, sae) in zip(found, saes.items(), strict=True):
                features = sae.sae.encode(seen[hook] - seen[hook].mean(dim=-1, keepdim=True))
                own += [
                    f[1 : len(ids)].mean(dim=0).numpy()
                    for f, ids in zip(features, batch, strict=True)
                ]
        return found

    (ours, seconds), (theirs, their_time) = timed(our_features), timed(their_features)
    # Where two features tie for the k-th place, rounding picks one.
    share = np.isclose(ours, theirs, rtol=0, atol=1e-3).all(axis=-1).mean()
    agreement = f"{share:.2%} of texts within 1e-3"
    work = f"Features of {len(texts)} texts at 4 layers"
    yield Row(work, seconds, "`run_with_cache`", their_time, agreement, share >= 0.995)

    tasks = read_tasks()
    prompts = sorted(model.tokens([t.prompt for t in tasks[:: len(tasks) // N_PROMPTS]]), key=len)
    streams = model.streams(prompts, list(saes))
    removals = {}
    for i, (hook, sae) in enumerate(saes.items()):
        features = [sae.encode(x[:, i]) * (np.arange(len(x)) > 0)[:, None] for x in streams]
        strongest = [f.sum(axis=0).argmax() for f in features]
        decoder = sae.decoder
        removals[hook] = [
            np.outer(f[:, j], decoder[j]) for f, j in zip(features, strongest, strict=True)
        ]

    def our_sweep() -> list[Floats]:
        edits = Sweep(Add(Hook(hook), [-x for x in own]) for hook, own in removals.items())
        found = intervene(model.runner.model, prompts, edits, lambda x, _: x.log_softmax(dim=1))
        return list(found.swapaxes(0, 1))

    def subtract(removal: Any, stream: Any, hook: Any) -> Any:
        return stream - removal

    def their_sweep() -> list[Floats]:
        found = []
        for hook, start in product(removals, range(0, len(prompts), BATCH)):
            batch, own = prompts[start : start + BATCH], removals[hook][start : start + BATCH]
            hooks: Any = [(hook, partial(subtract, padded(own, 0)))]
            logits = plain.run_with_hooks(padded(batch, 0), fwd_hooks=hooks)
            found.append(
                logits[range(len(batch)), [len(ids) - 1 for ids in batch]].log_softmax(-1).numpy()
            )
        return found

    (ours, seconds), (shifted, their_time) = timed(our_sweep), timed(their_sweep)
    error = np.abs(np.concatenate(ours) - np.concatenate(shifted)).max()
    work = f"Ablation on {len(prompts)} prompts at 4 layers"
    yield Row(
        work, seconds, "`run_with_hooks`", their_time, f"log p within {error:.1e}", error <= 1e-3
    )


def _batches(texts: TokenIds) -> Iterator[TokenIds]:
    return (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
