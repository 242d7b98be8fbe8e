"""Generates C functions at random, compiles them, and compares their traces with their native results."""
import random
import sys

from toolchain import AVX2, AVX512, compare, parse_arguments

OPTIONS = {
    "x86": ["gcc -O2", f"clang -O3 {AVX2}", f"gcc -O3 {AVX512}", "clang -O1", "gcc -O0", f"clang -O2 {AVX512}"]
    + [f"gcc -O3 {AVX2} -fno-trapping-math", "gcc -Os", "clang -O0", "clang -O2 -msse4.2 -fno-math-errno", "gcc -O1"],
    "aarch64": ["gcc -O3", "clang -O3", "gcc -O0", "gcc -Os", "clang -O0", "gcc -O3 -fno-trapping-math", "clang -O1"],
}
# No result may depend on the sign of a NaN, which the processor's arithmetic sets otherwise than the graph's.
HEAD = """#include <math.h>
#include <string.h>
double p[4] = {0.5, -1.25, 3, 1e-3};
int n[4] = {0, 3, 7, 12};
static const double table[8] = {1, -2, 0.5, 4, 0, 7, -0.25, 3};
static double number(double v) { return v == v ? v : 1; }
"""


class Generator:
    """Its functions have the doubles a to d, the float f, the unsigned integers i and j, and the array w."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters, self.helpers = [], []

    def fill(self, depth, leaves, forms):
        """Replaces each letter behind a $ in one of the forms by a new expression of that kind."""
        kinds = {"R": self.real, "C": self.condition, "I": self.integer, "K": self.index, "S": self.statement}
        first, *parts = self.random.choice(leaves if depth <= 0 or self.random.random() < 0.15 else forms).split("$")
        return first + "".join(kinds[part[0]](depth - 1) + part[1:] for part in parts)

    def index(self, _):
        """It is below 16, and the same for all inputs."""
        return self.random.choice([str(self.random.randrange(16)), "n[1]", "n[3]", *self.counters * 4])

    def real(self, depth):
        leaves = ["a", "b", "c", "d", "x[$K]", "x[$K + 9]", "w[$K]", "y[$K]", "(double)f", "p[$K % 4]"]
        leaves.append(self.random.choice(["0.0", "1.0", "-1.0", "2.0", "0.3"]))
        forms = ["($R + $R)", "($R - $R)", "($R * $R)", "($R / $R)"] * 3 + ["($C ? $R : $R)"] * 3
        forms += ["(- $R)", "fabs($R)", "sqrt($R)", "floor($R)", "copysign($R, number($R))", "(double)(int)$I"]
        forms += ["(fmax($R, $R) + 0.0)", "table[$I % 8]", "(double)(f * (float)$R)", "(double)fabsf((float)$R)"]
        forms += [self.random.choice(["sin", "exp", "log", "tanh"]) + "($R + x[20])"]
        forms += [f"{name}($R, x)" for name in self.helpers[-2:]]
        return self.fill(depth, leaves, forms)

    def condition(self, depth):
        leaves = [f"($R {relation} $R)" for relation in ["<", ">", "<=", ">=", "==", "!="]] + ["(x[$K] > 0)"]
        forms = leaves + ["($C && $C)", "($C || $C)", "(!$C)", "($C ^ $C)", "($C & $C)", "(isnan($R) != 0)"]
        forms += ["(isinf($R) != 0)", "(signbit(number($R)) != 0)", "($I < $I)", "((int)$I >= 2)", "($I == $I)"]
        return self.fill(depth, leaves, forms)

    def integer(self, depth):
        leaves = ["i", "j", "(unsigned)$K", "(unsigned)(x[$K] < 0.5)", "-2U"]
        forms = [f"($I {operator} $I)" for operator in "+-*&|^"] + ["($I << 2)", "($I >> 1)", "($I / 3)", "(~$I)"]
        return self.fill(depth, leaves, forms + ["(unsigned)$C", "($C ? $I : $I)", "(unsigned)(signed char)$I"])

    def statement(self, depth):
        if depth > 0 and len(self.counters) < 2 and self.random.random() < 0.25:
            return self.loop(depth)
        target = self.random.choice(["a", "b", "c", "d", "w[$K]", "y[$K]", "y[$K + 8]"])
        simple = [f"{target} = $R;", f"{target} += $R;"] * 3 + ["f = (float)$R;", "i = $I;", "j += $C;"]
        if depth <= 0:
            return self.fill(2, simple, simple)
        forms = ["if ($C) { $S }", "if ($C) { $S } else { $S }", "$S $S", "$S $S $S"] * 3
        forms += ["if (__builtin_expect($C, 0)) { $S }", "memmove(w + $K / 2, w, 8 * n[1]);"]
        forms += ["switch ($I % 6) { case 0: $S break; case 1: $S case 2: $S break; case 4: a = b; case 5: c = d; }"]
        forms += ["if ($C) break;", "if ($C) continue;"] * bool(self.counters) + ["if ($C) goto end;"]
        return self.fill(depth, simple, forms)

    def loop(self, depth):
        name = "kl"[len(self.counters)]
        count = self.random.choice(["2", "3", "n[1]"] + ["8", "n[2]", "n[3]"] * (depth < 2 and not self.counters))
        self.counters.append(name)
        body = self.statement(depth - 1)
        self.counters.pop()
        return f"for (int {name} = 0; {name} < {count}; {name}++) {{ {body} }}"

    def body(self, first, depth, count):
        start = f"double a = {first}, b = x[1], c = x[2], d = 0, w[16]; float f = (float)x[3]; unsigned i = 1, j = 0;"
        return "\n  ".join([start, "memcpy(w, x + 8, sizeof w);", *(self.statement(depth) for _ in range(count))])

    def source(self, count):
        parts = [HEAD]
        for i in range(count):
            if i % 8 == 0:
                self.helpers = []
                parts.append(f"double helper_{i}(double s, const double *x) {{\n  double y[24] = {{0}};")
                parts.append(f"  {self.body('s', 1, 2)}\nend:\n  return a + b + y[3];\n}}")
                self.helpers = [f"helper_{i}"]
            parts.append(f"void exact_{i}(const double *x, double *y) {{\n  {self.body('x[0]', i % 3 + 1, 4)}")
            parts.append("end:\n  y[26] = a; y[27] = b - c; y[28] = d; y[29] = f; y[30] = i + j; y[31] = w[n[1]];\n}")
        return "\n".join(parts) + "\n"


def add_arguments(parser):
    parser.add_argument("--seed", type=int, default=0, help="of the first source; each further one takes the next")
    parser.add_argument("--sources", type=int, help="how many to generate, each with 24 functions")


def main():
    arguments = parse_arguments(__doc__, add_arguments)
    options = OPTIONS[arguments.machine]
    count = arguments.sources or (200 if arguments.long else 6 if arguments.machine == "x86" else 2)
    results = []
    for seed in range(arguments.seed, arguments.seed + count):
        source = arguments.cache / f"fuzz_{seed}.c"
        source.write_text(Generator(seed).source(24))
        results.append(compare(arguments, source, options[seed % len(options)]))
    sys.exit(not all(results))


main()
