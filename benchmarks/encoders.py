"""BERT's CLS rows: ours, the released code's way, and ONNX Runtime."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from timing import Row, timed
from transformers import BertModel

from pytest_claims.analysis.arrays import Floats
from pytest_claims.analysis.solvers import matmul
from pytest_claims.fixtures import devices
from pytest_claims.fixtures.models.batching import TOKENS_PER_BATCH
from pytest_claims.fixtures.models.checkpoints import BERT
from pytest_claims.fixtures.neurons.encoder import ClsEncoder, MixedClsEncoder
from pytest_claims.fixtures.neurons.experiments import Experiments

N_TEXTS = 128
N_RELEASED = 64  # one of their batches. Every text costs them the same, so it is scaled up
ONNX_BATCHES = (1, 8)  # the faster one counts


class ClsRows(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.model(ids, attention_mask=mask, output_hidden_states=True).hidden_states
        return torch.stack([state[:, 0] for state in states[1:]], dim=1)


def rows(real: Experiments) -> Iterator[Row]:
    model, tokenizer = BERT.load(BertModel), BERT.tokenizer()
    plain, tokenize = ClsRows(model).eval(), partial(tokenizer, truncation=True, max_length=512)
    texts = list(real.corpus.texts["text"][:N_TEXTS])
    lengths = np.array([len(ids) for ids in tokenize(texts).input_ids])

    @torch.inference_mode()
    def released() -> Floats:
        batch = tokenize(texts[:N_RELEASED], padding="max_length", return_tensors="pt")
        return np.asarray(plain(batch.input_ids, batch.attention_mask).numpy())

    def sorted_batches(run: Callable[..., Floats], size: int) -> Floats:
        order = lengths.argsort()
        chunks = (order[i : i + size] for i in range(0, len(order), size))
        batches = (
            tokenize([texts[i] for i in c], padding=True, return_tensors="np") for c in chunks
        )
        return np.concatenate([run(b.input_ids, b.attention_mask) for b in batches])[
            order.argsort()
        ]

    reference, released_time = timed(released)
    run = _onnx(plain)
    tries = [timed(partial(sorted_batches, run, size)) for size in ONNX_BATCHES]
    from_onnx, onnx_time = min(tries, key=lambda found: found[1])
    peers = {
        "the released way, scaled up": (reference, released_time * len(texts) / len(reference)),
        "ONNX Runtime, sorted batches": (from_onnx, onnx_time),
    }
    del run
    for encoder in (ClsEncoder(), MixedClsEncoder())[: 1 + devices.has_bfloat16()]:
        encode, is_exact = encoder.load(), encoder.precision == "float32"
        encode(texts[:8])
        ours, seconds = timed(partial(encode, texts))
        work = f"Encoding {len(texts)} texts of {lengths.mean():.0f} tokens, {encoder.precision}"
        for peer, (theirs, their_time) in peers.items():
            error = np.array(ours)[: len(theirs)] - theirs
            rms = np.sqrt(np.mean((error / from_onnx.std(axis=0)) ** 2))
            size, limit = (np.abs(error).max(), 1e-4) if is_exact else (rms, 0.01)
            agreement = f"{size:.1e} {'at most' if is_exact else 'rms of the deviation'}"
            yield Row(work, seconds, peer, their_time, agreement, size <= limit)
        if is_exact:
            yield Row(work, seconds, "its matmuls alone, at the best rate", _matmul_time(lengths))


def _onnx(model: ClsRows) -> Callable[..., Floats]:
    example = (torch.ones(2, 9, dtype=torch.long), torch.ones(2, 9, dtype=torch.long))
    with tempfile.TemporaryDirectory() as folder:
        path, axes = Path(folder, "bert.onnx"), {0: "texts", 1: "tokens"}
        torch.onnx.export(model, example, path, dynamic_shapes=(axes, axes), verbose=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(path, options)
    return lambda ids, mask: np.asarray(session.run(None, {"ids": ids, "mask": mask})[0])


def _matmul_time(lengths: Any) -> float:
    """The time of the matmuls that the CLS rows need: 11 layers, and the last keys and values."""
    x, weight = torch.randn(TOKENS_PER_BATCH, 768), torch.randn(3072, 768)
    fastest = min(timed(lambda: matmul.linear(x, weight))[1] for _ in range(30))
    multiplications = (11 * 12 + 2) * 768**2 * lengths.sum() + 11 * 2 * 768 * (lengths**2).sum()
    return float(fastest * multiplications / (len(x) * weight.numel()))
