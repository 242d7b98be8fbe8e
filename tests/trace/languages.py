"""Compares traces of functions in C, C++ and Fortran with their native results, as several compilers build them."""
import sys

from toolchain import AVX2, AVX512, HERE, compare, parse_arguments

HARDENED = "-fstack-protector-all -fstack-clash-protection -D_FORTIFY_SOURCE=2"
QUICK = {
    "x86": {
        "functions.c": [
            "gcc -O0",
            f"gcc -O2 {HARDENED} -fcf-protection",
            "gcc -Os -fno-plt",
            f"gcc -O3 {AVX2}",
            f"gcc -O3 {AVX512}",
            "clang -O0",
            "clang -O2",
            f"clang -O3 {AVX2}",
            f"clang -O3 {AVX512}",
        ],
        "classes.cpp": ["gcc -O0", "gcc -O2", f"clang -O3 {AVX2}"],
        "procedures.f90": ["gcc -O0", "gcc -O2", f"gcc -O3 {AVX2}"],
    },
    "aarch64": {
        "functions.c": ["gcc -O0", f"gcc -O2 {HARDENED} -mbranch-protection=standard", "gcc -O3", "clang -O2"],
        "classes.cpp": ["gcc -O2"],
        "procedures.f90": ["gcc -O2"],
    },
}


def list_all_options(machine, name):
    processors = ["", "-msse4.2", AVX2, AVX512, f"{AVX512} -mprefer-vector-width=256"] if machine == "x86" else [""]
    families = ["gcc"] if name.endswith(".f90") else ["gcc", "clang"]
    levels = ["-O0", "-O1", "-O2", "-O3", "-Os", "-O3 -fno-math-errno -fno-trapping-math"]
    return [f"{family} {level} {processor}" for family in families for level in levels for processor in processors]


def main():
    arguments = parse_arguments(__doc__)
    results = [
        compare(arguments, HERE / "subjects" / name, options)
        for name, quick in QUICK[arguments.machine].items()
        for options in (list_all_options(arguments.machine, name) if arguments.long else quick)
    ]
    sys.exit(not all(results))


main()
