"""The ways to start foxgrid on some ranks."""

import os
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from description import Study, UsageError

JOBS = Path(__file__).resolve().parents[1]


def physical_cores() -> int:
    def core_of(thread: int) -> str:
        siblings = Path(f"/sys/devices/system/cpu/cpu{thread}/topology/thread_siblings_list")
        return siblings.read_text() if siblings.exists() else str(thread)

    return len({core_of(thread) for thread in os.sched_getaffinity(0)})


@dataclass(frozen=True)
class Launcher:
    foxgrid: Path
    in_allocation: bool = False  # of Slurm, whose scripts then name the program and bind the ranks
    mpirun: str | None = None  # a command with {ranks} and {threads}, in place of Open MPI's

    def can_run(self, study: Study, ranks: int) -> bool:
        if not self.in_allocation or study.simulated:
            return True
        tasks = int(subprocess.check_output([JOBS / "slurm/tasks.sh"]))
        return ranks <= tasks and study.threads <= int(os.environ.get("SLURM_CPUS_PER_TASK", "1"))

    def command(self, study: Study, ranks: int) -> list[str]:
        """What goes before foxgrid's arguments."""
        if study.simulated:
            if not (JOBS / "simulate").is_dir():
                raise UsageError(f"{study.name} is simulated, so run it from foxgrid's source")
            cluster = f"FOXGRID_CLUSTER={study.cluster}"
            return ["env", cluster, str(JOBS / "simulate/run.sh"), str(ranks)]
        if self.in_allocation:
            return ["env", f"FOXGRID_RANKS={ranks}", str(JOBS / "slurm/launch.sh")]
        if not os.access(self.foxgrid, os.X_OK):
            raise UsageError(f"{self.foxgrid} is not a program; build it, or give --foxgrid")
        fits = ranks * study.threads <= physical_cores()
        template = self.mpirun or "mpirun -n {ranks} " + (
            "--map-by slot:PE={threads} --bind-to core"
            if fits
            else "--oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
        )
        line = template.replace("{ranks}", str(ranks)).replace("{threads}", str(study.threads))
        return [*shlex.split(line), str(self.foxgrid)]


def slurm(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise UsageError(f"{Path(command[0]).name} failed: {done.stderr.strip()}")
    return done.stdout.strip()


def queued_jobs() -> set[str]:
    return set(slurm("squeue", "--me", "--noheader", "--format=%i").split())


def submit(study: Study, ranks: int, description: Path, folder: Path, options: list[str]) -> str:
    """Returns the id of the job for this point, which is a new one unless one is in the queue."""
    note = folder / study.name / f"job-{ranks}"
    if note.exists() and note.read_text() in queued_jobs():
        return note.read_text()
    note.parent.mkdir(parents=True, exist_ok=True)
    answer = slurm(
        str(JOBS / "slurm/submit.sh"),
        "--parsable",
        f"--ntasks={ranks}",
        f"--cpus-per-task={study.threads}",
        f"--output={note.resolve()}.out",
        *options,
        "study",
        str(description.resolve()),
        f"--output={folder.resolve()}",
        f"--study={study.name}",
        f"--ranks={ranks}",
    )
    note.write_text(answer.split(";")[0])
    return note.read_text()


def wait_for(jobs: set[str]) -> None:
    pause = 0.5
    while jobs & queued_jobs():
        time.sleep(pause)
        pause = min(1.2 * pause, 60)
