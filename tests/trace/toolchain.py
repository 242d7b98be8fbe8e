"""Builds the libraries whose functions the tests trace, and runs the tests' programs on them."""
import argparse
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

SKIPPED = 77
HERE = Path(__file__).resolve().parent
AVX2, AVX512 = "-march=haswell", "-march=skylake-avx512 -mprefer-vector-width=512"
COMPILERS = {
    ("gcc", ".c"): "gcc",
    ("gcc", ".s"): "gcc",
    ("gcc", ".cpp"): "g++",
    ("gcc", ".f90"): "gfortran",
    ("clang", ".c"): "clang",
    ("clang", ".cpp"): "clang++",
}


def skip(reason):
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


def has_feature(name):
    return name in Path("/proc/cpuinfo").read_text().split()


def parse_arguments(description, add_more=lambda parser: None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--program", required=True, help="the test's program, built for the machine")
    parser.add_argument("--machine", choices=["x86", "aarch64"], default="x86")
    parser.add_argument("--emulator", help="for another machine: qemu-aarch64, which implies the cross compilers")
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps what is compiled")
    parser.add_argument("--long", action="store_true", help="run much more than CI does")
    add_more(parser)
    arguments = parser.parse_args()
    arguments.cache = arguments.cache.resolve()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    return arguments


def build(arguments, source, options, libraries=("-lm",)):
    """Returns a shared library. `options` starts with gcc or clang."""
    family, *flags = options.split()
    command = [COMPILERS[family, source.suffix]]
    if arguments.emulator:
        command = ["aarch64-linux-gnu-" + command[0]] if family == "gcc" else command + ["--target=aarch64-linux-gnu"]
    if not shutil.which(command[0]):
        skip(f"{command[0]} is not installed")
    texts = [path.read_text() for path in [source, *sorted(source.parent.glob("*.h"))]]
    compiler = Path(shutil.which(command[0]))
    key = hashlib.sha256(repr((texts, compiler, compiler.stat().st_mtime, command[1:], flags, libraries)).encode())
    command += [*flags, "-w", "-fPIC", "-shared", "-Wl,-z,lazy", str(source), *libraries]
    library = arguments.cache / f"{source.stem}-{key.hexdigest()[:16]}.so"
    if not library.exists():
        folder = library.with_suffix("")  # gfortran writes its modules where it runs.
        folder.mkdir(exist_ok=True)
        subprocess.run([*command, "-o", "partial.so"], check=True, cwd=folder)
        (folder / "partial.so").rename(library)
        shutil.rmtree(folder)
    return library


def build_pair(arguments, source, options, libraries=("-lm",)):
    """Returns a library to trace, and one with the same results that this machine can run."""
    if (AVX2 in options or AVX512 in options) and not has_feature("avx2"):
        skip("this processor lacks AVX2")
    if AVX512 not in options or has_feature("avx512vl"):
        return (build(arguments, source, options, libraries),) * 2
    # Unless it fuses products and sums, which it may do in other places, a compiler rounds alike for all processors.
    traced = options + " -ffp-contract=off"
    native = " ".join([options.split()[0], "-O1", AVX2, *(flag for flag in traced.split() if flag.startswith("-f"))])
    return build(arguments, source, traced, libraries), build(arguments, source, native, libraries)


def list_subjects(library):
    symbols = subprocess.run(["nm", "-D", "--defined-only", library], check=True, capture_output=True, text=True)
    return [name for name in symbols.stdout.split() if name.startswith(("exact_", "single_", "escapes_"))]


def command_of(arguments):
    return ([arguments.emulator, "-L", "/usr/aarch64-linux-gnu"] if arguments.emulator else []) + [arguments.program]


def run(arguments, title, *words):
    """Runs the test's program, and tells whether it passed."""
    print(f"{title}:", flush=True)
    return subprocess.run([*command_of(arguments), *map(str, words)]).returncode == 0


def compare(arguments, source, options):
    traced, native = build_pair(arguments, source, options)
    return run(arguments, f"{source.name}, by {options}", traced, native, *list_subjects(native))
