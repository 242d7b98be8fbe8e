#!/usr/bin/env python3
"""Turns the CSV of bps into a table of ratios and, with matplotlib, a plot."""

import argparse
import csv
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

COLUMNS = {"local": "local_gdofs", "MatMult": "matmult_gdofs", "cg": "cg_gdofs", "sumaccg": "sumaccg_gdofs"}

Row = dict[str, str]


@dataclass
class Case:
    """The rows of one problem, mesh, degree and size."""

    degree: int
    dofs: int
    rows: list[Row]

    def sumac(self, column: str) -> float:
        return best([row for row in self.rows if row["contender"] == "sumac"], COLUMNS[column])

    def libceed(self, column: str) -> float:
        """Its best back end. It has no fused solver, so sumaccg is set against its cg."""
        rows = [row for row in self.rows if row["contender"].startswith("/")]
        return best(rows, COLUMNS["cg" if column == "sumaccg" else column])


def best(rows: list[Row], column: str) -> float:
    return max((float(row[column]) for row in rows if row[column]), default=0.0)


def read_families(paths: list[Path]) -> dict[str, list[Case]]:
    """Gives, for each problem and mesh, the largest case of each degree."""
    cases: dict[tuple[str, int, int], list[Row]] = defaultdict(list)
    for path in paths:
        lines = [line for line in path.read_text(encoding="utf-8-sig").splitlines() if not line.startswith("#")]
        for row in csv.DictReader(lines):
            if (row.get("degree") or "").isdigit():
                cases[f"{row['problem']} {row['mesh']}", int(row["degree"]), int(row["dofs"])].append(row)
    families: dict[str, dict[int, Case]] = defaultdict(dict)
    for (name, degree, dofs), rows in sorted(cases.items()):
        families[name][degree] = Case(degree, dofs, rows)
    return {name: list(by_degree.values()) for name, by_degree in families.items()}


def print_ratios(families: dict[str, list[Case]], lowest_degree: int) -> None:
    print("| Problem | Degrees | " + " | ".join(COLUMNS) + " | least for MatMult |")
    print("|---" * (len(COLUMNS) + 3) + "|")
    for name, family in families.items():
        cases = [case for case in family if case.degree >= lowest_degree and case.libceed("MatMult") > 0]
        if not cases:
            continue
        ratios = {column: [case.sumac(column) / case.libceed(column) for case in cases] for column in COLUMNS}
        figures = [geometric_mean(each) for each in ratios.values()] + [min(ratios["MatMult"])]
        degrees = ",".join(str(case.degree) for case in cases)
        print(f"| {name} | {degrees} | " + " | ".join(f"{figure:.2f}" for figure in figures) + " |")


def plot(families: dict[str, list[Case]], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    columns = min(len(families), 3)
    rows = -(-len(families) // columns)
    figure = Figure(figsize=(3.4 * columns, 2.6 * rows + 0.4), layout="constrained")
    figure.suptitle(title)
    for place, (name, cases) in enumerate(families.items()):
        axes = figure.add_subplot(rows, columns, place + 1, title=name, xlabel="degree", ylabel="GDoF/s")
        peers = [case for case in cases if case.libceed("MatMult") > 0]
        axes.plot([case.degree for case in cases], [case.sumac("MatMult") for case in cases], "o-", label="Sumac")
        axes.plot([case.degree for case in peers], [case.libceed("MatMult") for case in peers], "s-", label="libCEED")
        axes.set_xticks([case.degree for case in cases])
        axes.set_ylim(bottom=0)
        if place == 0:
            axes.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, nargs="+", help="what bps printed")
    parser.add_argument("--lowest-degree", type=int, default=2, help="of the geometric means")
    parser.add_argument("--mesh", default="", help="take only this one")
    parser.add_argument("--plot", type=Path, help="a file such as matmult.png")
    parser.add_argument("--title", default="MatMult")
    arguments = parser.parse_args()
    families = {
        name: cases for name, cases in read_families(arguments.csv).items() if arguments.mesh in ("", name.split()[1])
    }
    if not families:
        sys.exit("report.py: the files hold no such rows of bps.")
    print_ratios(families, arguments.lowest_degree)
    if arguments.plot:
        plot({name: cases for name, cases in families.items() if len(cases) > 2}, arguments.title, arguments.plot)


if __name__ == "__main__":
    main()
