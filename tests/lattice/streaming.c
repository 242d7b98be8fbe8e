/* Streaming in place against two arrays, bit for bit. */
#include "fixture.h"

#include <unistd.h>

enum { STEPS = 5 };

static const Mixing mixing = {0.1, 3};

static SumacLatticeKernel mixer(Fixture *fixture) {
  SumacLatticeKernel kernel = own_kernel(fixture, SUMAC_LATTICE_OPERATOR, "mix");
  OK(SumacLatticeKernelSetParameters(kernel, sizeof mixing, &mixing));
  return kernel;
}

static void expect_populations(Fixture *fixture, const double *f) {
  EXPECT(same_bits(fixture->length, populations(fixture), f));
}

static void compare_all_cells(Fixture *fixture) {
  SumacLatticeKernel kernel = mixer(fixture);
  double *f = stir(fixture);
  for (int step = 0; step < STEPS; step++) {
    OK(SumacLatticeStream(fixture->lattice));
    plain_stream(fixture->box, f);
    expect_populations(fixture, f);
    OK(SumacLatticeKernelApply(kernel, NULL, 1, &position));
    for (int cell = 0; cell < fixture->count; cell++) plain_mix(fixture->box, mixing.offset, mixing.turn, cell, f);
    expect_populations(fixture, f);
  }
}

/* Rows are shorter and longer than a vector and a tile, and every choice of periodic axes comes up. */
static void pattern_equals_two_arrays(const void *data) {
  static const int sizes[][3] = {{37, 4, 3}, {3, 5, 4}, {96, 3, 2}, {1, 1, 1}, {2, 1, 2}, {101, 8, 3}};
  for (int s = 0; s < COUNT(sizes); s++) {
    SumacLatticeDescription box = *(const SumacLatticeDescription *)data;
    const int dim = box.set.name ? box.set.name[1] - '0' : box.set.dim;
    for (int periodic = 0; periodic < 1 << dim; periodic++) {
      for (int d = 0; d < dim; d++) {
        box.periodic[d] = periodic >> d & 1;
        const int least = box.periodic[d] && box.set.velocities == far_set.velocities ? 3 : 1;
        box.size[d] = sizes[s][d] < least ? least : sizes[s][d];
        box.origin[d] = 5 * d - 3;
      }
      Fixture fixture = open_fixture(box);
      compare_all_cells(&fixture);
      close_fixture(&fixture);
    }
  }
}

/* The plain lattice borrows the collision from a row of cells that never streams, in which each cell has moved on by
 * one. So a cell's bits must not depend on its lane either. */
static void bgk_equals_two_arrays(const void *data) {
  Fixture fixture = open_fixture(*(const SumacLatticeDescription *)data);
  Fixture row =
      open_fixture((SumacLatticeDescription){fixture.box->set, {fixture.count, 1, 1}, .type = fixture.box->type});
  SumacLatticeKernel bgk = gallery_kernel(&fixture, "bgk", 1, &(double){0.7});
  SumacLatticeKernel borrowed = gallery_kernel(&row, "bgk", 1, &(double){0.7});
  double *f = stir(&fixture), *moved = zeros(fixture.length);
  const int n = fixture.count;
  for (int step = 0; step < STEPS; step++) {
    OK(SumacLatticeStream(fixture.lattice));
    OK(SumacLatticeKernelApply(bgk, NULL, 0, NULL));
    plain_stream(fixture.box, f);
    for (int k = 0; k < fixture.length; k++) moved[k / n * n + (k + 1) % n] = f[k];
    OK(SumacLatticeSetPopulations(row.lattice, moved));
    OK(SumacLatticeKernelApply(borrowed, NULL, 0, NULL));
    OK(SumacLatticeGetPopulations(row.lattice, moved));
    for (int k = 0; k < fixture.length; k++) f[k] = moved[k / n * n + (k + 1) % n];
    expect_populations(&fixture, f);
  }
  close_fixture(&fixture);
  close_fixture(&row);
}

typedef enum { LISTED, SINGLE, WALL, UNTOUCHED, TWICE, NUM_KINDS } Kind;

/* The calls change their order at times, and a set is destroyed in mid-step, so that no step can be taken for the last.
 */
static void pattern_holds_on_lists_and_single_cells(void) {
  Fixture fixture =
      open_fixture((SumacLatticeDescription){{"D3Q19"}, {21, 4, 3}, {true, false, true}, .type = SUMAC_LATTICE_FLOAT});
  int *kinds = host_array(fixture.count, sizeof *kinds);
  const double *dice = randoms(fixture.count);
  for (int cell = 40; cell < fixture.count; cell++) kinds[cell] = (int)((dice[cell] + 1) / 2 * NUM_KINDS);
  SumacLatticeKernel kernel = mixer(&fixture), wall = gallery_kernel(&fixture, "bounce_back", 0, NULL);
  SumacLatticeCells listed = cells_of_kind(&fixture, kinds, LISTED), walls = cells_of_kind(&fixture, kinds, WALL);
  SumacLatticeCells twice = cells_of_kind(&fixture, kinds, TWICE);
  double *f = stir(&fixture);
  for (int step = 0; step < 9; step++) {
    OK(SumacLatticeKernelApply(kernel, step % 4 == 2 ? twice : listed, 1, &position));
    OK(SumacLatticeKernelApply(kernel, twice, 1, &position));
    OK(SumacLatticeKernelApply(wall, walls, 0, NULL));
    if (step == 4) {
      SumacLatticeCellsDestroy(&fixture.sets[1]);
      walls = cells_of_kind(&fixture, kinds, WALL);
    }
    OK(SumacLatticeKernelApply(kernel, step % 4 == 2 ? listed : twice, 1, &position));
    for (int cell = 0; cell < fixture.count; cell++) {
      if (kinds[cell] == SINGLE) OK(SumacLatticeKernelApplyToCell(kernel, cell, 1, &position));
      if (kinds[cell] == WALL || (kinds[cell] == UNTOUCHED && step > 0)) plain_reverse(fixture.box, cell, f);
      for (int k = 0; k < (kinds[cell] == TWICE ? 2 : kinds[cell] <= SINGLE); k++)
        plain_mix(fixture.box, mixing.offset, mixing.turn, cell, f);
    }
    OK(SumacLatticeStream(fixture.lattice));
    plain_stream(fixture.box, f);
    expect_populations(&fixture, f);
  }
  close_fixture(&fixture);
}

