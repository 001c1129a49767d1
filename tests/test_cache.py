import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_claims import EvidenceError, Journal
from pytest_claims.analysis.intervals import Estimate
from pytest_claims.fixtures.cache import TEXTS_PER_SHARD, Cache
from pytest_claims.fixtures.versions import code_digest
from tests.planted import PlantedEncoder

TEXTS = [f"text {i}" for i in range(300)]


def truncate(data):
    return data[: len(data) // 2]


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def test_each_text_is_encoded_once_and_comes_back_in_place(cache):
    encoder, wanted = PlantedEncoder(width=2), [*TEXTS[::-1], TEXTS[5]]
    cache.activations(encoder, TEXTS[:100])
    found = cache.activations(encoder, wanted)
    assert sorted(encoder.seen) == sorted(TEXTS)
    np.testing.assert_array_equal(found, [encoder.encode(text) for text in wanted])


def test_another_encoder_misses(cache):
    cache.activations(PlantedEncoder(width=2), TEXTS)
    other = PlantedEncoder(width=2, shift=9)
    cache.activations(other, TEXTS)
    assert other.seen == TEXTS


def test_an_interrupted_run_resumes(cache, tmp_path):
    class Interrupted(PlantedEncoder):
        def encode(self, text):
            if len(self.seen) == TEXTS_PER_SHARD + 10 and self is not encoder:
                raise KeyboardInterrupt
            return super().encode(text)

    encoder = Interrupted(width=2)
    with pytest.raises(KeyboardInterrupt):
        cache.activations(Interrupted(width=2), TEXTS)
    later = Cache(tmp_path / "cache", Journal())
    for _ in range(2):
        later.activations(encoder, TEXTS)
    assert encoder.seen == TEXTS[TEXTS_PER_SHARD:]
    [stage] = later.journal.stages.values()
    assert (stage.cached, stage.computed) == (TEXTS_PER_SHARD, len(encoder.seen))


def test_concurrent_runs_share_the_work(tmp_path):
    encoder = PlantedEncoder(width=2)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Cache(tmp_path, Journal()).activations(encoder, TEXTS), range(3)))
    assert encoder.seen == TEXTS


@pytest.mark.parametrize("damage", [truncate, flip_a_bit, lambda data: b""])
def test_damaged_files_are_computed_again(cache, damage):
    def everything():
        result = cache.result("fit", Estimate, 1, lambda: Estimate(1.5, -np.inf, 2))
        return result, np.array(cache.activations(PlantedEncoder(width=50), TEXTS[:20])).tolist()

    sound = everything()
    for path in [*cache.folder.rglob("*.npz"), *cache.folder.rglob("*.gz")]:
        path.write_bytes(damage(path.read_bytes()))
    assert everything() == sound
    assert [stage.computed for stage in cache.journal.stages.values()] == [2, 40]


def test_results_are_keyed_by_their_inputs(cache):
    inputs = [np.arange(3), np.arange(3), np.arange(3.0), np.arange(1, 4)]
    assert [cache.result("s", int, x, lambda i=i: i) for i, x in enumerate(inputs)] == [0, 0, 2, 3]


def test_numpy_scalars_read_back(cache):
    found = [cache.result("s", Estimate, 1, lambda i=i: Estimate(*np.ones(3) + i)) for i in (0, 1)]
    assert found == [Estimate(1, 1, 1)] * 2


def test_an_edit_to_any_helper_changes_the_key(tmp_path):
    (tmp_path / "__init__.py").touch()
    digests = set()
    for source in ("TOP = 5", "TOP = 6"):
        (tmp_path / "helper.py").write_text(source)
        digests.add(code_digest(str(tmp_path / "__init__.py")))
    assert len(digests) == 2


def test_an_unwritable_cache_is_named(tmp_path):
    (tmp_path / "a file").touch()
    with pytest.raises(EvidenceError, match="--claims-cache"):
        Cache(tmp_path / "a file", Journal()).result("s", int, 1, lambda: 1)


@pytest.mark.parametrize(("shift", "n_encoded"), [(0, 5), (0.01, 5 + 300)])
def test_activations_outlive_a_change_of_code_only_if_it_gives_the_same(tmp_path, shift, n_encoded):
    class Edited(PlantedEncoder):  # the same identity, from another module
        def encode(self, text):
            return super().encode(text) + shift

    Cache(tmp_path, Journal()).activations(PlantedEncoder(width=2), TEXTS)
    encoder = Edited(width=2)
    found = Cache(tmp_path, Journal()).activations(encoder, TEXTS)
    assert n_encoded <= len(encoder.seen) <= n_encoded + 5 * bool(shift)
    np.testing.assert_array_equal(found, [encoder.encode(text) for text in TEXTS])


@settings(max_examples=300)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7), st.booleans())
def test_no_flipped_bit_or_cut_changes_what_comes_back(place, bit, cut):
    def everything():
        cache = Cache(Path(folder), Journal())
        found = cache.activations(PlantedEncoder(width=1), TEXTS[:3])
        return np.array(found).tolist(), cache.result(
            "s", np.ndarray, 1, lambda: np.eye(2)
        ).tolist()

    with tempfile.TemporaryDirectory() as folder:
        sound = everything()
        for path in [*Path(folder).rglob("*.npz"), *Path(folder).rglob("*.gz")]:
            content = bytearray(path.read_bytes())
            content[at := int(place * len(content))] ^= 1 << bit
            path.write_bytes(content[:at] if cut else content)
        assert everything() == sound


@given(st.lists(st.lists(st.text(max_size=3), min_size=1), min_size=1, max_size=4))
def test_any_requests_get_their_own_texts_each_encoded_once(requests):
    class AnyText(PlantedEncoder):
        def encode(self, text):
            return super().encode(f"x {text}")

    encoder, fresh = AnyText(width=1), AnyText(width=1)
    with tempfile.TemporaryDirectory() as folder:
        for texts in requests:
            found = Cache(Path(folder), Journal()).activations(encoder, texts)
            np.testing.assert_array_equal(found, fresh.load()(texts))
    assert sorted(encoder.seen) == sorted(set(fresh.seen))
