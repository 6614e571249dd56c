"""Names a study's task and its problem, from what the runs said of themselves."""

from measures import Findings, Point
from runs import Result
from units import counted

TASKS = {
    "gemm": "a dense matrix product",
    "scan": "a prefix scan",
    "select": "a selection from an array",
    "partition": "a partition of an array",
}
METHODS = {
    "cg": "CG",
    "pipelined-cg": "pipelined CG",
    "jacobi": "Jacobi iteration",
    "gauss-seidel": "Gauss-Seidel iteration",
    "sor": "SOR",
    "cholesky": "a Cholesky factorization",
}
PRECONDITIONERS = {
    "jacobi": "a Jacobi preconditioner",
    "block-jacobi": "a block Jacobi preconditioner",
    "ssor": "an SSOR preconditioner",
    "amg": "algebraic multigrid",
}


def task_name(task: str, result: Result) -> str:
    if task != "solve":
        return TASKS[task]
    method, precond = result["method"], result["precond"]
    name = METHODS.get(method, f"the {method} method")
    if precond == "none" or method in ("jacobi", "gauss-seidel", "sor", "cholesky"):
        return name
    return f"{name} with {PRECONDITIONERS.get(precond, f'the {precond} preconditioner')}"


def problem_size(findings: Findings, point: Point) -> str:
    result = findings.result_of(point)
    if findings.study.task == "solve":
        return counted(result["rows"], "unknown")
    if findings.study.task != "gemm":
        return counted(result["count"], "item")
    m, n, k = result["m"], result["n"], result["k"]
    return f"order {n:,}" if m == n == k else f"m = {m:,}, n = {n:,}, k = {k:,}"


def study_title(findings: Findings) -> str:
    study = findings.study
    if not findings.points:
        return study.title or study.name
    first = findings.points[0]
    task = task_name(study.task, findings.result_of(first))
    size = problem_size(findings, first)
    if study.kind == "weak":
        size = f"from {size} on {counted(first.ranks, 'rank')}"
    title = study.title or f"{study.kind.capitalize()} scaling of {task}, {size}"
    # A picture may be shown without the page's cautions.
    return title + " (simulated)" * first.simulated


def report_title(studies: list[Findings]) -> str:
    given = [each.study.report_title for each in studies if each.study.report_title]
    most = max((point.ranks for each in studies for point in each.fair_points), default=0)
    simulated = all(each.study.simulated for each in studies)
    reach = f" on up to {counted(most, 'simulated rank' if simulated else 'rank')}"
    return given[0] if given else "How foxgrid scales" + reach * (most > 1)
