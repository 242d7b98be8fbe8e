#!/usr/bin/env python3
"""Follows the links of the manual's pages, compiles their C and runs their commands. See docs/contributing.md.

Usage: check.py <build folder> <page>...
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n|(?<=\n\n)((?:    [^\n]*\n)+)", re.M | re.S)

# Commands that need a GPU, and those that build or test Sumac, as the test that runs this one has done.
LEFT_OUT = re.compile(r"\b(cuda|hip|hip-speed|gfx\w+|sm_\d+|cmake|ctest|cpack|spack)\b|scripts/(test|demo)|\.ci/")
APP = "-dm_plex_simplex 0 -dm_plex_box_faces 4,4 -potential_petscspace_degree 2"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def follow_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), f"there is no {path}"
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading {anchor}"


def run(command, folder):
    print("$", command, flush=True)
    result = subprocess.run(["bash", "-eo", "pipefail", "-c", command], cwd=folder, text=True, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def compile_fragment(code, folder):
    code = re.sub(r"^#include <sumac.*\n", "", code, flags=re.M)
    if "SUMAC_QFUNCTION(" not in code:
        code = f"PetscErrorCode Fragment(void) {{\n{code}return 0;\n}}\n"
    (folder / "fragment.c").write_text(f'#include "{ROOT}/tests/docs/fragment.h"\n{code}')
    run("mpicc -fsyntax-only -Werror -I include $(pkg-config --cflags PETSc) fragment.c", folder)


def furnish(folder, build):
    """Makes a folder look like a checkout that has been built, with an application beside it."""
    for name in ("bench", "docs", "examples", "include", "scripts"):
        (folder / name).symlink_to(ROOT / name)
    (folder / "build").symlink_to(build)
    (folder / "path").mkdir()
    (folder / "path/to").symlink_to(build / "lib")
    (folder / "ex13").symlink_to(build / "tests/petsc/tutorials/ex13")
    (folder / "app").write_text(f'#!/bin/sh\nexec ./ex13 {APP} "$@"\n')
    (folder / "app").chmod(0o700)
    os.environ["PYTHONPATH"] = str(build / "python")
    os.environ["PETSC_DIR"] = run("pkg-config --variable=prefix PETSc", folder).strip()
    os.environ["PROGRAMS"] = str(build / "bin")


def follow_page(page, folder):
    output, output_at = "", -1
    for block in BLOCK.finditer(page.read_text()):
        language, code, commands = block.groups()
        if commands and not LEFT_OUT.search(commands):
            output, output_at = run(commands, folder), block.end() + 1
        elif language == "python":
            (folder / "program.py").write_text(code)
            output, output_at = run(f"'{ROOT}/tests/python/run.sh' 1 program.py", folder), block.end() + 1
        elif language == "text" and block.start() == output_at:
            for line in code.splitlines():
                assert line in output, f"no line has '{line}' in:\n{output}"
        elif language == "c" and (name := re.match(r"/\* ([\w-]+\.[ch]) \*/\n", code)):
            (folder / name[1]).write_text(code)
        elif language == "c":
            compile_fragment(code, folder)


def main():
    for page in map(Path, sys.argv[2:]):
        print("==", page, flush=True)
        follow_links(page)
        with tempfile.TemporaryDirectory() as folder:
            furnish(Path(folder), Path(sys.argv[1]).resolve())
            follow_page(page, Path(folder))


if __name__ == "__main__":
    main()
