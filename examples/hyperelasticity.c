static const char help[] =
    "Deforms a neo-Hookean solid by Newton's method. It is clamped where x is least, and pulled where x is greatest.\n"
    "  hyperelasticity -dm_plex_dim 3 -dm_plex_box_faces 12,3,3 -dm_plex_box_upper 4,1,1 -vtu beam.vtu\n\n";

#include "hyperelasticity.h"
#include "solid.h"

#include <petscsnes.h>

typedef struct {
  DM dm;
  PetscReal share; /* Of the load. */
  Vec scratch;
} Problem;

static PetscErrorCode ReadLoad(Load *load, PetscInt *num_steps) {
  PetscInt count = 3;

  PetscFunctionBeginUser;
  *load = (Load){{0, -0.005, 0}};
  *num_steps = 2;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "The load", NULL);
  PetscCall(
      PetscOptionsRealArray("-traction", "Force on a unit of the undeformed area", NULL, load->traction, &count, NULL));
  PetscCall(
      PetscOptionsBoundedInt("-load_steps", "In how many steps it is applied", NULL, *num_steps, num_steps, NULL, 1));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerms(DM dm, PetscInt dim, const Material *material, const Load *load) {
  const char *file = SUMAC_QFUNCTION_FILE(stress);
  const PetscInt one = 1;
  DMSumacTerm term;
  Vec state;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "residual", file, "stress", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof *material, material));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermCreateStoredVector(term, dim * dim + 1, &state));
  PetscCall(DMSumacTermAddStoredOutput(term, state));

  PetscCall(DMSumacAddTerm(dm, "residual", file, "dead_load", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetFaces(term, "loaded", 1, &one));
  PetscCall(DMSumacTermSetParameters(term, sizeof *load, load));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_TIME));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));

  PetscCall(DMSumacAddTerm(dm, "jacobian", file, "tangent", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof *material, material));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddStoredInput(term, state));
  PetscCall(VecDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Residual(SNES snes, Vec u, Vec F, void *context) {
  const Problem *problem = context;

  (void)snes;
  return DMSumacComputeResidual(problem->dm, "residual", problem->share, u, F);
}

/* A solver's last residual need not have been at u, so the state is stored again. */
static PetscErrorCode Jacobian(SNES snes, Vec u, Mat A, Mat B, void *context) {
  const Problem *problem = context;

  PetscFunctionBeginUser;
  PetscCall(Residual(snes, u, problem->scratch, context));
  PetscCall(DMSumacComputeMatrix(problem->dm, "jacobian", problem->share, B));
  if (A != B) PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  if (A != B) PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(Problem *problem, SNES *snes) {
  SNESLineSearch search;
  PetscBool is_sumac;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(problem->dm, &A));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSUMAC, &is_sumac));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, snes));
  PetscCall(SNESSetFunction(*snes, NULL, Residual, problem));
  PetscCall(SNESSetJacobian(*snes, A, A, Jacobian, problem));
  PetscCall(MatDestroy(&A));
  /* The solution minimizes an energy, along which the residual of a bending solid may well grow. */
  PetscCall(SNESGetLineSearch(*snes, &search));
  PetscCall(SNESLineSearchSetType(search, SNESLINESEARCHCP));
  PetscCall(SNESGetKSP(*snes, &ksp));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, is_sumac ? PCSUMAC : PCJACOBI));
  PetscCall(SNESSetErrorIfNotConverged(*snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(*snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(DM dm, PetscInt num_steps, Vec u) {
  PetscInt size, newton, krylov;
  Problem problem = {.dm = dm};
  PetscReal largest;
  SNES snes;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(u, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "DoFs: %" PetscInt_FMT "\n", size));
  PetscCall(VecDuplicate(u, &problem.scratch));
  PetscCall(CreateSolver(&problem, &snes));
  for (PetscInt step = 1; step <= num_steps; step++) {
    problem.share = (PetscReal)step / (PetscReal)num_steps;
    PetscCall(SNESSolve(snes, NULL, u));
    PetscCall(SNESGetIterationNumber(snes, &newton));
    PetscCall(SNESGetLinearSolveIterations(snes, &krylov));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Load step %d: %d Newton steps, %d iterations\n", (int)step, (int)newton,
                          (int)krylov));
  }
  PetscCall(VecNorm(u, NORM_INFINITY, &largest));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Largest component of the displacement: %.5e\n", largest));
  PetscCall(SNESDestroy(&snes));
  PetscCall(VecDestroy(&problem.scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  PetscInt dim, num_steps;
  Material material;
  Options options;
  Vec u, solution;
  Load load;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadOptions(&options));
  PetscCall(ReadMaterial(&material));
  PetscCall(ReadLoad(&load, &num_steps));
  PetscCall(CreateMesh(&dm));
  PetscCall(DivideBoundary(dm));
  PetscCall(Distort(dm, options.distortion));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(CreateSpace(dm, dim, "displacement"));
  PetscCall(Prescribe(dm, "clamped", NULL));
  PetscCall(AddTerms(dm, dim, &material, &load));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(Solve(dm, num_steps, u));
  PetscCall(Finish(dm, &options, u, &solution));
  PetscCall(VecDestroy(&solution));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}

// clang-format off
/*TEST

  # With no lateral contraction, a traction of 1.5 mu doubles the length.
  test:
    suffix: doubles_a_bar
    nsize: {{1 3}}
    args: -dm_plex_dim 3 -dm_plex_box_faces 4,2,2 -dm_plex_box_upper 3,1,1 -nu 0 -traction 0.75,0,0 -petscpartitioner_type simple
    filter: grep -E "DoFs|Largest"
    diff_args: -j

TEST*/
