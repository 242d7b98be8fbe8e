/* Seeded random problems against PETSc's own assembly. -seed picks others, and -cases more of them. */
#include "support.h"

#include <stdlib.h>

/* The kernels depend on these. */
typedef struct {
  MeshSpec mesh;
  int degree, num_points, num_components;
} Case;

static int Below(unsigned short state[3], int count) { return (int)(nrand48(state) % count); }

/* The dimensions take turns. PETSc's assembly takes too long for much in 3D. */
static Case Draw(unsigned short state[3], int number) {
  Case c = {.mesh.dim = 1 + (number + 1) % 3};

  c.mesh.cells = c.mesh.dim > 1 && Below(state, 3) == 0 ? SIMPLICES : BOXES;
  c.degree = 1 + Below(state, c.mesh.dim == 3 ? 3 : 6);
  c.num_points = 1 + Below(state, c.degree + 2);
  c.num_components = 1 + Below(state, 3);
  return c;
}

/* Orientations, constraints, the partition and the number of cells need no other kernels, so each case has several. */
static PetscErrorCode Compare(unsigned short state[3], Case c) {
  DM dm;

  PetscFunctionBeginUser;
  c.mesh.seed = 1 + Below(state, 10000);
  c.mesh.max_cells = 2 + Below(state, c.mesh.dim == 3 ? 14 : 11);
  const int prescribed = Below(state, c.num_components + 2) - 2;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%dD %s, degree %d, %d points, %d components; mesh %d of %d cells, prescribed %d\n", c.mesh.dim,
                        c.mesh.cells == BOXES ? "boxes" : "simplices", c.degree, c.num_points, c.num_components,
                        c.mesh.seed, c.mesh.max_cells, prescribed));
  PetscCall(CreateMesh(c.mesh, &dm));
  PetscCall(AddField(dm, c.num_components, c.degree, c.num_points));
  PetscCall(DMCreateDS(dm));
  if (prescribed >= -1) PetscCall(Prescribe(dm, 0, prescribed));
  PetscCall(ExpectPetscsTransport(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RandomProblems(void) {
  enum { VARIANTS = 4 };
  PetscInt seed = 1, num_cases = 3;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &seed, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cases", &num_cases, NULL));
  unsigned short state[3] = {0x330e, (unsigned short)seed, (unsigned short)(seed >> 16)};
  for (int number = 0; number < num_cases; number++) {
    const Case c = Draw(state, number);

    for (int variant = 0; variant < VARIANTS; variant++) PetscCall(Compare(state, c));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test property_tests[] = {{"random_problems_match_petsc", RandomProblems}, {NULL, NULL}};
