/* What the core's lattices refuse. */
#include "fixture.h"

#define WRONG(call, words) FAILS(call, SUMAC_ERROR_ARGUMENT, words)
#define BEYOND(call, words) FAILS(call, SUMAC_ERROR_UNSUPPORTED, words)

static const SumacLatticeDescription square = {{"D2Q9"}, {4, 4}};

static SumacStatus try_lattice(SumacLatticeDescription description) {
  SumacLattice lattice;
  const SumacStatus status = SumacLatticeCreate(device, &description, &lattice);
  EXPECT(!lattice == (status != SUMAC_SUCCESS));
  SumacLatticeDestroy(&lattice);
  return status;
}
#define TRY(...) try_lattice((SumacLatticeDescription){__VA_ARGS__})

static void bad_lattices_are_refused(void) {
  BEYOND(TRY({"upwind", 2, 3, (int[]){0, 0, 1, 1, -1, 1}}, {4, 4}),
         "direction 1 of the set upwind, (1, 1, 0), has no opposite");
  BEYOND(TRY({"D2Q9"}, {4, 4}, .layout = SUMAC_LATTICE_ARRAY_OF_STRUCTURES), "an array of structures");
  BEYOND(TRY({"D2Q9"}, {4, 4}, .type = SUMAC_LATTICE_INT32), "double or float");
  WRONG(TRY({"D3Q18"}, {4, 4, 4}), "no velocity set 'D3Q18'");
  WRONG(TRY({NULL}, {4, 4}), "neither a name nor velocities");
  WRONG(TRY({NULL, 1, 3, (int[]){1, -1, 1}}, {4}), "directions 0 and 2 of the set D1Q3 have the same velocity");
  WRONG(TRY({NULL, 4, 1, (int[4]){0}}, {4}), "1 to 3 dimensions, not 4");
  WRONG(TRY({NULL, 1, 1, (int[]){0}, (double[]){NAN}}, {4}), "weight nan");
  BEYOND(TRY({NULL, 1, 65, (int[65]){0}}, {4}), "65 directions is past the limit of 64");
  BEYOND(TRY({NULL, 1, 2, (int[]){INT32_MIN, 9}}, {4}), "past the limit of 8");
  BEYOND(TRY(far_set, {4, 2}, {true, true}), "periodic y axis has 2 cells");
  WRONG(TRY({"D3Q19"}, {4, 4}), "0 cells along z");
  WRONG(TRY({"D2Q9"}, {4, 4, 4}), "no z axis");
  WRONG(TRY({"D2Q9"}, {4, 4}, .origin = {INT32_MAX}), "do not fit in 32 bits");
  BEYOND(TRY({"D3Q19"}, {INT32_MAX / 2, INT32_MAX, INT32_MAX}), "past the limit");
}

static void bad_cells_are_refused(void) {
  Fixture fixture = open_fixture(square), other = open_fixture(square);
  SumacLatticeKernel wall = gallery_kernel(&fixture, "bounce_back", 0, NULL);
  SumacLatticeCells cells;
  const double *f = stir(&fixture);
  WRONG(SumacLatticeCellsCreate(fixture.lattice, 2, (SumacIndex[]){3, 16}, &cells), "cell index 16 is out of range");
  EXPECT(!cells);
  WRONG(SumacLatticeCellsCreate(fixture.lattice, 2, NULL, &cells), "NULL");
  WRONG(SumacLatticeKernelApplyToCell(wall, -1, 0, NULL), "cell index -1 is out of range");
  WRONG(SumacLatticeKernelApply(wall, cells_of_kind(&other, (int[16]){0}, 0), 0, NULL), "another lattice");
  EXPECT(same_bits(fixture.length, populations(&fixture), f));

  for (int step = 0; step < 2; step++) {
    OK(SumacLatticeStream(fixture.lattice));
    OK(SumacLatticeKernelApplyToCell(wall, 5, 0, NULL));
    WRONG(SumacLatticeKernelApply(wall, NULL, 0, NULL), "written cell 5 and none has written cell 0");
    WRONG(SumacLatticeGetPopulations(fixture.lattice, zeros(fixture.length)), "written cell 5");
  }
  close_fixture(&fixture);
  close_fixture(&other);
}

