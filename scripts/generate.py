"""Sample continuations from the six open generators of the bundled corpus."""

import re
from dataclasses import dataclass
from typing import Any

import torch
from prose import ALPHABET
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer

TEMPERATURE = 0.8
TOP_K = 50
NEW_TOKENS = 124  # enough to cut every text to its human twin's length
BATCH = 125


@dataclass(frozen=True)
class Generator:
    name: str
    repository: str
    family: str
    tuned: bool
    dtype: torch.dtype


# SmolLM2 was trained in bfloat16. GPT-2 and Pythia lose quality in it.
GENERATORS = (
    Generator(
        "smollm2-135m-instruct",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "smollm2",
        True,
        torch.bfloat16,
    ),
    Generator("smollm2-135m", "HuggingFaceTB/SmolLM2-135M", "smollm2", False, torch.bfloat16),
    Generator("gpt2-124m", "openai-community/gpt2", "gpt2", False, torch.float32),
    Generator("pythia-160m", "EleutherAI/pythia-160m", "pythia", False, torch.float32),
    Generator(
        "smollm2-360m-instruct",
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "smollm2",
        True,
        torch.bfloat16,
    ),
    Generator("smollm2-360m", "HuggingFaceTB/SmolLM2-360M", "smollm2", False, torch.bfloat16),
)


@torch.inference_mode()
def continue_all(
    generator: Generator, openings: list[str], genres: list[str], seed: int
) -> list[str]:
    """One continuation of each opening, in the alphabet of the human passages.

    A tuned model is asked for the genre, and its reply is begun with the opening, which leaves no
    room for a preamble.
    """
    tokenizer: Any = AutoTokenizer.from_pretrained(generator.repository, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(generator.repository, dtype=generator.dtype)
    prompts = openings
    if generator.tuned:
        requests = [[{"role": "user", "content": f"Write a long passage of {g}."}] for g in genres]
        turns = tokenizer.apply_chat_template(requests, tokenize=False, add_generation_prompt=True)
        prompts = [turn + opening for turn, opening in zip(turns, openings, strict=True)]

    pieces = [tokenizer.decode([token]) for token in range(model.config.vocab_size)]
    allowed = torch.tensor([bool(p and ALPHABET.fullmatch(p) and "  " not in p) for p in pieces])
    starts_word = allowed & torch.tensor([bool(re.match(r" \S", p)) for p in pieces])

    torch.manual_seed(seed)
    texts: list[str] = []
    for start in tqdm(range(0, len(prompts), BATCH), desc=generator.name):
        batch = tokenizer(prompts[start : start + BATCH], padding=True, return_tensors="pt")
        tokens, mask, cache, sampled = batch.input_ids, batch.attention_mask, None, []
        for step in range(NEW_TOKENS):
            positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
            output = model(
                tokens,
                attention_mask=mask,
                position_ids=positions,
                past_key_values=cache,
                logits_to_keep=1,
            )
            logits = output.logits[:, -1].masked_fill(
                ~(allowed if step else starts_word), -torch.inf
            )
            # Drawing among the top k, and not over the whole vocabulary, is what makes this
            # loop quicker than `generate`.
            top = logits.float().topk(TOP_K)
            tokens = top.indices.gather(1, (top.values / TEMPERATURE).softmax(1).multinomial(1))
            mask, cache = torch.cat([mask, torch.ones_like(tokens)], 1), output.past_key_values
            sampled.append(tokens)
        texts += tokenizer.batch_decode(torch.cat(sampled, 1))
    return texts
