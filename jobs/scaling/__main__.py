"""Runs scaling studies of foxgrid, and plots them or a solve's history."""

import argparse
import importlib.util
import shlex
import sys
from pathlib import Path

from description import Study, UsageError, read_description
from history import read_history
from launchers import JOBS, Launcher, submit, wait_for
from measures import findings_of
from page import as_html
from runs import RunError, missing_runs, run_point, write_whole
from tables import as_csv
from titles import study_title
from verdict import verdict

HAS_MATPLOTLIB = importlib.util.find_spec("matplotlib") is not None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scale.sh", description=__doc__)
    commands = parser.add_subparsers(dest="action", required=True)
    run = commands.add_parser("run", help="make the runs that are missing, then the report")
    report = commands.add_parser("report", help="make the report from the runs so far")
    for command in (run, report):
        command.add_argument("description", type=Path, help="an INI file; see docs/scaling.md")
        command.add_argument("-o", "--output", type=Path, help="a folder (DESCRIPTION-results)")
        command.add_argument("--png", action="store_true", help="save each study's plots too")
    run.add_argument(
        "--launcher",
        choices=["mpirun", "slurm", "allocation"],
        default="mpirun",
        help="slurm submits a job for each point; allocation uses the job that this runs in",
    )
    run.add_argument("--foxgrid", type=Path, default=JOBS.parent / "build/bin/foxgrid")
    run.add_argument("--mpirun", help="another launcher, such as 'mpiexec -n {ranks}'")
    run.add_argument("--sbatch", default="", help="for submit.sh, as in --sbatch='--gpu --time=9'")
    run.add_argument("--wait", action="store_true", help="for the Slurm jobs to end")
    run.add_argument("--study", help="run only this study")
    run.add_argument("--ranks", type=int, help="run only this number of ranks")
    history = commands.add_parser("history", help="plot files of foxgrid solve --history")
    history.add_argument("files", type=Path, nargs="+")
    history.add_argument("-o", "--output", type=Path, default=Path("history.png"))
    return parser.parse_args()


def plot_history(files: list[Path], output: Path) -> None:
    curves = {label: curve for path in files for label, curve in read_history(path).items()}
    if output.suffix not in (".png", ".svg", ".pdf"):
        raise UsageError(f"{output} must end in .png, .svg or .pdf")
    if not HAS_MATPLOTLIB:
        raise UsageError("plots need matplotlib")
    import plots

    output.write_bytes(plots.rendered(plots.history_figure(curves), output.suffix[1:]))
    print(f"Wrote {output}")


def write_report(studies: list[Study], folder: Path, png: bool) -> None:
    everything = [findings_of(study, folder) for study in studies]
    write_whole(folder / "results.csv", as_csv(everything))
    pictures = {}
    for findings in (each for each in everything if each.points):
        name = findings.study.name
        print(f"{name}: {verdict(findings)}")
        if HAS_MATPLOTLIB:
            import plots

            figure = plots.study_figure(findings)
            pictures[name] = plots.rendered(figure, "svg")
            if png:
                plots.add_title(figure, study_title(findings))
                (folder / f"{name}.png").write_bytes(plots.rendered(figure, "png"))
    write_whole(folder / "report.html", as_html(everything, pictures))
    lack = "" if HAS_MATPLOTLIB else ", with no plots, as there is no matplotlib"
    print(f"Wrote {folder / 'results.csv'} and {folder / 'report.html'}{lack}")


def run_studies(studies: list[Study], options: argparse.Namespace, folder: Path) -> bool:
    """Returns whether nothing failed."""
    points = [
        (study, ranks)
        for study in studies
        for ranks in study.ranks
        if options.study in (None, study.name) and options.ranks in (None, ranks)
    ]
    if not points:
        raise UsageError(f"{options.description} has no point with that --study and --ranks")
    launcher = Launcher(options.foxgrid, options.launcher == "allocation", options.mpirun)
    succeeded = True
    jobs = {}
    for study, ranks in points:
        if options.launcher == "slurm" and not study.simulated:
            if missing_runs(study, ranks, folder):
                job = submit(study, ranks, options.description, folder, shlex.split(options.sbatch))
                jobs[job] = study, ranks
                print(f"{study.name} on {ranks}: job {job}")
        elif not launcher.can_run(study, ranks):
            print(f"{study.name} on {ranks}: left out, as this job is too small", file=sys.stderr)
        else:
            try:
                run_point(study, ranks, launcher, folder)
            except RunError as error:
                print(f"{study.name} on {ranks} failed: {error}", file=sys.stderr)
                succeeded = False
    if options.wait and jobs:
        wait_for(set(jobs))
        for study, ranks in jobs.values():
            if missing_runs(study, ranks, folder):
                log = folder / study.name / f"job-{ranks}.out"
                print(f"{study.name} on {ranks} did not finish; see {log}", file=sys.stderr)
                succeeded = False
    return succeeded


def main() -> int:
    options = parse_arguments()
    if options.action == "history":
        plot_history(options.files, options.output)
        return 0
    studies = read_description(options.description)
    folder = options.output or Path(f"{options.description.stem}-results")
    succeeded = options.action == "report" or run_studies(studies, options, folder)
    write_report(studies, folder, options.png)
    return 0 if succeeded else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (UsageError, OSError) as problem:
        print(f"scale.sh: error: {problem}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(130)
