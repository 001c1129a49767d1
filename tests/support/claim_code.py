"""The source code of small claims, for a test to write into a project."""

_ONE = '{marks}\n@claim("s.{0}")\ndef test_{0}():\n    "It holds."\n    {first}\n    assert 1\n'


def source(*names, marks="", first=""):
    """A test file with a claim that holds for each name. `first` is each body's first line."""
    return "".join(_ONE.format(name, marks=marks, first=first) for name in names)


def effect(value, above=0, name="e"):
    """A line that checks an effect, whose interval is the value ± 1."""
    measured = f"Estimate({value}, {value} - 1, {value} + 1)"
    return f"expect.effect({name!r}, {measured}, above={above}, drift=0.5)"
