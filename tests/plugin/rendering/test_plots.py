"""The plots of a claim's tables, and the small plots of its checks."""

import re
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_claims.record import Plot
from pytest_claims.rendering import plots, readings, strips
from pytest_claims.rendering.tables import Joined
from tests.support.sample_report import figure, near, result

NUMBERS = st.none() | st.floats(-1e12, 1e12)
CELLS = NUMBERS | st.text(max_size=4) | st.tuples(NUMBERS, NUMBERS, NUMBERS)


def labels(kind, rows, unit="", **more):
    plot = Plot(table="t", kind=kind, caption="c", x="x", y=["y"], **more)
    [image] = plots.draw(plot, Joined("t", [("x", ""), ("y", unit), ("by", "")], rows))
    return re.findall(r">([^<>]+)</text>", image.svg.decode())


@settings(max_examples=12)
@given(
    st.sampled_from(["line", "bar", "scatter", "heatmap"]),
    st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1, max_size=4),
)
def test_any_table_can_be_drawn(kind, rows):
    plot = Plot(table="t", kind=kind, caption="c", x="a", y=["b"], printed=["c"], by="d")
    for image in plots.draw(plot, Joined("t", [(name, "") for name in "abcd"], rows)):
        assert ElementTree.fromstring(image.svg).tag.endswith("svg")


def test_numbered_labels_rise_and_others_keep_their_order():
    for given_order, drawn in [
        (["L1", "L10", "L2"], ["L1", "L2", "L10"]),
        (["few", "all", "5"], ["few", "all", "5"]),
    ]:
        assert labels("line", [[x, 0.5, ""] for x in given_order])[:3] == drawn


def test_a_signed_heat_map_is_centred_on_zero():
    found = labels("heatmap", [["a", -0.1, "c"], ["b", 0.8, "c"]], by="by")
    assert {"-0.8", "0", "0.8"} <= set(found)


def test_a_heat_map_shows_no_negative_zero():
    found = labels("heatmap", [["a", -1e-6, "c"], ["b", 0.8, "c"]], by="by")
    assert [label for label in found if label.endswith("0.00")] == ["0.00"]


def test_the_axis_of_a_share_stays_within_what_a_share_can_be():
    def check(expect):
        expect.figure("share", near(0.5, 0.1), printed=(0, 1), abs=0.05, unit="%")

    [reading] = readings.every([result("s.a", "A.", check)])
    assert strips.Axis.of(reading).labels == ("0%", "100%")


def test_a_number_that_cannot_be_compared_is_not_drawn():
    [reading] = readings.every([result("s.a", "A.", figure("n", 3, 90, incomparable="why"))])
    strip = strips.Axis.of(reading).strip(reading.check)
    assert (strip.printed, strip.region) == (None, None)
