/* The functions that do what options do. */
#include "solving.h"

#include <string.h>

static PetscErrorCode ExpectInView(Mat A, const char words[], bool is_there) {
  char text[8192] = "";

  PetscFunctionBeginUser;
  PetscCall(ViewToString((PetscObject)A, text, sizeof text));
  PetscCheck(!*text || !!strstr(text, words) == is_there, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s '%s' in %s",
             is_there ? "no" : "a", words, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatrixAndPreconditioner(void) {
  PCSumacType type;
  KSP ksp;
  Mat A, B;
  PC pc;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .refinements = 1}, 2, true, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &B));
  PetscCall(CreateSolver(A, PMG, &ksp));
  PetscCall(ExpectSolved(ksp, 20));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSumacSetSmoother(pc, PC_SUMAC_SMOOTHER_SCHWARZ));
  PetscCall(ExpectSolved(ksp, 20));
  PetscCall(ExpectInSolversView(ksp, "Schwarz", true));
  PetscCall(PCSumacSetSmoother(pc, PC_SUMAC_SMOOTHER_AUTO));
  PetscCall(PCSumacSetType(pc, PC_SUMAC_LOR));
  PetscCall(ExpectSolved(ksp, 60));
  PetscCall(ExpectInSolversView(ksp, "method: lor", true));
  PetscCall(PCSumacGetType(pc, &type));
  Expect(type == PC_SUMAC_LOR);
  ExpectError("7 is no PCSumacType", PCSumacSetType(pc, (PCSumacType)7));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(PCSumacSetType(pc, PC_SUMAC_PMG));
  ExpectError("not of the type sumac", PCSumacGetType(pc, &type));

  PetscCall(MatSumacSetStrict(A, PETSC_TRUE));
  PetscCall(PCSetType(pc, PCBJACOBI));
  ExpectError("-mat_sumac_strict", PCSetUp(pc));
  PetscCall(MatSumacSetStrict(A, PETSC_FALSE));
  PetscCall(ExpectInView(A, "products: matrix-free", true));
  PetscCall(MatSumacSetAssembly(A, MAT_SUMAC_ASSEMBLY_FULL));
  PetscCall(MatSumacSetDeterministic(A, PETSC_FALSE));
  PetscCall(MatSumacSetBackend(A, MAT_SUMAC_BACKEND_CPU));
  PetscCall(MatSumacSetStrict(B, PETSC_TRUE));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(ExpectInView(A, "products: matrix-free", false));
  PetscCall(ExpectInView(A, "sums: in any order", true));
  PetscCall(MatSumacSetPrecompile(A, "pdp11"));
  ExpectError("pdp11", DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Takeover(void) {
  Mat A;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  for (int is_traced = 0; is_traced < 2; is_traced++) {
    PetscCall(CreateSpecies((Species){.degree = 2, .diffusivity = 1}, &dm));
    PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
    PetscCall(MatSumacSetTrace(A, is_traced ? PETSC_TRUE : PETSC_FALSE));
    if (is_traced) PetscCall(MatSumacSetJacobian(A, MAT_SUMAC_JACOBIAN_DERIVED));
    PetscCall(CreateRandom(A, &u));
    PetscCall(FillJacobian(dm, u, A));
    PetscCall(ExpectInView(A, "called on the host", !is_traced));
    PetscCall(ExpectInView(A, "derived from the residual", is_traced));
    PetscCall(VecDestroy(&u));
    PetscCall(MatDestroy(&A));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preprocessor(void) {
  static const char source[] = "#include <physics.h>\n"
                               "template <class T> constexpr T product(T a, T b) { return a * b; }\n"
                               "SUMAC_QFUNCTION(scaled)(const SumacReal u[1], PetscScalar v[1]) { v[0] = product(A, B) "
                               "* sizeof(PetscInt) * u[0]; }";
  char folder[] = __FILE__;
  DMSumacTerm term;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  *strrchr(folder, '/') = '\0';
  PetscCall(PetscOptionsSetValue(NULL, "-dm_sumac_define", "A=3,UNUSED"));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .flat_walls = true}, 1, false, &dm));
  PetscCall(DMSumacAddDefinition(dm, "B=5"));
  PetscCall(DMSumacAddIncludeFolder(dm, folder));
  PetscCall(DMSumacAddTermFromString(dm, "a", source, "scaled", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(ExpectTotal(A, 15 * sizeof(PetscInt)));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test setting_tests[] = {{"setters_reach_the_matrix_and_the_preconditioner", MatrixAndPreconditioner},
                              {"setters_reach_the_takeover", Takeover},
                              {"terms_take_cxx_with_folders_and_definitions", Preprocessor},
                              {0}};
