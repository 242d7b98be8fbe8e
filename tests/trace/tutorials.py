"""Checks that at least 98% of the pointwise functions in PETSc's SNES and TS tutorials are traced, and that none
differs from its native results. A function counts if it is traced in both two and three dimensions."""
import argparse
import hashlib
import re
import statistics
import subprocess
import sys
from pathlib import Path

from toolchain import AVX2, AVX512, build_pair, command_of, parse_arguments, skip

QUICK = {
    "gcc -O0": ["snes/ex17", "ts/ex45"],
    "gcc -O2": ["snes/ex77", "ts/ex53"],
    f"gcc -O3 {AVX512}": ["snes/ex56"],
    "clang -O2": ["snes/ex12", "ts/ex18"],
    f"clang -O3 {AVX2}": ["ts/ex77", "snes/ex62"],
}
LONG = [f"{family} {level}" for family in ["gcc", "clang"] for level in ["-O0", "-O2", f"-O3 {AVX2}", f"-O3 {AVX512}"]]
BROKEN = ("snes", "tutorials", "ex63.c")  # It does not compile.
# In three dimensions these index past arrays of their own, and so have no one right result.
ONLY_2D = re.compile("snes_ex27:f0_sensor_bd_primal|ts_ex48:g1_|ts_ex76:f0_conduct_bd_pipe")
# These write past a local variable, so two builds need not agree. Where two are compared, they count as not traced.
OVERRUNS = {"snes_ex27:f0_quadratic_bd_primal", "snes_ex27:f0_trig_bd_primal"}
FUNCTION = re.compile(
    r"\bvoid\s+(\w+)\s*\((\s*PetscInt\s+\w+\s*,\s*PetscInt\s+Nf\s*,[^()]*uOff_x[^()]*(?:\]|\*\s*\w+))\s*\)\s*\{"
)


def add_arguments(parser):
    parser.add_argument("--tutorials", type=Path, required=True, help="the folder that has snes/tutorials")
    parser.add_argument("--includes", default="", help="the folders of PETSc's and MPI's headers, with colons between")
    parser.add_argument("--flags", nargs=argparse.REMAINDER, default=[], help="what else builds a program with PETSc")


def write_table(arguments, tutorial):
    """Returns a source that has the tutorial, and a table of its pointwise functions."""
    name = "_".join(tutorial.relative_to(arguments.tutorials).with_suffix("").parts).replace("_tutorials", "")
    source = arguments.cache / f"{name}.c"
    includes = [flag for flag in arguments.flags if flag.startswith(("-I", "-D"))]
    text = subprocess.run(["gcc", "-E", "-P", "-w", *includes, tutorial], check=True, stdout=subprocess.PIPE, text=True)
    rows = []
    for function, parameters in FUNCTION.findall(text.stdout):
        has_normal = len(re.findall(r"[*[]", parameters)) == 14
        rows.append(f'{{(void (*)(void)){function}, "{name}:{function}", {has_normal:d}, sizeof(PetscInt)}},')
    head = [f"// {hashlib.sha256(text.stdout.encode()).hexdigest()}"]  # What is included changes the cache's key.
    head += ["#include <petscsys.h>", "#define main static unused_main", f'#include "{tutorial}"']
    table = ["struct { void (*function)(void); const char *name; int is_boundary, size_of_index; } entries[] = {"]
    source.write_text("\n".join([*head, *table, *rows, "{0}};", ""]))
    return source


def measure(arguments, options, sources):
    """Prints the figures of one build, and returns the numbers of all functions, of the traced and of the wrong."""
    libraries = [
        library for source in sources for library in build_pair(arguments, source, options, [*arguments.flags, "-lm"])
    ]
    output = subprocess.run([*command_of(arguments), *libraries], check=True, stdout=subprocess.PIPE, text=True).stdout
    lines = [line.split(" ", 4) for line in output.splitlines()]
    lines = [line for line in lines if line[2] == "2" or not ONLY_2D.match(line[1])]
    if libraries[0] != libraries[1]:
        lines = [["skipped", *line[1:]] if line[1] in OVERRUNS else line for line in lines]
    names, missed = {line[1] for line in lines}, {line[1] for line in lines if line[0] != "equal"}
    times = [int(line[3]) for line in lines]
    speed = f"in a median of {statistics.median(times):.0f} us and at most {max(times)} us"
    print(f"{options}: {len(names - missed)} of {len(names)}, {speed}", flush=True)
    for verdict, name, dim, _, reason in lines:
        if verdict != "equal":
            print(f"  {name} in {dim}D {verdict}: {reason}", flush=True)
    return len(names), len(names - missed), sum(line[0] == "differs" for line in lines)


def main():
    arguments = parse_arguments(__doc__, add_arguments)
    arguments.flags += [f"-I{folder}" for folder in arguments.includes.split(":") if folder]
    found = [
        path for part in ["snes", "ts"] for path in sorted((arguments.tutorials / part / "tutorials").rglob("ex*.c"))
    ]
    if not found:
        skip("this PETSc has no tutorials")
    if arguments.long:
        sources = [
            write_table(arguments, path)
            for path in found
            if FUNCTION.search(path.read_text()) and path.parts[-3:] != BROKEN
        ]
        builds = {options: sources for options in LONG}
    else:
        builds = {
            options: [
                write_table(arguments, arguments.tutorials / f"{name.replace('/', '/tutorials/')}.c") for name in names
            ]
            for options, names in QUICK.items()
        }
    count, traced, wrong = map(sum, zip(*(measure(arguments, *build) for build in builds.items())))
    print(f"{traced} of {count} functions are traced and equal their native results, and {wrong} differ.")
    sys.exit(wrong > 0 or traced < 0.98 * count)


main()
