"""Real activations for the benchmarks, from the cache that `pytest claims/` fills."""

import argparse
from pathlib import Path

from pytest_claims.fixtures.neurons.corpus import BUNDLED_CORPUS, read_corpus
from pytest_claims.fixtures.neurons.encoder import ClsEncoder
from pytest_claims.fixtures.neurons.experiments import Experiments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus", type=Path, default=BUNDLED_CORPUS)


def experiments_for(args: argparse.Namespace) -> Experiments:
    return Experiments(read_corpus(args.corpus), ClsEncoder())
