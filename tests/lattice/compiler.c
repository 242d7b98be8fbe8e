/* The tests that a GPU's compiler can take with no GPU. */
#include "fixture.h"

/* Neither a collision nor a wall that moves with it changes a uniform flow. */
static void compiler_takes_the_gallery(const void *data) {
  Fixture fixture = open_fixture(*(const SumacLatticeDescription *)data);
  const bool is_float = fixture.box->type == SUMAC_LATTICE_FLOAT;
  const double state[] = {1, 0.03, -0.02, 0.01};
  const int length = 4 * fixture.count;
  double *flow = zeros(length);
  for (int k = 0; k < length; k++) flow[k] = state[k / fixture.count];
  if (also_compile_for_cuda && is_float)
    OK(SumacDeviceAddTarget(device, "sm_75")); /* It lacks some of sm_80's loads. */
  set_flow(&fixture, flow);
  SumacLatticeKernel kernels[] = {is_float ? gallery_kernel(&fixture, "bgk", 1, &(double){0.7})
                                           : gallery_kernel(&fixture, "forced_trt", 5, (double[5]){0.7, 0.25}),
                                  gallery_kernel(&fixture, "moving_wall", 3, state + 1)};
  for (int k = 0; k < COUNT(kernels); k++) {
    OK(SumacLatticeStream(fixture.lattice));
    OK(SumacLatticeKernelApply(kernels[k], NULL, 0, NULL));
  }
  expect_close(__FILE__, __LINE__, length, get_flow(&fixture, NULL), flow, is_float ? 1e-6 : 1e-14);
  close_fixture(&fixture);
}

static void compiler_takes_sums_positions_and_links(void) {
  Fixture fixture = open_fixture((SumacLatticeDescription){line_set, {100}, .origin = {1}});
  const char *source = "SUMAC_QFUNCTION(centre)(const SumacPopulation f[3], const int x[1], SumacReal sum[1]) {"
                       "  sum[0] = (f[0] + f[1] + f[2]) * x[0];"
                       "}";
  const SumacLatticeArray arrays[] = {position, {SUMAC_LATTICE_SUM, 1, poisoned(1)}};
  double *leaving = poisoned(1);
  OK(SumacLatticeSetLinks(fixture.lattice, 1, (SumacIndex[]){99}, (int[]){1}));
  OK(SumacLatticeStreamBegin(fixture.lattice, leaving));
  OK(SumacLatticeStreamEnd(fixture.lattice, to_device(1, (double[]){2 + 1.0 / 6})));
  OK(SumacLatticeKernelApply(string_kernel(&fixture, SUMAC_LATTICE_FUNCTOR, source, "centre"), NULL, 2, arrays));
  NEAR(to_host(1, leaving)[0], 1.0 / 6);
  NEAR(to_host(1, arrays[1].values)[0], 100 * 101 / 2.0 + 2 * 100);
  close_fixture(&fixture);
}

static void expect_complaint(SumacLatticeKind kind, const char *arguments, int num_arrays, const char *words) {
  Fixture fixture = open_fixture((SumacLatticeDescription){{"D2Q9"}, {4, 4}});
  const SumacLatticeArray array = {SUMAC_LATTICE_INPUT, 2, poisoned(32), SUMAC_LATTICE_FLOAT};
  SumacLatticeKernel kernel = string_kernel(&fixture, kind, printed("\nSUMAC_QFUNCTION(q)%s", arguments), "q");
  FAILS(SumacLatticeKernelApply(kernel, NULL, num_arrays, &array), SUMAC_ERROR_COMPILE, words);
  EXPECT_MESSAGE("<string>:2");
  close_fixture(&fixture);
}

static void compiler_refuses_bad_qfunctions(void) {
  const SumacLatticeKind writes = SUMAC_LATTICE_OPERATOR;
  set_variable("TMPDIR", temporary_folder());
  expect_complaint(SUMAC_LATTICE_FUNCTOR, "(SumacPopulation f[9]) {}", 0, "the populations of a functor");
  expect_complaint(writes, "(SumacPopulation f[19]) {}", 0, "must have 9 values");
  expect_complaint(writes, "(SumacPopulation f[9], const int a[2]) {}", 1, "must be an array of const float");
  expect_complaint(writes, "(SumacPopulation f[9]) {}", 1, "must take the populations and 1 arrays");
  expect_complaint(writes, "(SumacPopulation f[9]) { f[0] = omega; }", 0, "omega");
}

void run_compiler_tests(void) {
  run_case("compiler_takes_the_gallery/D3Q19 float", compiler_takes_the_gallery,
           &(SumacLatticeDescription){{"D3Q19"}, {5, 4, 3}, {true, true, true}, .type = SUMAC_LATTICE_FLOAT});
  run_case("compiler_takes_the_gallery/D3Q27 double", compiler_takes_the_gallery,
           &(SumacLatticeDescription){{"D3Q27"}, {5, 4, 3}, {true, true, true}});
  RUN(compiler_takes_sums_positions_and_links);
  RUN(compiler_refuses_bad_qfunctions);
}
