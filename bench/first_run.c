static const char help[] =
    "Times a solve with an empty kernel cache, and the same solve again. The problem is a PetscDS\n"
    "system whose tangent couples every derivative of every component.\n"
    "  first_run -dim 3 -components 5 -degree 2 -pc_type jacobi\n\n";

#include "support/bench.h"

#include <petscds.h>
#include <petscsnes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
  PetscInt dim, components, degree;
} System;

/* It is symmetric and definite, and no two entries of a triangle are alike or constant. */
static void Tangent(PetscInt dim, PetscInt num_fields, PetscInt num_aux, const PetscInt offsets[],
                    const PetscInt gradient_offsets[], const PetscScalar u[], const PetscScalar u_t[],
                    const PetscScalar u_x[], const PetscInt aux_offsets[], const PetscInt aux_gradient_offsets[],
                    const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal time,
                    PetscReal shift, const PetscReal x[], PetscInt num_constants, const PetscScalar constants[],
                    PetscScalar g3[]) {
  const PetscInt components = offsets[1], size = components * dim;

  (void)num_fields, (void)num_aux, (void)gradient_offsets, (void)u, (void)u_t, (void)u_x, (void)aux_offsets;
  (void)aux_gradient_offsets, (void)a, (void)a_t, (void)a_x, (void)time, (void)shift, (void)num_constants,
      (void)constants;
  for (PetscInt i = 0; i < size; i++)
    for (PetscInt j = 0; j < size; j++)
      g3[((i / dim * components + j / dim) * dim + i % dim) * dim + j % dim] =
          (i == j) * size + PetscSinReal(x[0] + size * PetscMax(i, j) + PetscMin(i, j));
}

static PetscErrorCode CreateSystem(const System *system, DM *dm) {
  const PetscInt wall = 1;
  char faces[] = "4,4,4";
  DMLabel label;
  PetscFE fe;
  PetscDS ds;

  PetscFunctionBeginUser;
  faces[2 * system->dim - 1] = '\0';
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_dim", (char[]){(char)('0' + system->dim), '\0'}));
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_box_faces", faces));
  PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetMatType(*dm, MATSUMAC));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, system->dim, system->components, PETSC_FALSE, system->degree,
                                  PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(*dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Tangent));
  PetscCall(DMCreateLabel(*dm, "wall"));
  PetscCall(DMGetLabel(*dm, "wall", &label));
  PetscCall(DMPlexMarkBoundaryFaces(*dm, wall, label));
  PetscCall(DMPlexLabelComplete(*dm, label));
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", label, 1, &wall, 0, 0, NULL, NULL, NULL, NULL, NULL));
#if PETSC_VERSION_LT(3, 21, 0)
  PetscCall(DMPlexSetSNESLocalFEM(*dm, NULL, NULL, NULL));
#else
  PetscCall(DMPlexSetSNESLocalFEM(*dm, PETSC_FALSE, NULL));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of all ranks, with their threads and their compilers. */
static PetscErrorCode GetProcessorSeconds(double *seconds) {
  struct rusage usage;

  PetscFunctionBeginUser;
  *seconds = 0;
  for (int children = 0; children < 2; children++) {
    getrusage(children ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage);
    *seconds += (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, seconds, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  double wall, processors;
  char preconditioner[64];
} Timing;

static PetscErrorCode TimeSolve(const System *system, Timing *timing) {
  double processors;
  PCType type;
  SNES snes;
  Vec u, b;
  KSP ksp;
  Mat A;
  PC pc;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSystem(system, &dm));
  PetscCall(GetProcessorSeconds(&processors));
  const double start = MPI_Wtime();
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(SNESSetJacobian(snes, A, A, NULL, NULL));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSUMAC));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESSetUp(snes));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(SNESComputeJacobian(snes, u, A, A));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(GetProcessorSeconds(&timing->processors));
  timing->wall = MPI_Wtime() - start;
  timing->processors -= processors;
  PetscCall(PCGetType(pc, &type));
  PetscCall(PetscStrncpy(timing->preconditioner, type, sizeof timing->preconditioner));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  char cache[] = "sumac-empty-cache-XXXXXX";
  System system = {.dim = 3, .components = 3, .degree = 2};
  Timing first, second;
  PetscMPIInt ranks;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "The system", NULL);
  PetscCall(PetscOptionsRangeInt("-dim", "Of the box", NULL, system.dim, &system.dim, NULL, 1, 3));
  PetscCall(
      PetscOptionsBoundedInt("-components", "Of the field", NULL, system.components, &system.components, NULL, 1));
  PetscCall(PetscOptionsBoundedInt("-degree", "Of the elements", NULL, system.degree, &system.degree, NULL, 1));
  PetscOptionsEnd();
  /* A cache with no room stays empty. */
  PetscCheck(mkdtemp(cache) && !setenv("SUMAC_CACHE_DIR", cache, 1) && !setenv("SUMAC_CACHE_MEGABYTES", "0", 1),
             PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot make a folder for a cache in the working directory");
  PetscErrorCode code = TimeSolve(&system, &first);
  if (!code) code = TimeSolve(&system, &second);
  rmdir(cache);
  PetscCall(code);
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(PetscPrintf(
      PETSC_COMM_WORLD,
      "dim,components,degree,ranks,pc,first_seconds,first_cpu_seconds,second_seconds\n%d,%d,%d,%d,%s,%.2f,%.2f,%.2f\n",
      (int)system.dim, (int)system.components, (int)system.degree, ranks, first.preconditioner, first.wall,
      first.processors, second.wall));
  PetscCall(PetscFinalize());
  return 0;
}
