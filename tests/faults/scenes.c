#include "scenes.h"

#include "injection.h"
#include "sys/objects.h"

static PetscErrorCode SetMatrix(Stage *s, MatType type) {
  const PetscInt wall = 2;
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(AddGalleryTerm(s->dm, "a", "diffusion", 0, NULL));
  PetscCall(AddGalleryTerm(s->dm, "a", "mass", 0, &term));
  PetscCall(DMSumacTermSetFaces(term, "wall", 1, &wall));
  PetscCall(CreateMatrix(s->dm, type, NULL, &s->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetMatrixFree(Stage *s) { return SetMatrix(s, MATSUMAC); }
static PetscErrorCode SetAssembled(Stage *s) { return SetMatrix(s, MATAIJ); }

static PetscErrorCode FillAndMultiply(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacComputeMatrix(s->dm, "a", 0, s->A));
  PetscCall(MatGetDiagonal(s->A, s->y));
  PetscCall(MatMultAdd(s->A, s->x, s->y, s->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetResidual(Stage *s) {
  DMSumacTerm term;
  Vec stored;

  PetscFunctionBeginUser;
  PetscCall(AddPhysics(s->dm, "a", "heat", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_TIME));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermCreateStoredVector(term, 2, &stored));
  PetscCall(DMSumacTermAddStoredOutput(term, stored));
  PetscCall(VecDestroy(&stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeResidual(Stage *s) { return DMSumacComputeResidual(s->dm, "a", 1, s->x, s->y); }

static PetscErrorCode Derive(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacComputeJacobian(s->dm, "a", 1, s->x, s->A));
  PetscCall(MatMult(s->A, s->x, s->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetDerived(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(SetResidual(s));
  PetscCall(CreateMatrix(s->dm, MATSUMAC, NULL, &s->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetEssential(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(s->dm, MATSUMAC));
  PetscCall(AddGalleryTerm(s->dm, "a", "diffusion", 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the CPU stands in for a GPU, a kernel computes the essential values of the second time. */
static PetscErrorCode ProjectAndInsert(Stage *s) {
  Function *functions[] = {Wave};
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscCall(DMProjectFunction(s->dm, 0, functions, NULL, INSERT_VALUES, s->x));
  PetscCall(DMComputeL2Diff(s->dm, 1, functions, NULL, s->x, &norm));
  PetscCall(DMSumacComputeResidual(s->dm, "a", 2, s->x, s->y));
  PetscCall(VecScale(s->y, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetSolver(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(SetMatrixFree(s));
  PetscCall(DMSumacComputeMatrix(s->dm, "a", 0, s->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetInterior(Stage *s) {
  static const char source[] = "SUMAC_QFUNCTION(jump)(const SumacReal u[2], SumacReal v[2]) {\n"
                               "  v[0] = 9 * (u[0] - u[1]), v[1] = -v[0];\n}";
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTermFromString(s->dm, "a", source, "jump", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetInteriorFaces(term, NULL, 0, NULL));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(SetMatrixFree(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTurned(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateBasisRotation(s->dm, 0.3, 0, 0));
  PetscCall(SetMatrixFree(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSolver(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&s->ksp));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &s->ksp));
  PetscCall(KSPSetOperators(s->ksp, s->A, s->A));
  PetscCall(KSPSetFromOptions(s->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own part of a solver is not fit for use after an error, so a second play takes a new one. A
 * solver that met NaN says so by its reason, and leaves the solution as it was. */
static PetscErrorCode Solve(Stage *s) {
  KSPConvergedReason reason;

  PetscFunctionBeginUser;
  injection_spares_diagonals = PETSC_VERSION_GE(3, 21, 0); /* Its Jacobi could not be destroyed afterwards. */
  PetscCall(CreateSolver(s));
  PetscCall(KSPSolve(s->ksp, s->x, s->y));
  PetscCall(KSPGetConvergedReason(s->ksp, &reason));
  if (reason == KSP_DIVERGED_NANORINF) PetscCall(VecShift(s->y, INFINITY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillAndSolve(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacComputeMatrix(s->dm, "a", 0, s->A));
  PetscCall(Solve(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The diagonal of the block that lacks each rank's last row. */
static PetscErrorCode TakeBlock(Stage *s) {
  PLUGIN_SCOPED_OBJECT Vec diagonal = NULL;
  PLUGIN_SCOPED_OBJECT Mat block = NULL;
  PLUGIN_SCOPED_OBJECT IS rows = NULL;
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(s->A, &start, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, end - start - 1, start, 1, &rows));
  PetscCall(MatCreateSubMatrix(s->A, rows, rows, MAT_INITIAL_MATRIX, &block));
  PetscCall(MatCreateVecs(block, &diagonal, NULL));
  PetscCall(MatGetDiagonal(block, diagonal));
  PetscCall(VecZeroEntries(s->y));
  PetscCall(VecISCopy(s->y, rows, SCATTER_FORWARD, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTakeover(Stage *s) {
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(s->dm, &ds));
  PetscCall(PetscDSSetConstants(ds, 1, &(PetscScalar){1}));
  PetscCall(CreateMatrix(s->dm, MATSUMAC, NULL, &s->A));
  PetscCall(DMSNESSetJacobianLocal(s->dm, DMPlexSNESComputeJacobianFEM, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* SNESComputeJacobian() would keep its local vector after an error, and so the DM. */
static PetscErrorCode TakeOver(Stage *s) {
  PetscErrorCode (*jacobian)(DM, Vec, Mat, Mat, void *);
  PLUGIN_SCOPED_OBJECT Vec local = NULL;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLocalVector(s->dm, &local));
  PetscCall(DMGlobalToLocal(s->dm, s->x, INSERT_VALUES, local));
  PetscCall(DMSNESGetJacobianLocal(s->dm, &jacobian, NULL));
  Expect(jacobian != DMPlexSNESComputeJacobianFEM);
  PetscCall(jacobian(s->dm, local, s->A, s->A, NULL));
  PetscCall(MatMult(s->A, s->x, s->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char pmg[] = "-ksp_type preonly -pc_type sumac -sumac_mg_coarse_pc_type jacobi "
                          "-sumac_mg_levels_ksp_max_it 2 -sumac_mg_levels_ksp_chebyshev_esteig_steps 2";

static const char cycle[] = "-ksp_type sumaccg -ksp_max_it 1 -pc_type sumac -pc_sumac_smoother schwarz "
                            "-sumac_mg_levels_ksp_max_it 2 -sumac_mg_levels_ksp_chebyshev_esteig_steps 2";

static const Scene scenes[] = {
    {"product", "", SetMatrixFree, FillAndMultiply, BOXES, true},
    {"assembly", "", SetAssembled, FillAndMultiply, SIMPLICES, true},
    {"residual", "", SetResidual, ComputeResidual, BOXES, true},
    {"derived", "", SetDerived, Derive, BOXES, true},
    {"essential", "", SetEssential, ProjectAndInsert, BOXES, true},
    {"block", "", SetSolver, TakeBlock, BOXES, true},
    {"sumaccg", "-ksp_type sumaccg -pc_type jacobi -ksp_max_it 2", SetSolver, Solve, BOXES, true},
    {"pmg", pmg, SetSolver, Solve, BOXES, true},
    {"cycle", cycle, SetSolver, Solve, BOXES, true},
    {"pmg_on_triangles", pmg, SetSolver, Solve, SIMPLICES, true},
    {"interior", pmg, SetInterior, FillAndSolve, BOXES, true},
    {"constraint", "", SetTurned, FillAndMultiply, SIMPLICES, true},
    {"lor", "-ksp_type preonly -pc_type sumac -pc_sumac_type lor -sumac_pc_type jacobi", SetSolver, Solve, BOXES, true},
    /* It falls back to PETSc if a compiler fails. It samples on the CPU, where a launch is a plain call. */
    {"takeover", "", SetTakeover, TakeOver, BOXES, false},
    {0}};

PetscErrorCode ChooseScene(const Scene **scene) {
  char name[32] = "";

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-scene", name, sizeof name, NULL));
  for (*scene = scenes; (*scene)->name && strcmp((*scene)->name, name) != 0;) ++*scene;
  PetscCheck((*scene)->name, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "there is no scene \"%s\"", name);
  PetscCall(PetscOptionsInsertString(NULL, (*scene)->options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrescribeAllWalls(DM dm) {
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", label, 2, (PetscInt[]){1, 2}, 0, 0, NULL, (void (*)(void))Wave,
                          NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddSpace(const Scene *scene, DM model) {
  PetscFunctionBeginUser;
  if (scene->set == SetInterior)
    PetscCall(AddFieldFromOptions(model, 1, "-petscspace_degree 1 -petscdualspace_lagrange_continuity 0"));
  else
    PetscCall(AddField(model, scene->cells == SIMPLICES ? 2 : 1, 2, 0));
  PetscCall(DMCreateDS(model));
  PetscCall(SetReferenceHeat(model));
  if (scene->set == SetEssential) PetscCall(PrescribeAllWalls(model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetStage(const Scene *scene, DM model, Stage *s) {
  PetscFunctionBeginUser;
  *s = (Stage){0};
  PetscCall(DMClone(model, &s->dm));
  PetscCall(DMCopyDisc(model, s->dm));
  PetscCall(SetVecType(s->dm));
  PetscCall(DMCreateGlobalVector(s->dm, &s->x));
  PetscCall(VecSetRandom(s->x, NULL));
  PetscCall(VecDuplicate(s->x, &s->y));
  PetscCall(scene->set(s));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ClearStage(Stage *s) {
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&s->ksp));
  PetscCall(MatDestroy(&s->A));
  PetscCall(VecDestroy(&s->x));
  PetscCall(VecDestroy(&s->y));
  PetscCall(DMDestroy(&s->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
