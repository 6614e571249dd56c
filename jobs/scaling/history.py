"""Reads the files that `foxgrid solve --history` writes."""

import csv
from pathlib import Path

from description import UsageError


def read_history(path: Path) -> dict[str, list[tuple[int, float]]]:
    """The iterations and residuals of each load case, by a label for the legend."""
    cases: dict[str, list[tuple[int, float]]] = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        rows = csv.DictReader(lines)
        try:
            for row in rows:
                point = int(row["iteration"]), float(row["relative_residual"])
                cases.setdefault(row.get("load_case", "1"), []).append(point)
        except (KeyError, TypeError, ValueError, csv.Error) as error:
            raise UsageError(
                f"{path}, line {rows.line_num}: expected the columns iteration and "
                "relative_residual, as foxgrid solve --history writes them"
            ) from error
    if not cases:
        raise UsageError(f"{path} has no iterations")
    if len(cases) == 1:
        return {str(path): next(iter(cases.values()))}
    return {f"{path}, load case {case}": curve for case, curve in cases.items()}
