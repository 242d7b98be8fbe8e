/* The preconditioner that a sumac matrix gets where nobody has chosen one. */
#include "solving.h"

/* A solver reads its options before it has a matrix, as in SNES, or after. */
static PetscErrorCode CreateDefault(Mat A, bool has_matrix, KSP *ksp, PC *pc) {
  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetTolerances(*ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, 500));
  if (has_matrix) PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscCall(KSPGMRESSetRestart(*ksp, 500));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPGetPC(*ksp, pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSolvedBy(KSP ksp, bool is_sumac) {
  PetscBool has_type;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(ExpectSolved(ksp, is_sumac ? 25 : 499));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(is_sumac ? PetscObjectTypeCompare((PetscObject)pc, PCSUMAC, &has_type)
                     : PetscObjectTypeCompareAny((PetscObject)pc, &has_type, PCILU, PCICC, PCBJACOBI, ""));
  Expect(has_type);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectDefault(Mat A, bool is_sumac) {
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  for (int has_matrix = 0; has_matrix < 2; has_matrix++) {
    PetscCall(CreateDefault(A, has_matrix, &ksp, &pc));
    PetscCall(ExpectSolvedBy(ksp, is_sumac));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Matrices(void) {
  Mat A, M;
  KSP ksp;
  Vec u;
  PC pc;
  DM dm;

  PetscFunctionBeginUser;
  for (int drifts = 0; drifts < 2; drifts++) {
    PetscCall(CreateSpecies(
        (Species){.degree = 2, .refinements = 2, .diffusivity = 1, .drift = drifts, .prescribed = true}, &dm));
    PetscCall(Interpolate(dm, Wave, 0, &u));
    PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
    PetscCall(FillJacobian(dm, u, A));
    PetscCall(ExpectDefault(A, !drifts));
    PetscCall(MatDestroy(&A));
    PetscCall(VecDestroy(&u));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .refinements = 1}, 2, true, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "m", "mass", 0, NULL));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &A));
  PetscCall(ExpectDefault(A, false));
  PetscCall(MatDestroy(&A));

  /* It begins definite, and becomes Helmholtz's with a positive diagonal. */
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateMatrix(dm, MATSUMAC, "m", &M));
  PetscCall(CreateDefault(A, true, &ksp, &pc));
  PetscCall(ExpectSolvedBy(ksp, true));
  PetscCall(MatAXPY(A, -7, M, SAME_NONZERO_PATTERN));
  PetscCall(ExpectSolvedBy(ksp, false));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&M));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a program may do that counts on PETSc's default, before the set-up or after it. */
static PetscErrorCode CountOnDefault(KSP ksp, PC pc, bool is_set_up) {
  PetscMPIInt size;
  KSP *blocks;
  Mat factor;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  if (!is_set_up) PetscFunctionReturn(size == 1 ? PCFactorSetLevels(pc, 1) : PCBJacobiSetTotalBlocks(pc, 4, NULL));
  PetscCall(KSPSetUp(ksp));
  PetscCall(size == 1 ? PCFactorGetMatrix(pc, &factor) : PCBJacobiGetSubKSP(pc, NULL, NULL, &blocks));
  Expect(size == 1 ? factor != NULL : blocks[0] != NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Choices(void) {
  const char *const options[] = {"-pc_type bjacobi", "-pc_factor_levels 1", "-sub_pc_type lu", "-pc_sumac_type lor"};
  PetscBool is_sumac;
  Vec b, x;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CreateLaplacian((MeshSpec){.dim = 2}, 2, true, &A));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(options); i++) {
    PetscCall(PushOptions(options[i]));
    PetscCall(ExpectDefault(A, strstr(options[i], "sumac")));
    PetscCall(PopOptions());
  }
  for (int is_set_up = 0; is_set_up < 2; is_set_up++) {
    PetscCall(CreateDefault(A, true, &ksp, &pc));
    PetscCall(CountOnDefault(ksp, pc, is_set_up));
    PetscCall(ExpectSolvedBy(ksp, false));
    PetscCall(KSPDestroy(&ksp));
  }

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCBJACOBI));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(ExpectSolvedBy(ksp, false));
  PetscCall(KSPDestroy(&ksp));

  PetscCall(CreateDefault(A, true, &ksp, &pc));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(CreateRandom(A, &b));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSUMAC, &is_sumac));
  Expect(!is_sumac);
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test default_tests[] = {
    {"default_is_sumac_where_it_suits", Matrices}, {"default_yields_to_any_choice", Choices}, {NULL, NULL}};
