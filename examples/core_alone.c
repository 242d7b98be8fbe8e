/* The core with no PETSc: a code with its own mesh applies the mass matrix of a piece of a ring, and finds its area.
 * Usage: core_alone [cpu|cuda|hip] */
#include <sumac.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEGREE = 2, CELLS_A_SIDE = 16, SIDE = CELLS_A_SIDE * DEGREE + 1 };
enum { CELLS = CELLS_A_SIDE * CELLS_A_SIDE, CELL_NODES = (DEGREE + 1) * (DEGREE + 1), NODES = SIDE * SIDE };

static SumacDevice device;

static void check(SumacStatus status) {
  if (status == SUMAC_SUCCESS) return;
  fprintf(stderr, "sumac: %s\n", SumacDeviceGetError(device));
  exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  static SumacIndex offsets[CELLS][CELL_NODES];
  static SumacReal coordinates[2][NODES], values[NODES];

  /* A quarter of the ring between the radii 1 and 2. A cell's nodes have the first direction running fastest. */
  for (int node = 0; node < NODES; node++) {
    const int ring = node % SIDE, ray = node / SIDE;
    const double radius = 1 + ring / (SIDE - 1.0), angle = M_PI_2 * ray / (SIDE - 1.0);
    coordinates[0][node] = radius * cos(angle);
    coordinates[1][node] = radius * sin(angle);
    values[node] = 1;
  }
  for (int cell = 0; cell < CELLS; cell++)
    for (int n = 0; n < CELL_NODES; n++)
      offsets[cell][n] =
          (cell / CELLS_A_SIDE * DEGREE + n / (DEGREE + 1)) * SIDE + cell % CELLS_A_SIDE * DEGREE + n % (DEGREE + 1);

  SumacRestriction scalars, vectors;
  SumacBasis basis;
  SumacGeometry geometry;
  const bool cuda = argc > 1 && strcmp(argv[1], "cuda") == 0, hip = argc > 1 && strcmp(argv[1], "hip") == 0;
  check(SumacDeviceCreate(cuda ? SUMAC_BACKEND_CUDA : hip ? SUMAC_BACKEND_HIP : SUMAC_BACKEND_CPU, 0, &device));
  check(SumacRestrictionCreate(device, CELLS, CELL_NODES, 1, 1, NODES, *offsets, &scalars));
  check(SumacRestrictionCreate(device, CELLS, CELL_NODES, 2, NODES, 2 * NODES, *offsets, &vectors));
  check(SumacBasisCreateLagrange(device, 2, DEGREE, SUMAC_GAUSS, DEGREE + 1, &basis));
  check(SumacGeometryCreate(vectors, basis, *coordinates, &geometry));

  SumacQFunction mass;
  SumacTerm term;
  SumacOperator op;
  check(SumacQFunctionCreateFromString(
      device, "SUMAC_QFUNCTION(mass)(const SumacReal u[1], SumacReal v[1]) { v[0] = u[0]; }", "mass", &mass));
  check(SumacTermCreate(geometry, mass, SUMAC_SYMMETRIC, &term));
  check(SumacTermAddInput(term, SUMAC_VALUE, scalars, basis));
  check(SumacTermAddOutput(term, SUMAC_VALUE, scalars, basis));
  check(SumacOperatorCreate(device, NODES, NODES, &op));
  check(SumacOperatorAddTerm(op, term));

  SumacReal *x, *y, area = 0;
  check(SumacDeviceAllocate(device, NODES, &x));
  check(SumacDeviceAllocate(device, NODES, &y));
  check(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, NODES, values, x));
  check(SumacOperatorApply(op, SUMAC_OVERWRITE, x, y));
  check(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, NODES, y, values));
  for (int node = 0; node < NODES; node++) area += values[node];
  printf("Area on %s: %.6f, for 3 pi / 4 = %.6f\n", SumacDeviceGetName(device), area, 0.75 * M_PI);

  SumacDeviceFree(device, &x);
  SumacDeviceFree(device, &y);
  SumacOperatorDestroy(&op);
  SumacTermDestroy(&term);
  SumacQFunctionDestroy(&mass);
  SumacGeometryDestroy(&geometry);
  SumacBasisDestroy(&basis);
  SumacRestrictionDestroy(&scalars);
  SumacRestrictionDestroy(&vectors);
  SumacDeviceDestroy(&device);
  return EXIT_SUCCESS;
}
