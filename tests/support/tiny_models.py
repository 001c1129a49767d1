"""Random language models, and SAEs in the formats of the pretrained ones."""

import json

import numpy as np
import torch
from sae_lens import JumpReLUSAE, JumpReLUSAEConfig
from safetensors.numpy import save_file
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from pytest_claims.fixtures.sae.pairs import BUNDLED_PAIRS, read_pairs

WIDTH = 16
SHAPES = {
    "gemma2": {"intermediate_size": WIDTH, "head_dim": 8, "num_key_value_heads": 1},
    "gpt2": {},
}


def save_model(folder, model_type, n_layers=3):
    """Its BOS is not its pad token."""
    trained = ByteLevelBPETokenizer()
    special = {"pad_token": "<pad>", "eos_token": "<eos>", "bos_token": "<bos>"}
    texts = read_pairs(BUNDLED_PAIRS).texts
    trained.train_from_iterator(texts, 900, show_progress=False, special_tokens=[*special.values()])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=trained._tokenizer, **special)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        model_type,
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        num_hidden_layers=n_layers,
        num_attention_heads=2,
        initializer_range=0.3,
        **{f"{name}_id": i for i, name in enumerate(special)},
        **SHAPES[model_type],
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def rotation_weights(n_features=2 * WIDTH, width=WIDTH, offset=0.0):
    """Each axis of a rotation, both ways. It rebuilds any stream that has no mean."""
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(WIDTH, WIDTH))).Q
    axes -= offset * axes.mean(axis=1, keepdims=True)
    decoder = np.zeros((n_features, width), dtype=np.float32)
    decoder[: 2 * WIDTH, :WIDTH] = np.vstack([axes, -axes])
    zeros = {"b_enc": np.zeros(n_features, np.float32), "b_dec": np.zeros(width, np.float32)}
    return {"W_enc": decoder.T.copy(), "W_dec": decoder, **zeros}


def save_jump_relu(folder, hook, threshold=0.2, **options):
    sae = JumpReLUSAE(JumpReLUSAEConfig(d_in=WIDTH, d_sae=2 * WIDTH, **options))
    weights = rotation_weights() | {"threshold": np.full(2 * WIDTH, threshold, np.float32)}
    sae.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    sae.cfg.metadata.hook_name = hook
    sae.save_model(folder)
    return folder


def save_like_res_jb(folder, hook):
    """An old SAELens folder, trained on a centred stream and silent about it."""
    folder.mkdir(parents=True)
    config = {
        "model_name": "gpt2-small",
        "hook_point": hook,
        "hook_point_layer": int(hook.split(".")[1]),
    }
    config |= {"d_in": WIDTH, "d_sae": 2 * WIDTH, "dtype": "torch.float32", "context_size": 128}
    (folder / "cfg.json").write_text(json.dumps(config))
    for name, tensors in [
        ("sae_weights", rotation_weights(offset=1)),
        ("sparsity", {"sparsity": np.zeros(32)}),
    ]:
        save_file(tensors, folder / f"{name}.safetensors")
    return folder
