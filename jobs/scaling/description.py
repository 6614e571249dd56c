"""Studies, as an INI file describes them. docs/scaling.md lists the keys."""

import configparser
import re
import shlex
from dataclasses import dataclass, fields
from pathlib import Path


class UsageError(Exception):
    """A mistake in what the user gave, which is reported without a traceback."""


@dataclass(frozen=True)
class Study:
    name: str
    command: tuple[str, ...]  # foxgrid's arguments, where {n} stands for the size
    ranks: tuple[int, ...]  # in rising order
    kind: str
    size: int  # at the first number of ranks
    dimensions: int  # a weak study keeps size ** dimensions / ranks as it is
    threads: int
    warmups: int
    repeats: int
    cluster: Path | None  # a SimGrid platform to simulate
    model_ranks: int  # where the cost model is fitted
    title: str  # of the study's section; if it is empty, the runs give one
    report_title: str  # of the whole page

    @property
    def task(self) -> str:
        """Such as solve, gemm or scan, whether or not `bench` runs it."""
        return self.command[1 if self.command[0] == "bench" else 0]

    @property
    def is_benchmark(self) -> bool:
        """Its runs repeat a kernel on data that they make, so only the kernel's time counts."""
        return self.command[0] == "bench"

    @property
    def simulated(self) -> bool:
        return self.cluster is not None

    def size_on(self, ranks: int) -> int:
        growth: float = (ranks / self.ranks[0]) ** (1 / self.dimensions)
        return round(self.size * growth) if self.kind == "weak" else self.size

    def arguments(self, ranks: int) -> list[str]:
        return [word.replace("{n}", str(self.size_on(ranks))) for word in self.command]

    def option(self, name: str) -> str | None:
        words = [part for word in self.command for part in word.split("=", 1)]
        return words[words.index(name) + 1] if name in words[:-1] else None


PRIMITIVES = ("scan", "select", "partition")
COMMANDS = [("solve",), ("gemm",)] + [(*bench, p) for p in PRIMITIVES for bench in ((), ("bench",))]


def whole_number(key: str, text: str, least: int) -> int:
    if not re.fullmatch("[0-9]+", text) or int(text) < least:
        raise ValueError(f"{key} has '{text}', but needs a whole number from {least}")
    return int(text)


def read_study(section: configparser.SectionProxy, folder: Path) -> Study:
    keys = [field.name for field in fields(Study)[1:]]
    if unknown := sorted(set(section) - set(keys)):
        raise ValueError(f"there is no key '{unknown[0]}'; the keys are {', '.join(keys)}")
    if not re.fullmatch(r"\w[\w.-]*", section.name):
        raise ValueError("a study's name must consist of letters, digits, '-', '_' and '.'")

    def number(key: str, default: int, least: int = 1) -> int:
        return whole_number(key, section[key], least) if key in section else default

    command = tuple(shlex.split(section.get("command", "")))
    if not any(command[: len(start)] == start for start in COMMANDS):
        raise ValueError(f"command must start with one of: {', '.join(map(' '.join, COMMANDS))}")
    words = section.get("ranks", "").replace(",", " ").split()
    ranks = tuple(sorted({whole_number("ranks", word, 1) for word in words}))
    if not ranks:
        raise ValueError("it needs a list of rank counts, such as: ranks = 1 2 4")
    kind = section.get("kind", "strong")
    if kind not in ("strong", "weak"):
        raise ValueError(f"kind is '{kind}', but must be strong or weak")
    has_size = any("{n}" in word for word in command)
    if has_size != ("size" in section):
        raise ValueError("size and {n} in the command go together")
    if kind == "weak" and not (has_size and "dimensions" in section):
        raise ValueError("a weak study needs {n} in the command, size and dimensions")
    model_ranks = number("model_ranks", ranks[-1])
    if model_ranks not in ranks:
        raise ValueError(f"model_ranks is {model_ranks}, which is not one of the ranks")
    cluster = folder / section["cluster"] if "cluster" in section else None
    if cluster and not cluster.is_file():
        raise ValueError(f"the cluster {cluster} is not a file")
    return Study(
        name=section.name,
        command=command,
        ranks=ranks,
        kind=kind,
        size=number("size", 0),
        dimensions=number("dimensions", 1),
        threads=number("threads", 1),
        warmups=number("warmups", 1, least=0),
        repeats=number("repeats", 5),
        cluster=cluster,
        model_ranks=model_ranks,
        title=" ".join(section.get("title", "").split()),
        report_title=" ".join(section.get("report_title", "").split()),
    )


def read_description(path: Path) -> list[Study]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#",))
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"), source=str(path))
    except (configparser.Error, UnicodeError) as error:
        raise UsageError(f"{path}: {error}") from error
    studies = []
    for name in parser.sections():
        try:
            studies.append(read_study(parser[name], path.parent))
        except ValueError as error:
            raise UsageError(f"{path}, [{name}]: {error}") from error
    if not studies:
        raise UsageError(f"{path} has no study; start each with its [name]")
    return studies
