/* The compilers' warnings about a user's QFunction. */
#include "box.h"

#include <sumac/lattice.h>

static int count_lines(const char *text) {
  int count = 0;
  for (; *text; text++) count += *text == '\n';
  return count;
}

static void expect_warning(const char *place, const char *words) {
  const char *all = SumacDeviceGetWarnings(device), *line = all;
  for (; (line = strstr(line, printed("%s: warning", place))); line++)
    if (strstr(printed("%.*s", (int)strcspn(line, "\n"), line), words)) return;
  fail_at(__FILE__, __LINE__, "wanted a warning at %s with '%s', got:\n%s", place, words, all);
}

/* Compiles a QFunction from a gradient to a gradient in 2D, and destroys it. */
static void compile(SumacQFunction qfunction, SumacAction action) {
  Space space = space_create(box_create(2, 1, STRAIGHT, 1), 1, 2, 1);
  SumacOperator op = operator_of(space_term(&space, qfunction, SUMAC_LINEAR, SUMAC_GRADIENT, SUMAC_GRADIENT),
                                 space.length, space.length);
  OK(SumacOperatorCompile(op, action));
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

#define BEGIN "SUMAC_QFUNCTION(f)(const SumacReal u[2], SumacReal v[2]) {\n"

static void missing_return_is_told_once_and_by_the_cache_too(void) {
  const char *folder = subfolder(temporary_folder(), "José's laws");
  const char *law = write_file(folder, "law.h", "\nstatic SumacReal law(SumacReal x) { if (x > 0) return x; }\n");
  const char *path = write_file(folder, "main.h", "#include \"law.h\"\n" BEGIN "v[0] = law(u[0]); }");
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  for (int run = 0; run < 2; run++) {
    renew_device();
    EXPECT(!*SumacDeviceGetWarnings(device));
    compile(from_file(path, "f"), SUMAC_PRODUCT);
    expect_warning(printed("%s:2", law), "non-void function");
    EXPECT(count_lines(SumacDeviceGetWarnings(device)) == 1 + also_compile_for_cuda);
    set_variable("SUMAC_CC", "no such compiler");
  }
}

static void index_past_a_local_array(void) {
  compile(from_string(BEGIN "const SumacReal k[2] = {u[0], u[1]};\nv[0] = k[2]; }", "f"), SUMAC_PRODUCT);
  expect_warning("<string>:3", "");
}

/* Each of these indices is inside the array that holds all the arguments. */
static void index_past_an_argument(void) {
  set_variable("SUMAC_CC", "gcc");
  compile(from_string(BEGIN "v[0] = u[0];\nv[1] = u[2]; }", "f"), SUMAC_PRODUCT);
  expect_warning("<string>:3", "subscript 2");
  compile(from_string(BEGIN "\n\nfor (int d = 0; d <= SUMAC_DIM; d++) v[0] += u[d]; }", "f"), SUMAC_PRODUCT);
  expect_warning("<string>:4", "subscript 2");
  compile(from_string("CEED_QFUNCTION(f)(void *c, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {"
                      "\n\n\n\nout[0][0] = in[0][2 * Q]; return 0; }",
                      "f"),
          SUMAC_PRODUCT);
  expect_warning("<string>:5", "subscript 2");
}

static void index_past_the_populations(void) {
  const char *source = "SUMAC_QFUNCTION(f)(const SumacPopulation f[SUMAC_Q], SumacReal sum[1]) {\n"
                       "for (int i = 0; i <= SUMAC_Q; i++) sum[0] += f[i]; }";
  SumacLatticeKernel kernel;
  SumacLattice lattice;
  set_variable("SUMAC_CC", "gcc");
  OK(SumacLatticeCreate(device, &(SumacLatticeDescription){{"D2Q9"}, {4, 4}}, &lattice));
  OK(SumacLatticeKernelCreateFromString(lattice, SUMAC_LATTICE_FUNCTOR, source, "f", &kernel));
  OK(SumacLatticeKernelApply(kernel, NULL, 1, &(SumacLatticeArray){SUMAC_LATTICE_SUM, 1, poisoned(1)}));
  expect_warning("<string>:2", "subscript 9");
  SumacLatticeKernelDestroy(&kernel);
  SumacLatticeDestroy(&lattice);
}

static void sound_code_has_none(void) {
  compile(from_string("static SumacReal spare(SumacReal x) { return x; }\n" BEGIN
                      "int unused, n = 2; SumacReal k[2][2] = {n, 0, 0, n};\n"
                      "#pragma unroll\n"
                      "for (int d = 0; d < SUMAC_DIM; d++) v[d] = k[d][d] * u[d];\n"
                      "if (SUMAC_DIM == 1) v[0] = 0; }",
                      "f"),
          SUMAC_DIAGONAL);
  compile(from_gallery("diffusion"), SUMAC_PRODUCT);
  if (*SumacDeviceGetWarnings(device)) fail_at(__FILE__, __LINE__, "%s", SumacDeviceGetWarnings(device));
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(missing_return_is_told_once_and_by_the_cache_too);
  if (backend == SUMAC_BACKEND_CPU || !kernels_run) RUN(index_past_a_local_array); /* NVRTC does not look. */
  if (backend == SUMAC_BACKEND_CPU) RUN(index_past_an_argument);
  if (backend == SUMAC_BACKEND_CPU) RUN(index_past_the_populations);
  RUN(sound_code_has_none);
  return harness_finish();
}
