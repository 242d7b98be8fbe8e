/* Functors, parameters and the user's arrays. */
#include "fixture.h"

static const SumacLatticeDescription strip = {{"D2Q9"}, {37, 5}, {true, false}, {100, -2}};

static void functor_sees_what_the_operator_wrote(void) {
  Fixture fixture = open_fixture(strip);
  SumacLatticeKernel kernel = own_kernel(&fixture, SUMAC_LATTICE_OPERATOR, "mix");
  SumacLatticeKernel functor = own_kernel(&fixture, SUMAC_LATTICE_FUNCTOR, "copy_out");
  const SumacLatticeArray copy = {SUMAC_LATTICE_OUTPUT, 9, poisoned(fixture.length)};
  double *f = stir(&fixture);
  SumacSize compiled = 0;
  for (int step = 0; step < 4; step++) {
    OK(SumacLatticeStream(fixture.lattice));
    plain_stream(fixture.box, f);
    OK(SumacLatticeKernelApply(functor, NULL, 1, &copy));
    EXPECT(same_bits(fixture.length, to_host(fixture.length, copy.values), f));

    OK(SumacLatticeKernelSetParameters(kernel, sizeof(Mixing), &(Mixing){step / 3.0, step}));
    OK(SumacLatticeKernelApply(kernel, NULL, 1, &position));
    for (int cell = 0; cell < fixture.count; cell++) plain_mix(fixture.box, step / 3.0, step, cell, f);
    OK(SumacLatticeKernelApply(functor, NULL, 1, &copy));
    EXPECT(same_bits(fixture.length, to_host(fixture.length, copy.values), f));
    if (step == 0) compiled = kernel_bytes();
  }
  EXPECT(kernel_bytes() == compiled);
  close_fixture(&fixture);
}

/* Runs `survey` on the cells that are `chosen`: as a set, or with none as the single `cell`. */
static void expect_survey(Fixture *fixture, const double *f, const int *chosen, SumacLatticeCells cells, int cell) {
  const int n = fixture->count;
  int *flags = (int *)zeros(n);
  float *factors = (float *)zeros(n), *marks = (float *)zeros(n);
  for (int k = 0; k < 2 * n; k++) flags[k] = k % 3, factors[k] = (float)k, marks[k] = -7;
  double *scaled = to_device(n, (double *)marks), *places = to_device(n, zeros(n)), *sums = poisoned(3);
  const SumacLatticeArray arrays[] = {
      {SUMAC_LATTICE_INPUT, 1, to_device(n, (double *)flags), SUMAC_LATTICE_INT32},
      {SUMAC_LATTICE_OUTPUT, 2, scaled, SUMAC_LATTICE_FLOAT},
      {SUMAC_LATTICE_INPUT, 2, to_device(n, (double *)factors), SUMAC_LATTICE_FLOAT, SUMAC_LATTICE_ARRAY_OF_STRUCTURES},
      {SUMAC_LATTICE_SUM, 2, sums},
      position,
      {SUMAC_LATTICE_OUTPUT, 2, places, SUMAC_LATTICE_INT32, SUMAC_LATTICE_ARRAY_OF_STRUCTURES},
      {SUMAC_LATTICE_SUM, 1, sums + 2}};
  SumacLatticeKernel kernel = own_kernel(fixture, SUMAC_LATTICE_FUNCTOR, "survey");
  OK(cell < 0 ? SumacLatticeKernelApply(kernel, cells, COUNT(arrays), arrays)
              : SumacLatticeKernelApplyToCell(kernel, cell, COUNT(arrays), arrays));

  const float *got = (const float *)to_host(n, scaled);
  const int *got_places = (const int *)to_host(n, places);
  double wanted[3] = {0};
  for (int c = 0; c < n; c++) {
    const int x = strip.origin[0] + c % fixture->box->size[0], y = strip.origin[1] + c / fixture->box->size[0];
    EXPECT(got[c] == (chosen[c] ? factors[2 * c] * (float)f[c] : -7));
    EXPECT(got[n + c] == (!chosen[c] ? -7 : flags[c] ? factors[2 * c + 1] : -factors[2 * c + 1]));
    EXPECT(got_places[2 * c] == chosen[c] * x && got_places[2 * c + 1] == chosen[c] * y);
    for (int i = 0; i < 9; i++) wanted[0] += chosen[c] * f[i * n + c];
    wanted[1] += chosen[c] * x;
    wanted[2] += chosen[c];
  }
  const double *totals = to_host(3, sums);
  EXPECT(fabs(totals[0] - wanted[0]) <= 1e-11 * wanted[0] && totals[1] == wanted[1] && totals[2] == wanted[2]);
}

