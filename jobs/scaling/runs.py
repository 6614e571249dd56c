"""Runs a study's points, and keeps each run's JSON in a file, so that none is made twice."""

import hashlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from description import Study
from launchers import Launcher

Result = dict[str, Any]  # what foxgrid --json prints


class RunError(Exception):
    """foxgrid, or its launcher, has failed."""


def write_whole(path: Path, text: str) -> None:
    """Neither a kill nor another job that writes the same file leaves a part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.{os.uname().nodename}.{os.getpid()}")
    staged.write_text(text, encoding="utf-8")
    staged.replace(path)


@dataclass(frozen=True)
class Run:
    study: Study
    label: str
    ranks: int
    arguments: list[str]

    def path(self, folder: Path) -> Path:
        """It changes with whatever would change the result."""
        cluster = self.study.cluster.read_text() if self.study.cluster else None
        settings = json.dumps([self.arguments, self.study.threads, cluster])
        digest = hashlib.sha256(settings.encode()).hexdigest()[:8]
        return folder / self.study.name / f"{self.ranks}-{digest}-{self.label}.json"

    def stored(self, folder: Path) -> Result | None:
        try:
            result: Result = json.loads(self.path(folder).read_text(encoding="utf-8"))
        except (FileNotFoundError, ValueError):
            return None
        return result

    def execute(self, launcher: Launcher) -> str:
        command = [*launcher.command(self.study, self.ranks), *self.arguments]
        command += ["--json", "--quiet", "--threads", str(self.study.threads)]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False
        )
        if done.returncode != 0:
            raise RunError(f"exit code {done.returncode}: {done.stderr.strip()[:2000]}")
        try:
            ranks = json.loads(done.stdout)["ranks"]
        except ValueError as error:
            raise RunError(f"the output is not one JSON object: {done.stdout[:200]}") from error
        if ranks != self.ranks:
            raise RunError(f"the launcher started {ranks} ranks, not {self.ranks}")
        return done.stdout


def timed_runs(study: Study, ranks: int) -> list[Run]:
    return [Run(study, f"run{i + 1}", ranks, study.arguments(ranks)) for i in range(study.repeats)]


def shared_options(study: Study, *names: str) -> list[str]:
    pairs = [(name, study.option(name)) for name in ("--device", "--transport", "--simd", *names)]
    return [word for name, value in pairs if value for word in (name, value)]


def limit_run(study: Study, ranks: int) -> Run | None:
    """Measures the BLAS on one rank, or the memory under as many ranks as the point has."""
    if study.task == "gemm":
        arguments = ["bench", "gemm", "--count", "2048", "--repeats", "3"]
        return Run(study, "limit", 1, arguments + shared_options(study, "--precision"))
    if study.task != "solve":
        return None  # `bench` times a plain copy beside a primitive
    ranks = 1 if study.simulated else ranks  # simulated nodes are alike, and share nothing
    items = 2**24 * ranks * study.threads
    arguments = ["bench", "load", "--count", str(items), "--repeats", "5"]
    return Run(study, "limit", ranks, arguments + shared_options(study))


def model_run(study: Study) -> Run | None:
    """The cost model knows a product, and CG with a diagonal preconditioner."""
    is_cg = study.option("--method") in (None, "cg") and study.option("--precond") == "jacobi"
    is_known = study.task == "gemm" or (study.task == "solve" and is_cg)
    if not is_known or study.kind != "strong" or study.model_ranks == 1 or len(study.command) < 2:
        return None
    arguments = ["bench", "network", study.arguments(study.model_ranks)[1], "--repeats", "3"]
    arguments += ["--layout", "dense" if study.task == "gemm" else "sparse", "--iterations", "32"]
    return Run(study, "model", study.model_ranks, arguments + shared_options(study, "--precision"))


def missing_runs(study: Study, ranks: int, folder: Path) -> list[Run]:
    return [run for run in timed_runs(study, ranks) if run.stored(folder) is None]


def run_point(study: Study, ranks: int, launcher: Launcher, folder: Path) -> None:
    def say(text: str) -> None:
        print(f"{study.name} on {ranks}: {text}", file=sys.stderr, flush=True)

    missing = missing_runs(study, ranks, folder)
    for _ in range(study.warmups if missing else 0):
        say("warming up")
        missing[0].execute(launcher)
    # The probes go first, so that a point whose runs are all there is complete.
    for probe in (
        limit_run(study, ranks),
        model_run(study) if ranks == study.model_ranks else None,
    ):
        if probe and probe.stored(folder) is None:
            say(f"measuring the {probe.label}")
            try:
                write_whole(probe.path(folder), probe.execute(launcher))
            except RunError as error:
                say(f"going on without the {probe.label}: {error}")
    for run in missing:
        say(f"{run.label} of {study.repeats}")
        write_whole(run.path(folder), run.execute(launcher))
