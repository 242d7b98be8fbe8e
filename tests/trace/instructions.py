"""Compares the meaning of each instruction with its native execution, and checks that no known instruction is left out.

A list in instructions/ has a case on each line, in which <a|b> stands for one case with a and one with b. A line such
as `[doubles z c]` says what the vectors and the memory hold in the cases below it, and which conditions are compared.
"""
import functools
import re
import sys

from toolchain import HERE, build, has_feature, parse_arguments, run, skip

VECTORS, MEMORY, CONDITIONS, END = 8 * 8, 8 * 40, 8 * 56, 8 * 72  # Offsets in a State of instruction.c.
ALL_CONDITIONS = {
    "x86": "o no b nb z nz be nbe s ns p np l nl le nle",
    "aarch64": "eq ne hs lo mi pl vs vc hi ls ge lt gt le",
}
LISTS = {"x86": ["x86", "avx512"], "aarch64": ["aarch64"]}


@functools.cache
def expand(line):
    choice = re.search("<([^<>]*)>", line)
    if not choice:
        return [line]
    lines = [line.replace(choice[0], word, 1) for word in choice[1].split("|")]
    return list(dict.fromkeys(each for line in lines for each in expand(line)))


def read_cases(name, machine):
    for line in (HERE / "instructions" / f"{name}.txt").read_text().splitlines():
        if line.startswith("["):
            inputs, *conditions = line.strip("[]").replace("all", ALL_CONDITIONS[machine]).split()
        elif line and not line.startswith("//"):
            yield from ((text, inputs, conditions) for text in expand(line))


def wrap_x86(text, conditions, has_masks):
    """The case has rax, rcx, rdx, r8, four vectors and three masks, and rsi points at its memory."""
    places = [("mov", name, 8 * i) for i, name in enumerate(["rax", "rcx", "rdx", "r8"])]
    places += [("vmovups", f"{'z' if has_masks else 'y'}mm{i}", VECTORS + 64 * i) for i in range(4)]
    places += [("kmovq", f"k{i + 1}", 32 + 8 * i) for i in range(3 if has_masks else 0)]
    lines = ["mov r11, rdi; mov r10, rsi; 9:", *(f"{move} {name}, [r11 + {at}]" for move, name, at in places)]
    lines += [f"lea rsi, [r11 + {MEMORY}]", "cmp r8, rdx", text]
    lines += [f"set{code} [r11 + {CONDITIONS + 8 * i}]" for i, code in enumerate(conditions)]
    return (
        lines
        + [f"{move} [r11 + {at}], {name}" for move, name, at in places]
        + [f"add r11, {END}; dec r10; jnz 9b; vzeroupper; ret"]
    )


def wrap_aarch64(text, conditions, _):
    """The case has x0 to x3 and v0 to v3, and x4 points at its memory."""
    places = [(f"x{i}", 8 * i) for i in range(4)] + [(f"q{i}", VECTORS + 64 * i) for i in range(4)]
    lines = [
        "mov x9, x0; mov x11, x1; 9:",
        *(f"ldr {name}, [x9, {at}]" for name, at in places),
        f"add x4, x9, {MEMORY}",
        "cmp x3, x2",
        text,
    ]
    lines += [f"cset x10, {code}; str x10, [x9, {CONDITIONS + 8 * i}]" for i, code in enumerate(conditions)]
    return (
        lines
        + [f"str {name}, [x9, {at}]" for name, at in places]
        + [f"add x9, x9, {END}; subs x11, x11, 1; b.ne 9b; ret"]
    )


def write_source(name, machine):
    wrap = wrap_x86 if machine == "x86" else wrap_aarch64
    code, table, texts = [".intel_syntax noprefix"] if machine == "x86" else [], [], []
    for i, (text, inputs, conditions) in enumerate(read_cases(name, machine)):
        code += [f"case_{i}:", *wrap(text, conditions, name == "avx512")]
        table.append(f".quad case_{i}, text_{i}, {ord(inputs[0])}")
        texts.append(f'text_{i}: .asciz "{text}"')
    end = [".quad 0", *texts, '.section .note.GNU-stack, "", @progbits', ""]
    return "\n".join([*code, ".data", ".balign 8", ".globl cases", "cases:", *table, *end])


def find_untested(machine):
    """Lists the mnemonics in the front end's tables that no case has."""
    texts = [text for name in LISTS[machine] for text, _, _ in read_cases(name, machine)]
    tested = {word for text in texts for word in re.findall(r"[a-z][\w.]*", text)} | {"ret"}
    sources = "".join(path.read_text() for path in (HERE.parents[1] / "src" / "trace" / machine).glob("*.c"))
    tables = re.findall(r"^const Meaning \w+\[\] =.*?\};", sources, re.MULTILINE | re.DOTALL)
    known = " ".join(re.findall(r'\{"([^"]*)"', "".join(tables))).split()
    assert len(known) > 200
    wildcards = str.maketrans({"%": "[ps][sd]", "#": "[bwdq]", "?": "\\w+", ".": "[.]\\w+"})
    return [name for name in known if not any(re.fullmatch("v?" + name.translate(wildcards), word) for word in tested)]


def main():
    arguments = parse_arguments(__doc__, lambda parser: parser.add_argument("--avx512", action="store_true"))
    untested = find_untested(arguments.machine)
    if untested:
        sys.exit(f"No case has {' '.join(untested)}.")
    if arguments.machine == "x86" and not has_feature("avx512vl" if arguments.avx512 else "avx2"):
        skip("this processor lacks the instructions")
    results = []
    for name in ["avx512"] if arguments.avx512 else LISTS[arguments.machine]:
        source = arguments.cache / f"{name}{'_to_run' * arguments.avx512}.s"
        source.write_text(write_source(name, arguments.machine))
        runs = name != "avx512" or arguments.avx512
        results.append(run(arguments, name, build(arguments, source, "gcc"), "run" if runs else "trace"))
    sys.exit(not all(results))


main()
