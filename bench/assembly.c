static const char help[] = "Times the assembly of a Laplacian by Sumac and by PetscFE, into matrices of -dm_mat_type.\n"
                           "  assembly -degree 3 -dofs 3e4\n\n";

#include "support/bench.h"

#include <petscds.h>
#include <petscsnes.h>
#include <string.h>

typedef struct {
  DM dm;
  Vec state;
  Mat A;
} Fill;

static void Identity(PetscInt dim, PetscInt num_fields, PetscInt num_aux, const PetscInt offsets[],
                     const PetscInt gradient_offsets[], const PetscScalar u[], const PetscScalar u_t[],
                     const PetscScalar u_x[], const PetscInt aux_offsets[], const PetscInt aux_gradient_offsets[],
                     const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal time,
                     PetscReal shift, const PetscReal x[], PetscInt num_constants, const PetscScalar constants[],
                     PetscScalar g3[]) {
  (void)num_fields, (void)num_aux, (void)offsets, (void)gradient_offsets, (void)u, (void)u_t, (void)u_x;
  (void)aux_offsets, (void)aux_gradient_offsets, (void)a, (void)a_t, (void)a_x, (void)time, (void)shift, (void)x;
  (void)num_constants, (void)constants;
  for (PetscInt d = 0; d < dim; d++) g3[d * dim + d] = 1;
}

static PetscErrorCode FillByPetsc(void *context) {
  const Fill *fill = context;

  return DMPlexSNESComputeJacobianFEM(fill->dm, fill->state, fill->A, fill->A, NULL);
}

static PetscErrorCode FillBySumac(void *context) {
  const Fill *fill = context;

  return DMSumacComputeMatrix(fill->dm, "a", 0, fill->A);
}

static PetscErrorCode Run(SumacDevice device, const char name[], Work *work, Fill *fill) {
  double refill;

  PetscFunctionBeginUser;
  const double start = MPI_Wtime();
  PetscCall(DMCreateMatrix(fill->dm, &fill->A));
  const double created = MPI_Wtime();
  PetscCall(work(fill));
  const double filled = MPI_Wtime();
  PetscCall(Time(device, work, fill, &refill));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%.3g,%.3g,%.3g\n", name, created - start, filled - created, refill));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Case c = {.degree = 3, .dofs = 3e4};
  char type[64] = MATAIJ;
  PetscReal size, error;
  const Problem *bp3;
  SumacDevice device;
  Fill ours, theirs;
  double seconds;
  PetscDS ds;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &c.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &c.dofs, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_mat_type", type, sizeof type, NULL));
  PetscCall(FindProblem("bp3", &bp3));
  Problem problem = *bp3;
  problem.extra_points = 1; /* As is PETSc's default. */
  c.problem = &problem;
  PetscCall(FindMeshKind("distorted", &c.mesh));
  PetscCall(CreateSpace(&c, &ours.dm, &seconds));
  PetscCall(AddForm(&c, ours.dm, &ours.state));
  PetscCall(DMSetMatType(ours.dm, type));
  PetscCall(DMGetDS(ours.dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Identity));
  PetscCall(DMCreateLocalVector(ours.dm, &ours.state));
  theirs = ours;

  const SumacBackend backend = strstr(type, "cusparse")    ? SUMAC_BACKEND_CUDA
                               : strstr(type, "hipsparse") ? SUMAC_BACKEND_HIP
                                                           : SUMAC_BACKEND_CPU;
  CallCore(device, SumacDeviceCreate(backend, 0, &device));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "contender,pattern_seconds,first_fill_seconds,refill_seconds\n"));
  PetscCall(Run(device, "sumac", FillBySumac, &ours));
  PetscCall(Run(device, "petsc", FillByPetsc, &theirs));
  PetscCall(MatNorm(theirs.A, NORM_INFINITY, &size));
  PetscCall(MatAXPY(theirs.A, -1, ours.A, SUBSET_NONZERO_PATTERN));
  PetscCall(MatNorm(theirs.A, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "# the matrices differ by %.1e\n", error / size));
  PetscCheck(error <= 1e-12 * size, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the matrices differ");
  SumacDeviceDestroy(&device);
  PetscCall(MatDestroy(&ours.A));
  PetscCall(MatDestroy(&theirs.A));
  PetscCall(VecDestroy(&ours.state));
  PetscCall(DMDestroy(&ours.dm));
  PetscCall(PetscFinalize());
  return 0;
}
