"""Numbers in English words, and the ways to write an answer."""

from fractions import Fraction

SMALL = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
PARTS = {2: "half", 3: "third", 4: "fourth", 5: "fifth", 8: "eighth", 9: "ninth", 12: "twelfth"}
GLYPHS = {"1/2": "½", "1/3": "⅓", "2/3": "⅔", "1/4": "¼", "3/4": "¾", "1/5": "⅕", "1/8": "⅛"}


def spelled(n: int) -> str:
    """Between -999 and 999."""
    if n < 0:
        return f"negative {spelled(-n)}"
    if n >= 100:
        return f"{SMALL[n // 100]} hundred" + (f" {spelled(n % 100)}" if n % 100 else "")
    return SMALL[n] if n < 20 else TENS[n // 10 - 2] + (f"-{SMALL[n % 10]}" if n % 10 else "")


def in_words(value: Fraction) -> str:
    top, bottom = value.as_integer_ratio()
    if bottom == 1:
        return spelled(top)
    *tens, unit = spelled(bottom).split("-")
    last = bottom % 10 if tens else bottom
    part = "-".join([*tens, PARTS.get(last) or f"{unit.replace('ty', 'tie')}th"])
    return f"{spelled(top)} {part if abs(top) == 1 else part.replace('half', 'halve') + 's'}"


def spellings(value: Fraction) -> list[str]:
    """In digits first."""
    digits, words = str(value), in_words(value)
    found = [digits, words, words.replace("-", " "), words.replace("hundred ", "hundred and ")]
    if value.denominator == 1:
        found += [f"{digits}.0", f"{digits}.00"]
    else:
        top, bottom = value.as_integer_ratio()
        found += [f"{top} / {bottom}", rf"\frac{{{top}}}{{{bottom}}}", GLYPHS.get(digits, digits)]
        found += ["-".join(words.rsplit(" ", 1)), words.replace("fourth", "quarter")]
        found += [f"a {w[4:]}" for w in found if w.startswith("one ")]
        if 10**4 % bottom == 0:
            decimal = f"{float(value):g}"
            found += [decimal, f"{decimal}0", decimal.removeprefix("0"), f"{float(value) * 100:g}%"]
        else:
            found += [f"{float(value):.{places}f}" for places in (2, 3, 4)]
    found += [word.replace("negative", "minus") for word in found]
    return list(dict.fromkeys(found))
