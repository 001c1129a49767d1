"""How time and memory grow with the job: the 15 sound cells, and encoding."""

from collections.abc import Iterator
from functools import partial

from full_size import Noisy
from timing import Row, peak_gigabytes, timed

from pytest_claims.analysis.neurons.cells import cross_validate
from pytest_claims.fixtures.neurons.encoder import ClsEncoder
from pytest_claims.fixtures.neurons.experiments import Experiments


def rows(real: Experiments) -> Iterator[Row]:
    noisy = Noisy(real)
    cross_validate(noisy.sample(500), "sound")
    for n_rows in (750, 7500, 75_000):
        sample = noisy.sample(n_rows)
        seconds = timed(partial(cross_validate, sample, "sound"))[1]
        yield Row(
            f"15 sound cells of {n_rows:,} rows, with a peak of {peak_gigabytes():.1f} GB", seconds
        )

    encode, texts = ClsEncoder().load(), list(real.corpus.texts["text"])
    encode(texts[:8])
    for n_texts in (4, 40, 400):
        yield Row(f"Encoding {n_texts} texts", timed(partial(encode, texts[:n_texts]))[1])
