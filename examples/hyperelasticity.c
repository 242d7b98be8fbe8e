static const char help[] =
    "Deforms a neo-Hookean solid by Newton's method. It is clamped where x is least, and pulled where x is greatest.\n"
    "  hyperelasticity -dm_plex_dim 3 -dm_plex_box_faces 12,3,3 -dm_plex_box_upper 4,1,1 -vtu beam.vtu\n\n";

#include "hyperelasticity.h"
#include "solid.h"

#include <petscsnes.h>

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

/* The solution makes the sum of these two energies least. */
static PetscErrorCode AddTerms(DM dm, const Material *material, DMSumacTerm *load) {
  const char *file = SUMAC_QFUNCTION_FILE(strain_energy);
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "solid", file, "strain_energy", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof *material, material));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddIntegral(term, 1));

  PetscCall(DMSumacAddTerm(dm, "solid", file, "dead_load", SUMAC_NONLINEAR, load));
  PetscCall(DMSumacTermSetFaces(*load, "loaded", 1, (PetscInt[]){1}));
  PetscCall(DMSumacTermAddInput(*load, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddIntegral(*load, 1));
  PetscCall(DMSumacSetSNESForm(dm, "solid", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(DM dm, SNES *snes) {
  SNESLineSearch search;
  PetscBool is_sumac;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSUMAC, &is_sumac));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, snes));
  PetscCall(SNESSetDM(*snes, dm));
  PetscCall(SNESSetJacobian(*snes, A, A, NULL, NULL));
  PetscCall(MatDestroy(&A));
  /* As the energy of a bending solid falls, its residual may well grow. */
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

static PetscErrorCode Solve(DM dm, DMSumacTerm load_term, const Load *full, PetscInt num_steps, Vec u) {
  PetscInt size, newton, krylov;
  PetscScalar energy;
  PetscReal largest;
  SNES snes;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(u, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "DoFs: %" PetscInt_FMT "\n", size));
  PetscCall(CreateSolver(dm, &snes));
  for (PetscInt step = 1; step <= num_steps; step++) {
    Load load = *full;

    for (int i = 0; i < 3; i++) load.traction[i] *= (PetscReal)step / (PetscReal)num_steps;
    PetscCall(DMSumacTermSetParameters(load_term, sizeof load, &load));
    PetscCall(SNESSolve(snes, NULL, u));
    PetscCall(SNESGetIterationNumber(snes, &newton));
    PetscCall(SNESGetLinearSolveIterations(snes, &krylov));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Load step %d: %d Newton steps, %d iterations\n", (int)step, (int)newton,
                          (int)krylov));
  }
  PetscCall(VecNorm(u, NORM_INFINITY, &largest));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Largest component of the displacement: %.5e\n", largest));
  PetscCall(DMSumacComputeIntegrals(dm, "solid", 0, u, 1, &energy));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Potential energy: %.5e\n", energy));
  PetscCall(SNESDestroy(&snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  PetscInt dim, num_steps;
  DMSumacTerm load_term;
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
  PetscCall(AddTerms(dm, &material, &load_term));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(Solve(dm, load_term, &load, num_steps, u));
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
