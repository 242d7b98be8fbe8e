"""Runs the tests of the tracer's interface on their functions, built without and with optimization."""
import sys

from toolchain import HERE, build, parse_arguments, run

arguments = parse_arguments(__doc__)
builds = ["gcc -O2"] if arguments.emulator and not arguments.long else ["gcc -O0", "gcc -O2", "clang -O2"]
source = HERE / "subjects" / "behaviours.c"
sys.exit(not all([run(arguments, options, build(arguments, source, options)) for options in builds]))
