/* QFunctions in C++, with include folders and definitions, and with large parameters. */
#include "box.h"

#define ONE_TO_ONE "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1])"

static double value_at(SumacQFunction q, double u) {
  const double v = *call(q, 1, 1, 1, &u, 1);
  SumacQFunctionDestroy(&q);
  return v;
}

static const char cxx[] = "#include <cmath>\n"
                          "namespace physics {\n"
                          "union Word { int count; double value; };\n"
                          "struct Scale { double by; double operator()(double x) const { return by * x; } };\n"
                          "constexpr int power = 2;\n"
                          "template <int N> double raise(const double &x) { return x * raise<N - 1>(x); }\n"
                          "template <> double raise<0>(const double &) { return 1; }\n"
                          "inline void triple(double &x) { Word w; w.value = x; x = Scale{3}(w.value); }\n"
                          "}\n";

static void cxx_is_taken_in_both_forms(void) {
  const char *body = "auto x = std::sqrt(physics::raise<physics::power>(u[0])); physics::triple(x); v[0] = x;";
  NEAR(value_at(from_string(printed("%s" ONE_TO_ONE "{ %s }", cxx, body), "f"), -2), 6);
  const char *old = "%sCEED_QFUNCTION(f)(void *, CeedInt, const CeedScalar *const *in, CeedScalar *const *out) {\n"
                    "  auto u = in[0]; auto v = out[0]; %s\n"
                    "  return x > 9 ? CEED_ERROR_MINOR : CEED_ERROR_SUCCESS;\n}";
  NEAR(value_at(from_string(printed(old, cxx, body), "f"), -2), 6);
  const double refused = value_at(from_string(printed(old, cxx, body), "f"), 4);
  EXPECT_RESULT(isnan(refused));
}

static void c_that_is_no_cxx_still_runs_on_the_cpu(void) {
  NEAR(value_at(from_string(ONE_TO_ONE "{ const void *p = u; const double *new = p; v[0] = 2 * *new; }", "f"), 4), 8);
}

static void expect_mistake(const char *source, const char *words) {
  SumacQFunction q = from_string(source, "f");
  const SumacArray arrays[] = {{SUMAC_ARRAY_INPUT, 1, NULL}, {SUMAC_ARRAY_OUTPUT, 1, NULL}};
  set_variable("TMPDIR", temporary_folder());
  FAILS(SumacQFunctionApply(q, 1, 0, 2, arrays), SUMAC_ERROR_COMPILE, words);
  SumacQFunctionDestroy(&q);
}

static void a_mistake_in_cxx_is_told_as_one(void) {
  expect_mistake(printed("%s" ONE_TO_ONE "{ v[0] = physics::raise<2>(kappa); }", cxx), "<string>:10: error");
  EXPECT_MESSAGE("kappa");
  expect_mistake(printed("%sSUMAC_QFUNCTION(f)(const SumacReal u[2], SumacReal v[1]) {}", cxx),
                 "must be an array of 1");
}

static void expect_scaled_mass(int count) {
  Space space = space_create(box_create(3, 2, CURVED, 2), 2, 4, 1);
  SumacQFunction mass = from_gallery("mass");
  SumacQFunction q = from_string(printed("struct Table { double values[%d]; };\n"
                                         "SUMAC_QFUNCTION(f)(const Table *t, const SumacReal u[1], SumacReal v[1]) {\n"
                                         "  v[0] = (t->values[%d] - t->values[0]) * u[0];\n}",
                                         count, count - 1),
                                 "f");
  double *table = zeros(count);
  const SumacSize n = space.length;
  OK(SumacQFunctionSetParameters(q, (size_t)count * sizeof *table, table));
  SumacOperator ours = operator_of(space_term(&space, q, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE), n, n);
  SumacOperator native = operator_of(space_term(&space, mass, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE), n, n);
  const double *u = randoms(n);
  for (int round = 1; round <= 2; round++) {
    const double density = 3 * round;
    table[0] = 1;
    table[count - 1] = density + 1;
    OK(SumacQFunctionSetParameters(q, (size_t)count * sizeof *table, table));
    OK(SumacQFunctionSetParameters(mass, sizeof density, &density));
    table[count - 1] = NAN;
    CLOSE(n, apply(ours, n, u, n), apply(native, n, u, n));
  }
  SumacQFunction copy;
  OK(SumacQFunctionCreateCopy(device, q, &copy));
  SumacOperatorDestroy(&ours);
  SumacOperatorDestroy(&native);
  SumacQFunctionDestroy(&q);
  SumacQFunctionDestroy(&mass);
  NEAR(value_at(copy, 2), 12);
  space_destroy(&space);
}

static void parameters_fill_64_kib(void) {
  expect_scaled_mass(256);
  expect_scaled_mass(257);
  expect_scaled_mass(8192);
}

static SumacQFunction create(SumacQFunctionSource source) {
  SumacQFunction q;
  OK(SumacQFunctionCreate(device, &source, "f", &q));
  return q;
}

static void folders_and_definitions_reach_the_kernel_and_its_key(void) {
  const char *text = "#include <law/factor.h>\n#include <petscsys.h>\n" ONE_TO_ONE
                     "{ const PetscInt n = sizeof n; const PetscScalar x = u[0]; v[0] = FACTOR * x + SHIFT * ON + n; }";
  const char *root = temporary_folder(), *folders[] = {subfolder(root, "é one"), subfolder(root, "two"), root};
  write_file(subfolder(folders[0], "law"), "factor.h", "#define FACTOR 2\r\n");
  write_file(subfolder(folders[1], "law"), "factor.h", "#define FACTOR 3\n");
  const char *definitions[] = {"SHIFT=(5 + 5)", "ON", "PETSC_USE_64BIT_INDICES"};
  NEAR(value_at(create((SumacQFunctionSource){NULL, text, 3, 2, folders, definitions}), 100), 214);
  NEAR(value_at(create((SumacQFunctionSource){NULL, text, 2, 2, folders + 1, definitions}), 100), 314);
  NEAR(value_at(create((SumacQFunctionSource){NULL, text, 2, 3, folders + 1, definitions}), 100), 318);
}

static void bad_folders_and_definitions_are_refused(void) {
  static const char *const definitions[] = {"", "1A", "A B", "A(x)=x", "A=1\n#error", "A=1\\", "A=/* 1"};
  SumacQFunctionSource source = {.text = ONE_TO_ONE "{}", .num_definitions = 1};
  SumacQFunction q;
  for (source.definitions = definitions; source.definitions < definitions + COUNT(definitions); source.definitions++)
    FAILS(SumacQFunctionCreate(device, &source, "f", &q), SUMAC_ERROR_ARGUMENT, "is not NAME or NAME=value");
  source = (SumacQFunctionSource){.text = source.text, .num_folders = 1, .folders = (const char *[]){"no such"}};
  FAILS(SumacQFunctionCreate(device, &source, "f", &q), SUMAC_ERROR_FILE, "no include folder 'no such'");
  source.path = "f.h";
  FAILS(SumacQFunctionCreate(device, &source, "f", &q), SUMAC_ERROR_ARGUMENT, "either a path or a text");
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(cxx_is_taken_in_both_forms);
  if (backend == SUMAC_BACKEND_CPU && !also_compile_for_cuda) RUN(c_that_is_no_cxx_still_runs_on_the_cpu);
  RUN(a_mistake_in_cxx_is_told_as_one);
  RUN(parameters_fill_64_kib);
  RUN(folders_and_definitions_reach_the_kernel_and_its_key);
  RUN(bad_folders_and_definitions_are_refused);
  return harness_finish();
}
