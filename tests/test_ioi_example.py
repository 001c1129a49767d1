"""The IOI example, on six prompts in the real GPT-2, as a user would run it."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from pytest_claims.fixtures.models.checkpoints import GPT2

EXAMPLE = Path(__file__).parents[1] / "examples" / "ioi"


def generated():
    return runpy.run_path(str(EXAMPLE / "ioi_prompts.py"))["generated"]()


def test_each_name_is_one_token_and_a_template_has_one_length():
    table, encode = generated(), GPT2.tokenizer().encode
    assert {len(encode(f" {name}")) for name in [*table["io"], *table["s"]]} == {1}
    lengths = table[["prompt", "corrupted"]].map(lambda text: len(encode(text)))
    assert set(lengths.groupby(table["template"]).apply(lambda x: x.stack().nunique())) == {1}


@torch.no_grad()
def by_plain_hooks(row, layer, head):
    """A prompt's logit difference, and that of its corrupted one with a head patched in."""
    model, encode, kept = GPT2.load(AutoModelForCausalLM), GPT2.tokenizer().encode, []
    columns = slice(64 * head, 64 * head + 64)

    def patch(module, args):
        kept.append(args[0].clone())
        args[0][..., columns] = kept[0][..., columns]

    model.transformer.h[layer].attn.c_proj.register_forward_pre_hook(patch)
    logits = [
        model(torch.tensor([encode(text)])).logits[0, -1] for text in (row.prompt, row.corrupted)
    ]
    return [float(-own[encode(f" {row.io} {row.s}")].diff()) for own in logits]


@pytest.fixture
def example(project):
    shutil.copytree(
        EXAMPLE, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("reports", "__*")
    )
    return project


def test_on_a_file_of_prompts(example):
    table = generated().groupby("template").head(2).head(6)
    table.to_csv(example.path / "few.csv", index=False)
    assert example.pytester.runpytest_subprocess("--ioi-prompts=few.csv").ret == 0
    assert set(example.verdicts.values()) == {"pass", "inconclusive"}

    claims = {claim["id"]: claim for claim in example.report["claims"]}
    clean, patched = np.mean([by_plain_hooks(row, 9, 9) for row in table.itertuples()], axis=0)
    figures = [check for check in claims["ioi.logit-difference"]["checks"] if check["printed"]]
    np.testing.assert_allclose(figures[0]["value"], clean, atol=1e-4)
    np.testing.assert_allclose(claims["ioi.head-sweep"]["data"]["sweep"][9][9], patched, atol=1e-4)
    assert claims["ioi.name-movers"]["data"]["heads"][0] == "9.9"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="io"), "*no column 'io'*"),
        (lambda t: t.assign(prompt=t["prompt"] + " " + t["io"]), "*stop before its answer*"),
        (lambda t: t.assign(corrupted=t["prompt"]), "*differ from its corrupted prompt*"),
    ],
)
def test_a_faulty_file_is_a_usage_error(example, spoil, message):
    spoil(generated()).to_csv(example.path / "bad.csv", index=False)
    run = example.pytester.runpytest_subprocess("--ioi-prompts=bad.csv")
    assert run.ret == pytest.ExitCode.USAGE_ERROR
    run.stderr.fnmatch_lines([message])