/* Links that the caller turns around make a periodic line of one with walls. */
static void pattern_holds_across_links(void) {
  Fixture fixture = open_fixture((SumacLatticeDescription){line_set, {40}});
  SumacLatticeDescription ring = *fixture.box;
  ring.periodic[0] = true;
  int kinds[40] = {[0] = 1, [39] = 1};
  SumacLatticeCells inner = cells_of_kind(&fixture, kinds, 0), ends = cells_of_kind(&fixture, kinds, 1);
  SumacLatticeKernel kernel = mixer(&fixture);
  OK(SumacLatticeSetLinks(fixture.lattice, 2, (SumacIndex[]){39, 0}, (int[]){1, 2}));
  double *f = stir(&fixture), *leaving = poisoned(2);
  for (int step = 0; step < STEPS; step++) {
    OK(SumacLatticeStreamBegin(fixture.lattice, leaving));
    OK(SumacLatticeKernelApply(kernel, inner, 1, &position));
    FAILS(SumacLatticeKernelApply(kernel, ends, 1, &position), SUMAC_ERROR_ARGUMENT, "cell 0 has a link, and waits");
    const double *left = to_host(2, leaving);
    OK(SumacLatticeStreamEnd(fixture.lattice, to_device(2, (double[]){left[1], left[0]})));
    OK(SumacLatticeKernelApply(kernel, ends, 1, &position));
    plain_stream(&ring, f);
    for (int cell = 0; cell < fixture.count; cell++) plain_mix(&ring, mixing.offset, mixing.turn, cell, f);
    expect_populations(&fixture, f);
  }
  close_fixture(&fixture);
}

static void populations_can_be_set_after_an_odd_step(void) {
  Fixture fixture = open_fixture((SumacLatticeDescription){{"D2Q9"}, {7, 5}, {true, false}});
  OK(SumacLatticeStream(fixture.lattice));
  compare_all_cells(&fixture);
  close_fixture(&fixture);
}

static double resident_bytes(void) {
  char line[256];
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(file && fgets(line, sizeof line, file) && fclose(file) == 0);
  return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

/* On the CPU the system is asked too. It also counts the tables of a sanitizer. */
static void memory_is_one_copy(void) {
  const double before = resident_bytes(), copy = 96.0 * 96 * 96 * 19 * sizeof(float);
  Fixture fixture =
      open_fixture((SumacLatticeDescription){{"D3Q19"}, {96, 96, 96}, {true, true, true}, .type = SUMAC_LATTICE_FLOAT});
  SumacLatticeKernel bgk = gallery_kernel(&fixture, "bgk", 1, &(double){0.7});
  const double created = resident_bytes();
  OK(SumacLatticeKernelApply(bgk, NULL, 0, NULL));
  const double compiled = resident_bytes();
  for (int step = 0; step < 2; step++) {
    OK(SumacLatticeStream(fixture.lattice));
    OK(SumacLatticeKernelApply(bgk, NULL, 0, NULL));
  }
  const double bytes = (double)SumacLatticeGetBytes(fixture.lattice);
  EXPECT(bytes >= copy && bytes < 1.002 * copy);
  EXPECT(backend != SUMAC_BACKEND_CPU || created - before + resident_bytes() - compiled < 1.2 * copy);
  close_fixture(&fixture);
}

void run_streaming_tests(void) {
  const SumacLatticeType single = SUMAC_LATTICE_FLOAT;
#define CASE(test, name, ...) run_case(#test "/" name, test, &(SumacLatticeDescription){__VA_ARGS__})
  CASE(pattern_equals_two_arrays, "D2Q9 double", {"D2Q9"});
  CASE(pattern_equals_two_arrays, "D3Q19 float", {"D3Q19"}, .type = single);
  CASE(pattern_equals_two_arrays, "D3Q27 double", {"D3Q27"});
  CASE(pattern_equals_two_arrays, "far float", far_set, .type = single);
  CASE(pattern_equals_two_arrays, "line double", line_set);
  CASE(bgk_equals_two_arrays, "D2Q9 double", {"D2Q9"}, {19, 6}, {false, true});
  CASE(bgk_equals_two_arrays, "D3Q19 float", {"D3Q19"}, {35, 3, 4}, {true, true, false}, .type = single);
  RUN(pattern_holds_on_lists_and_single_cells);
  RUN(pattern_holds_across_links);
  RUN(populations_can_be_set_after_an_odd_step);
  RUN(memory_is_one_copy);
}
