"""Tiny models of four architectures, and interventions in them written with plain hooks.

It shares no code with the product, and is the reference for `intervene`.
"""

from contextlib import ExitStack

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForMaskedLM

N_LAYERS, N_HEADS, HEAD_WIDTH, N_NEURONS, VOCABULARY = 3, 4, 4, 24, 30
WIDTH = N_HEADS * HEAD_WIDTH

# The blocks, and within one the modules whose inputs are the heads' outputs and the neurons.
PATHS = {
    "gpt2": ("transformer.h", "attn.c_proj", "mlp.c_proj"),
    "llama": ("model.layers", "self_attn.o_proj", "mlp.down_proj"),
    "gpt_neox": ("gpt_neox.layers", "attention.dense", "mlp.dense_4h_to_h"),
    "bert": ("bert.encoder.layer", "attention.output.dense", "output.dense"),
}


def build(kind, **options):
    torch.manual_seed(0)
    own = {"gpt2": {"n_inner": N_NEURONS}, "llama": {"num_key_value_heads": 2}}.get(kind, {})
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": N_LAYERS, "num_attention_heads": N_HEADS}
    sizes |= {"vocab_size": VOCABULARY, "intermediate_size": N_NEURONS, "initializer_range": 0.3}
    ids = {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    config = AutoConfig.for_model(kind, **sizes | ids | own | options)
    model = (AutoModelForMaskedLM if kind == "bert" else AutoModelForCausalLM).from_config(config)
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            weight.data.normal_(std=0.1)
    return model.eval()


def _projection(kind, block, letter):
    """The module that makes the queries, keys or values, and the columns of each head in it."""
    i, first = "qkv".index(letter), torch.arange(WIDTH).view(N_HEADS, HEAD_WIDTH)
    if kind == "gpt2":
        return block.attn.c_attn, first + i * WIDTH
    if kind == "gpt_neox":
        every = torch.arange(3 * WIDTH).view(N_HEADS, 3, HEAD_WIDTH)
        return block.attention.query_key_value, every[:, i]
    if kind == "llama":
        return getattr(block.self_attn, f"{letter}_proj"), first[: 2 if i else None]
    return getattr(block.attention.self, ["query", "key", "value"][i]), first


def attach(model, what, layer, function):
    """`function` takes (tokens, units, width of a unit), and may change it."""
    kind = model.config.model_type
    block = model.get_submodule(PATHS[kind][0])[layer]

    def through(x, columns):
        x = x.clone()
        units = x[0][:, columns]
        function(units)
        x[0][:, columns] = units
        return x

    if what in "qkv":
        module, columns = _projection(kind, block, what)
        return module.register_forward_hook(lambda m, args, output: through(output, columns))
    columns = torch.arange(N_NEURONS if what == "neurons" else WIDTH)
    columns = columns.view(-1, HEAD_WIDTH if what == "z" else 1)
    if what == "post":
        return block.register_forward_hook(lambda m, args, output: through(output, columns))
    module = block if what == "pre" else block.get_submodule(PATHS[kind][1 + (what == "neurons")])
    return module.register_forward_pre_hook(lambda m, args: (through(args[0], columns), *args[1:]))


@torch.no_grad()
def logits(model, ids, hooks=()):
    """(tokens, vocabulary) for one prompt. A hook is (what, layer, function)."""
    with ExitStack() as attached:
        for hook in hooks:
            attached.enter_context(attach(model, *hook))
        return model(torch.tensor([ids])).logits[0]


def read(model, ids, what, layer, hooks=()):
    seen = []
    logits(model, ids, [*hooks, (what, layer, lambda x: seen.append(x.clone()))])
    return seen[0]


def put(what, layer, values, units=slice(None), at=None, source_at=None):
    """A hook that copies some units of `values`, from the positions `source_at` to `at`."""

    def copy(x):
        own = range(len(x)) if at is None else at
        for target, source in zip(own, own if source_at is None else source_at, strict=True):
            x[target, units] = values[source, units]

    return what, layer, copy


def held_heads(model, ids):
    return [put("z", layer, read(model, ids, "z", layer)) for layer in range(N_LAYERS)]
