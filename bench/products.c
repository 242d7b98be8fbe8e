static const char help[] =
    "Times a product matrix-free, by Sumac's assembled entries, as Sumac chooses, and by AIJ.\n"
    "  products -problem bp3,neo_hooke -mesh distorted,tets,curved_tets -degree 1,2,3 -dofs 1e5\n\n";

#include "support/bench.h"

enum { MOST_CASES = 16 };
enum { NONE, FULL, AUTO, AIJ, NUM_FORMS };

static PetscErrorCode CreateFilled(DM dm, MatType type, const char assembly[], Mat *A) {
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_assembly", assembly));
  PetscCall(DMSetMatType(dm, type));
  PetscCall(DMCreateMatrix(dm, A));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The contenders take turns, and each keeps its best time. So a busy spell of the machine does not fall on one alone.
 */
static PetscErrorCode TimeInTurns(const Mat A[], Vec x, double seconds[]) {
  enum { ROUNDS = 5 };
  SumacDevice device;

  PetscFunctionBeginUser;
  PetscCall(OpenDeviceOf(A[0], &device));
  for (int turn = 0; turn < ROUNDS * NUM_FORMS; turn++) {
    double now;

    PetscCall(TimeProduct(device, A[turn % NUM_FORMS], x, &now));
    seconds[turn % NUM_FORMS] = turn < NUM_FORMS ? now : fmin(now, seconds[turn % NUM_FORMS]);
  }
  SumacDeviceDestroy(&device);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareForms(const Case *c) {
  static const char *const assemblies[NUM_FORMS] = {"none", "full", "auto", "none"};
  PetscReal norms[NUM_FORMS];
  double seconds[NUM_FORMS];
  Mat A[NUM_FORMS];
  Vec state, x, y;
  PetscInt size;
  VecType type;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(c, &dm, seconds));
  PetscCall(AddForm(c, dm, &state));
  PetscCall(TakeTurn(TURN_SET_UP));
  PetscCall(DMGetVecType(dm, &type));
  MatType aij = strstr(type, "cuda") ? MATAIJCUSPARSE : strstr(type, "hip") ? "aijhipsparse" : MATAIJ;
  for (int i = 0; i < NUM_FORMS; i++) PetscCall(CreateFilled(dm, i == AIJ ? aij : MATSUMAC, assemblies[i], &A[i]));
  PetscCall(MatCreateVecs(A[NONE], &x, &y));
  PetscCall(VecSetRandom(x, NULL));
  for (int i = 0; i < NUM_FORMS; i++) {
    PetscCall(MatMult(A[i], x, y));
    PetscCall(VecNorm(y, NORM_2, &norms[i]));
    PetscCheck(fabs(norms[i] - norms[0]) <= 1e-12 * norms[0], PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the products differ");
  }
  PetscCall(TakeTurn(TURN_TIME));
  PetscCall(TimeInTurns(A, x, seconds));
  PetscCall(TakeTurn(TURN_NONE));
  PetscCall(MatViewFromOptions(A[AUTO], NULL, "-operator_view"));
  PetscCall(VecGetSize(x, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%s,%" PetscInt_FMT ",%" PetscInt_FMT ",%.3g,%.3g,%.3g,%.3g,%.2f\n",
                        c->problem->name, c->mesh->name, c->degree, size, 1e3 * seconds[NONE], 1e3 * seconds[FULL],
                        1e3 * seconds[AUTO], 1e3 * seconds[AIJ], seconds[AUTO] / seconds[AIJ]));
  for (int i = 0; i < NUM_FORMS; i++) PetscCall(MatDestroy(&A[i]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&state));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  PetscInt num_problems = MOST_CASES, num_meshes = MOST_CASES, num_degrees = MOST_CASES, degrees[MOST_CASES] = {1};
  char *problems[MOST_CASES] = {NULL}, *meshes[MOST_CASES] = {NULL};
  Case c = {.dofs = 1e5};
  const Problem *found;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-problem", problems, &num_problems, NULL));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-mesh", meshes, &num_meshes, NULL));
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, "-degree", degrees, &num_degrees, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &c.dofs, NULL));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "problem,mesh,degree,dofs,none_ms,full_ms,auto_ms,aij_ms,auto_over_aij\n"));
  for (PetscInt p = 0; p < PetscMax(num_problems, 1); p++) {
    PetscCall(FindProblem(problems[p] ? problems[p] : "bp3", &found));
    Problem problem = *found;
    problem.extra_points = 1; /* As is PETSc's default. */
    c.problem = &problem;
    for (PetscInt m = 0; m < PetscMax(num_meshes, 1); m++) {
      PetscCall(FindMeshKind(meshes[m] ? meshes[m] : "tets", &c.mesh));
      for (PetscInt d = 0; d < PetscMax(num_degrees, 1); d++) {
        c.degree = degrees[d];
        PetscCall(CompareForms(&c));
      }
    }
  }
  for (int i = 0; i < MOST_CASES; i++) PetscCall(PetscFree(problems[i]));
  for (int i = 0; i < MOST_CASES; i++) PetscCall(PetscFree(meshes[i]));
  PetscCall(PetscFinalize());
  return 0;
}