static void arrays_follow_all_cells_a_list_and_one_cell(void) {
  Fixture fixture = open_fixture(strip);
  int *chosen = host_array(fixture.count, sizeof *chosen);
  OK(SumacLatticeStream(fixture.lattice));
  const double *f = stir(&fixture);
  expect_survey(&fixture, f, chosen, cells_of_kind(&fixture, chosen, 1), -1);
  chosen[73] = 1;
  expect_survey(&fixture, f, chosen, NULL, 73);
  for (int cell = 0; cell < fixture.count; cell++) chosen[cell] = cell % 7 < 3 || cell > 120;
  expect_survey(&fixture, f, chosen, cells_of_kind(&fixture, chosen, 1), -1);
  for (int cell = 0; cell < fixture.count; cell++) chosen[cell] = 1;
  expect_survey(&fixture, f, chosen, NULL, -1);
  EXPECT(same_bits(fixture.length, populations(&fixture), f));
  close_fixture(&fixture);
}

/* There are more cells than the threads that share a sum on a GPU. */
static void large_sums_are_right_and_repeat(void) {
  Fixture fixture = open_fixture((SumacLatticeDescription){line_set, {600001}});
  SumacLatticeKernel kernel = own_kernel(&fixture, SUMAC_LATTICE_FUNCTOR, "copy_out");
  const double *f = stir(&fixture);
  double *sums = poisoned(6), wanted[3] = {0};
  for (int k = 0; k < fixture.length; k++) wanted[k / fixture.count] += f[k];
  for (int k = 0; k < 2; k++)
    OK(SumacLatticeKernelApply(kernel, NULL, 1, &(SumacLatticeArray){SUMAC_LATTICE_SUM, 3, sums + 3 * k}));
  const double *got = to_host(6, sums);
  CLOSE(3, got, wanted);
  EXPECT(same_bits(3, got, got + 3));
  close_fixture(&fixture);
}

static void new_lattice_is_at_rest(void) {
  Fixture fixture = open_fixture((SumacLatticeDescription){{"D3Q27"}, {13, 11, 9}});
  const double *f = populations(&fixture);
  const SumacVelocitySet *set = &fixture.box->set;
  for (int k = 0; k < fixture.length; k++) {
    double weight = 1;
    for (int d = 0; d < 3; d++) weight *= set->velocities[k / fixture.count * 3 + d] ? 1.0 / 6 : 2.0 / 3;
    NEAR(f[k], weight);
  }
  close_fixture(&fixture);
}

static void file_may_come_from_windows(void) {
  Fixture fixture = open_fixture((SumacLatticeDescription){line_set, {3}});
  const char *folder = subfolder(temporary_folder(), "mon \"r\xc3\xa9seau\"");
  write_file(folder, "f actor.h", "\xef\xbb\xbf#define FACTOR 6\r\n#define f populations\r\n#define own 1\r\n");
  const char *path =
      write_file(folder, "scale.h",
                 "\xef\xbb\xbf#include \"f actor.h\"\r\nSUMAC_QFUNCTION(scale)(SumacPopulation f[3]) {\r\n"
                 "  f[1] *= FACTOR;\r\n}");
  SumacLatticeKernel kernel;
  OK(SumacLatticeKernelCreateFromFile(fixture.lattice, SUMAC_LATTICE_OPERATOR, path, "scale", &kernel));
  OK(SumacLatticeKernelApplyToCell(kernel, 2, 0, NULL));
  CLOSE(3, populations(&fixture) + 3, ((double[]){1.0 / 6, 1.0 / 6, 1}));
  SumacLatticeKernelDestroy(&kernel);
  close_fixture(&fixture);
}

void run_kernel_tests(void) {
  RUN(functor_sees_what_the_operator_wrote);
  RUN(arrays_follow_all_cells_a_list_and_one_cell);
  RUN(large_sums_are_right_and_repeat);
  RUN(new_lattice_is_at_rest);
  RUN(file_may_come_from_windows);
}
