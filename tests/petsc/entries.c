/* Products by assembled entries, and the formats that entries come in. */
#include "solving.h"

static PetscErrorCode ExpectInView(Mat A, const char words[]) {
  char text[4096] = "";
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(ViewToString((PetscObject)A, text, sizeof text));
  PetscCheck(rank > 0 || strstr(text, words), PETSC_COMM_SELF, PETSC_ERR_PLIB, "no \"%s\" in %s", words, text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectForm(MeshSpec spec, PetscInt degree, const char words[]) {
  Mat A, B;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(spec, degree, true, &dm));
  PetscCall(AddTransport(dm, "a"));
  PetscCall(SetReferenceTransport(dm));
  PetscCall(ComputeReference(dm, 0, NULL, &B, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(ExpectInView(A, words));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Choice(void) {
  const MeshSpec tetrahedra = {.dim = 3, .cells = SIMPLICES}, hexahedra = {.dim = 3};

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_assembly"));
  PetscCall(ExpectForm(tetrahedra, 1, "products: assembled, since assembled ones are predicted"));
  PetscCall(ExpectForm(hexahedra, 3, "products: matrix-free, since assembled ones are predicted"));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  PetscCall(ExpectForm(tetrahedra, 1, "products: matrix-free, since -mat_sumac_strict"));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_assembly", "full"));
  PetscCall(ExpectForm(hexahedra, 3, "products: assembled, since -mat_sumac_assembly"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectAssemblies(int expected) {
  int count;

  PetscFunctionBeginUser;
  PetscCall(GetLogged("SumacAssemble", &count, NULL));
  PetscCheck(count == expected, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%d assemblies, not %d", count, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sharing(void) {
  const PetscReal conductivity = 3;
  const char *backend;
  DMSumacTerm term;
  VecType vec_type;
  Mat A, old, B;
  KSP ksp;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_assembly", "full"));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .refinements = 3}, 1, true, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, &term));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &B));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateSolver(A, PMG, &ksp));
  PetscCall(ExpectSolved(ksp, 20));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &old));
  PetscCall(ExpectSameMatrices(old, B));
  PetscCall(ExpectAssemblies(1));

  PetscCall(DMSumacTermSetParameters(term, sizeof conductivity, &conductivity));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectSolved(ksp, 20));
  PetscCall(ExpectSameMatrices(old, B));
  PetscCall(MatScale(B, conductivity));
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(ExpectAssemblies(2));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatSumacGetBackend(A, &backend));
  PetscCall(MatGetVecType(A, &vec_type));
  const bool is_on_host = strncmp(backend, "cpu", 3) == 0 && !strstr(vec_type, "kokkos");
  PetscCall(MatNorm(A, NORM_1, &(PetscReal){0}));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(ExpectInView(A, is_on_host ? "products: by the assembled copy" : "products: assembled"));
  PetscCall(ExpectAssemblies(is_on_host ? 2 : 3));
  PetscCall(MatDestroy(&old));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolid(DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .refinements = 2}, dm));
  PetscCall(AddField(*dm, 2, 2, 0));
  PetscCall(DMCreateDS(*dm));
  PetscCall(Prescribe(*dm, 0, -1));
  PetscCall(AddGalleryTerm(*dm, "a", "elasticity", 0, NULL));
  PetscCall(AddGalleryTerm(*dm, "a", "mass", 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Formats(void) {
  const MatType types[] = {MATBAIJ, MATSBAIJ, MATIS, PetscDefined(HAVE_HYPRE) ? MATHYPRE : MATAIJ};
  PetscBool is_equal;
  MatType type;
  Mat A, B;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSolid(&dm));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(MatScale(A, 2));
  PetscCall(MatShift(A, 1));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++) {
    PetscCall(MatConvert(A, types[i], MAT_INITIAL_MATRIX, &B));
    PetscCall(MatGetType(B, &type));
    Expect(strstr(type, types[i]));
    PetscCall(MatMultEqual(A, B, 2, &is_equal));
    Expect(is_equal);
    PetscCall(MatDestroy(&B));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Bddc(void) {
  KSP ksp;
  Mat A;
  PC pc;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSolid(&dm));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateSolver(A, PMG, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCBDDC));
  PetscCall(ExpectSolved(ksp, 30));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(MatShift(A, 100));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(ExpectSolved(ksp, 30));
  PetscCall(ExpectType(A, MATSUMAC));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test entry_tests[] = {{"entries_are_used_where_they_are_faster", Choice},
                            {"entries_serve_products_and_preconditioners_once", Sharing},
                            {"entries_come_in_other_formats", Formats},
                            {"entries_of_subdomains_serve_bddc", Bddc},
                            {0}};
