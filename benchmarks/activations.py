"""`activations()` through each door, against transformers and TransformerLens in sorted batches.

It makes its own texts from the bundled corpus and needs no cache, so it can be run by itself.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timing import Row, timed
from transformers import AutoModel

from pytest_claims import settings
from pytest_claims.fixtures import activations
from pytest_claims.fixtures.models.checkpoints import GPT2
from pytest_claims.fixtures.neurons.corpus import BUNDLED_CORPUS, read_corpus

N_TEXTS = 200
BATCH = 16
RESIDUAL, NEURONS = "blocks.10.hook_resid_post", "blocks.10.mlp.hook_post"


@torch.no_grad()
def rows(_: object = None) -> Iterator[Row]:
    rng, corpus = np.random.default_rng(0), read_corpus(BUNDLED_CORPUS).texts["text"].tolist()
    texts = [" ".join(t.split()[: rng.integers(8, 68)]) for t in rng.choice(corpus, N_TEXTS, False)]
    model, bridge, name = GPT2.load(AutoModel), GPT2.bridge(), GPT2.repository
    ids = GPT2.tokenizer()(texts).input_ids

    def by_transformers(batch: Any, mask: Any) -> Any:
        return model(batch, attention_mask=mask, output_hidden_states=True).hidden_states[11]

    def by_lens(hook: str, batch: Any, mask: Any) -> Any:
        options = {"attention_mask": mask, "names_filter": hook, "stop_at_layer": 11}
        return bridge.run_with_cache(batch, **options)[1][hook]

    peers = {
        "transformers": timed(partial(_in_sorted_batches, by_transformers, ids)),
        RESIDUAL: timed(partial(_in_sorted_batches, partial(by_lens, RESIDUAL), ids)),
        NEURONS: timed(partial(_in_sorted_batches, partial(by_lens, NEURONS), ids)),
    }
    doors = {
        "a loaded model": (model, "h.10", "transformers"),
        "a loaded model and a TransformerLens name": (model, RESIDUAL, RESIDUAL),
        "a name, for the residual stream": (name, RESIDUAL, RESIDUAL),
        "a name, for MLP neurons": (name, NEURONS, NEURONS),
        "a loaded TransformerLens model": (bridge, NEURONS, NEURONS),
    }
    for door, (given, hook, peer) in doors.items():
        with tempfile.TemporaryDirectory() as cache, settings.using(settings.Settings(Path(cache))):
            read = partial(activations, given, bos=False)
            read(["Loading is not timed."], hook)
            (ours, seconds), (theirs, their_time) = timed(partial(read, texts, hook)), peers[peer]
            error = np.abs(ours - theirs).max() / np.abs(theirs).max()
            library = "transformers" if peer == "transformers" else "TransformerLens"
            agreement = f"{error:.0e} of the largest value"
            yield Row(f"By {door}", seconds, library, their_time, agreement, error < 1e-4)
            yield Row("The same call again", timed(partial(read, texts, hook))[1])
    with tempfile.TemporaryDirectory() as cache, settings.using(settings.Settings(Path(cache))):
        activations(model, texts, [f"h.{layer}" for layer in range(12)])
        yield Row("One of twelve hooks again", timed(lambda: activations(model, texts, "h.4"))[1])


def _in_sorted_batches(run: Callable[[Any, Any], Any], ids: list[list[int]]) -> Any:
    order, means = np.argsort([len(text) for text in ids]), []
    for start in range(0, len(ids), BATCH):
        texts = [torch.tensor(ids[i]) for i in order[start : start + BATCH]]
        batch = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True)
        mask = torch.nn.utils.rnn.pad_sequence([torch.ones_like(t) for t in texts], True)
        means.append((run(batch, mask) * mask[..., None]).sum(dim=1) / mask.sum(1, keepdim=True))
    return torch.cat(means).numpy()[order.argsort()]


if __name__ == "__main__":
    for row in rows():
        print(row, flush=True)
