#!/usr/bin/env python3
"""Times whole runs of PETSc's tutorial ex13, in 3D, without and with the two options that choose Sumac."""

import argparse
import re
import subprocess
import time
from pathlib import Path


def run(command: list[str], samples: int) -> tuple[float, str]:
    """Gives the least seconds, and the size of the system."""
    seconds = []
    for _ in range(samples):
        start = time.perf_counter()
        output = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
        seconds.append(time.perf_counter() - start)
    return min(seconds), re.findall(r"rows=(\d+)", output)[-1]


def plot(degrees: list[int], seconds: dict[str, list[float]], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="degree", ylabel="seconds for the whole run", xticks=degrees)
    for shift, (name, times) in zip((-0.2, 0.2), seconds.items()):
        axes.bar_label(axes.bar([degree + shift for degree in degrees], times, 0.4, label=name), fmt="%.2g")
    axes.margins(y=0.12)
    axes.legend(loc="upper left")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ex13", type=Path)
    parser.add_argument("plugin", type=Path, help="libsumac.so")
    parser.add_argument("--nodes", type=int, default=36, help="about so many a direction")
    parser.add_argument("--degrees", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--samples", type=int, default=2, help="a first run of Sumac fills its cache, and is not one")
    parser.add_argument("--plot", type=Path, help="a file such as whole_run.png")
    parser.add_argument("--title", default="PETSc's tutorial ex13, unchanged")
    arguments = parser.parse_args()
    seconds: dict[str, list[float]] = {"PETSc": [], "with Sumac's two options": []}
    print("degree,dofs,petsc_seconds,sumac_seconds,first_sumac_seconds")
    for degree in arguments.degrees:
        cells = ",".join([str(max(arguments.nodes // degree, 2))] * 3)
        options = f"-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces {cells} -potential_petscspace_degree {degree}"
        options += " -ksp_type cg -ksp_rtol 1e-9 -snes_error_if_not_converged -snes_view"
        command = [str(arguments.ex13.resolve()), *options.split()]
        chosen = [*command, "-dll_append", str(arguments.plugin), "-dm_mat_type", "sumac"]
        (theirs, dofs), (first, _), (ours, _) = map(
            run, (command, chosen, chosen), (arguments.samples, 1, arguments.samples)
        )
        for times, own in zip(seconds.values(), (theirs, ours)):
            times.append(own)
        print(f"{degree},{dofs},{theirs:.3g},{ours:.3g},{first:.3g}", flush=True)
    if arguments.plot:
        plot(arguments.degrees, seconds, arguments.title, arguments.plot)


if __name__ == "__main__":
    main()
