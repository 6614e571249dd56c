"""Numbers as a reader expects them, with no exponents."""

import math


def rounded(value: float, digits: int = 3) -> str:
    """To that many significant digits, but a whole part is never cut short."""
    if value == 0:
        return "0"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_bytes(count: float) -> str:
    for power, unit in ((4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if count >= 1024**power:
            return f"{rounded(count / 1024**power)} {unit}"
    return counted(round(count), "byte")


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def rank_counts(counts: list[int]) -> str:
    """Such as "1, 2 and 4 ranks"."""
    return listed([f"{count:,}" for count in counts]) + (" rank" if counts == [1] else " ranks")
