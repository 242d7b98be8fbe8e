static const char help[] = "Times projections, L2 differences and essential values, by PETSc and by Sumac.\n"
                           "  -dm_plex_box_faces 35,35,35 -petscspace_degree 2 [-dm_vec_type cuda]\n";

#include <petscdmplex.h>
#include <petscds.h>
#include <sumac/petsc.h>

enum { RIGID_BODY, DIFFERENCE, FIRST_INSERTION, SAME_INSERTION, NEW_INSERTION, NUM_TASKS, REPEATS = 10 };

static PetscErrorCode Sway(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                           void *context) {
  (void)context;
  for (PetscInt c = 0; c < n; c++) u[c] = time * x[c % dim] * x[dim - 1];
  return 0;
}

static PetscErrorCode CreateCube(MatType type, DM *dm) {
  const PetscInt wall = 6;
  DMLabel label;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMSetMatType(*dm, type));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, 3, 3, PETSC_FALSE, NULL, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetLabel(*dm, "Face Sets", &label));
  PetscCall(
      DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", label, 1, &wall, 0, 0, NULL, (void (*)(void))Sway, NULL, NULL, NULL));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunTask(int task, int repeat, DM dm, Vec u, Vec local) {
  MatNullSpace modes = NULL;
  PetscReal norm;

  PetscFunctionBeginUser;
  if (task == RIGID_BODY) PetscCall(DMPlexCreateRigidBody(dm, 0, &modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  if (task == DIFFERENCE) PetscCall(DMComputeL2Diff(dm, 1, (__typeof__(&Sway)[]){Sway}, NULL, u, &norm));
  if (task >= FIRST_INSERTION)
    PetscCall(
        DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, task == NEW_INSERTION ? 2 + repeat : 1, NULL, NULL, NULL));
  PetscFunctionReturn(0);
}

/* A repeated task gives its least time. The first has to read the mesh. */
static PetscErrorCode TimeTasks(MatType type, double seconds[NUM_TASKS]) {
  static const int order[] = {RIGID_BODY, FIRST_INSERTION, SAME_INSERTION, NEW_INSERTION, DIFFERENCE};
  Vec u, local;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateCube(type, &dm));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(DMGlobalToLocal(dm, u, INSERT_VALUES, local));
  for (const int *task = order; task < order + NUM_TASKS; task++) {
    seconds[*task] = INFINITY;
    for (int repeat = 0; repeat < (*task >= SAME_INSERTION ? REPEATS : 1); repeat++) {
      PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
      const double start = MPI_Wtime();
      PetscCall(RunTask(*task, repeat, dm, u, local));
      PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
      seconds[*task] = fmin(seconds[*task], MPI_Wtime() - start);
    }
  }
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&local));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv) {
  static const char *const names[] = {"rigid_body", "l2_difference", "first_insertion", "same_insertion",
                                      "new_insertion"};
  double seconds[2][NUM_TASKS];

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_dim 3 -dm_plex_simplex 0"));
  PetscCall(TimeTasks(MATSUMAC, seconds[0]));
  PetscCall(TimeTasks(MATAIJ, seconds[1]));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "task,sumac_seconds,petsc_seconds,ratio\n"));
  for (int task = 0; task < NUM_TASKS; task++)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%.3g,%.3g,%.3g\n", names[task], seconds[0][task], seconds[1][task],
                          seconds[1][task] / seconds[0][task]));
  PetscCall(PetscFinalize());
  return 0;
}