static void bad_links_are_refused(void) {
  Fixture fixture = open_fixture((SumacLatticeDescription){line_set, {4}});
  SumacLattice lattice = fixture.lattice;
  double *buffer = poisoned(1);
  WRONG(SumacLatticeStreamBegin(lattice, buffer), "set the lattice's links");
  WRONG(SumacLatticeSetLinks(lattice, 1, (SumacIndex[]){2}, (int[]){1}), "does not leave the lattice from cell 2");
  WRONG(SumacLatticeSetLinks(lattice, 1, (SumacIndex[]){3}, (int[]){3}), "direction 3");
  WRONG(SumacLatticeSetLinks(lattice, 2, (SumacIndex[]){3, 3}, (int[]){1, 1}), "cell 3 is listed twice");
  OK(SumacLatticeSetLinks(lattice, 1, (SumacIndex[]){3}, (int[]){1}));
  WRONG(SumacLatticeSetLinks(lattice, 0, NULL, NULL), "set already");
  WRONG(SumacLatticeStream(lattice), "SumacLatticeStreamBegin()");
  WRONG(SumacLatticeStreamEnd(lattice, buffer), "has not begun");
  WRONG(SumacLatticeStreamBegin(lattice, NULL), "NULL");
  OK(SumacLatticeStreamBegin(lattice, buffer));
  WRONG(SumacLatticeStreamBegin(lattice, buffer), "has not ended");
  WRONG(SumacLatticeGetPopulations(lattice, zeros(fixture.length)), "cell 3 has a link");
  close_fixture(&fixture);
}

static void bad_calls_are_refused(void) {
  Fixture fixture = open_fixture(square);
  SumacLatticeKernel kernel = own_kernel(&fixture, SUMAC_LATTICE_FUNCTOR, "copy_out"), none;
  double *values = poisoned(fixture.length);
#define APPLY(...) SumacLatticeKernelApply(kernel, NULL, 1, &(SumacLatticeArray){__VA_ARGS__})
  WRONG(APPLY(SUMAC_LATTICE_OUTPUT, 9, NULL), "array 0 of copy_out is NULL");
  WRONG(APPLY(SUMAC_LATTICE_OUTPUT, 0, values), "the size 0");
  WRONG(APPLY(SUMAC_LATTICE_SUM, 9, values, SUMAC_LATTICE_FLOAT), "must be double");
  BEYOND(APPLY(SUMAC_LATTICE_OUTPUT, 257, values), "limit of 256 values");
  BEYOND(SumacLatticeKernelApply(kernel, NULL, 17, &position), "limit of 16");
  FAILS(SumacLatticeKernelCreateFromFile(fixture.lattice, SUMAC_LATTICE_FUNCTOR, "absent.h", "q", &none),
        SUMAC_ERROR_FILE, "absent.h");

  WRONG(SumacLatticeKernelCreateFromGallery(fixture.lattice, SUMAC_LATTICE_OPERATOR, "mrt", &none), "no 'mrt'");
  WRONG(SumacLatticeKernelCreateFromGallery(fixture.lattice, SUMAC_LATTICE_FUNCTOR, "bgk", &none), "is an operator");
  kernel = gallery_kernel(&fixture, "trt", 0, NULL);
  WRONG(SumacLatticeKernelApply(kernel, NULL, 0, NULL), "trt takes 16 bytes of parameters");
  WRONG(SumacLatticeKernelSetParameters(kernel, 16, (double[]){0.5, 0.25}), "must be above 1/2");
  WRONG(SumacLatticeKernelSetParameters(kernel, 16, (double[]){0.6, 0}), "magic number of trt is 0");
  WRONG(SumacLatticeKernelSetParameters(kernel, 16, (double[]){INFINITY, 1}), "is inf");
  kernel = gallery_kernel(&fixture, "moments", 0, NULL);
  WRONG(APPLY(SUMAC_LATTICE_OUTPUT, 1, values), "the density, of size 1, and the velocity, of size 2");
  close_fixture(&fixture);

  const SumacVelocitySet cross = {NULL, 2, 4, (int[]){1, 0, -1, 0, 0, 1, 0, -1}, (double[]){0.25, 0.25, 0.25, 0.25}};
  fixture = open_fixture((SumacLatticeDescription){cross, {4, 4}});
  BEYOND(SumacLatticeKernelCreateFromGallery(fixture.lattice, SUMAC_LATTICE_OPERATOR, "bgk", &none),
         "those of D2Q4 fail at order 4");
  close_fixture(&fixture);
}

void run_bad_input_tests(void) {
  RUN(bad_lattices_are_refused);
  RUN(bad_cells_are_refused);
  RUN(bad_links_are_refused);
  RUN(bad_calls_are_refused);
}
