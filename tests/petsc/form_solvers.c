/* Forms as the equations of SNES and TS, on one mesh and on hierarchies. */
#include "nonlinear.h"
#include "nonlinear_terms.h"

#include <petscts.h>

typedef struct {
  PetscInt steps, iterations;
  PetscReal norms[32];
  PetscScalar mean;
} Outcome;

/* Solves from zero, with options of its own. */
static PetscErrorCode SolveWith(DM dm, const char options[], Outcome *outcome) {
  PetscScalar integrals[3];
  PetscOptions own;
  SNES snes;
  Vec u;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&own));
  PetscCall(
      PetscOptionsInsertString(own, "-snes_rtol 1e-12 -snes_stol 0 -ksp_rtol 1e-10 -snes_error_if_not_converged"));
  PetscCall(PetscOptionsInsertString(own, options));
  PetscCall(PetscOptionsPush(own));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(SNESSetConvergenceHistory(snes, outcome->norms, NULL, 32, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESSolve(snes, NULL, NULL));
  PetscCall(PetscOptionsPop());
  PetscCall(SNESGetIterationNumber(snes, &outcome->steps));
  PetscCall(SNESGetLinearSolveIterations(snes, &outcome->iterations));
  PetscCall(SNESGetSolution(snes, &u));
  PetscCall(SNESGetDM(snes, &dm));
  PetscCall(DMSumacComputeIntegrals(dm, "mean", 0, u, 3, integrals));
  outcome->mean = integrals[2] / integrals[0];
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %d steps, %d iterations, mean %.10f\n", options, (int)outcome->steps,
                        (int)outcome->iterations, outcome->mean));
  PetscCall(SNESDestroy(&snes));
  PetscCall(PetscOptionsDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDesigned(DM dm, Vec *passive) {
  PetscFunctionBeginUser;
  PetscCall(CreatePassive(dm, 1, passive));
  PetscCall(AddDesigned(dm, *passive));
  PetscCall(AddNonlinear(dm, "mean", "moments", SUMAC_NONLINEAR, "xu3", NULL));
  PetscCall(DMSumacSetSNESForm(dm, "a", NULL));
  PetscCall(DMSetMatType(dm, MATSUMAC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Newton(void) {
  static const char *const others[] = {"-snes_mf_operator -pc_type sumac", "-snes_fd_color",
                                       "-snes_mf -ksp_gmres_restart 300 -ksp_rtol 1e-7"};
  Outcome exact, other;
  Vec passive;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .refinements = 1}, 2, true, &dm));
  PetscCall(CreateDesigned(dm, &passive));
  PetscCall(SolveWith(dm, "-pc_type sumac -snes_linesearch_type basic", &exact));
  Expect(exact.steps >= 4 && exact.steps <= 8);
  const PetscReal *last = exact.norms + exact.steps - 1;
  Expect(log(last[0] / last[-1]) / log(last[-1] / last[-2]) > 1.8);
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(others); i++) {
    PetscCall(SolveWith(dm, others[i], &other));
    Expect(fabs(other.mean - exact.mean) < 1e-9);
  }
  PetscCall(VecDestroy(&passive));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ByHand(void) {
  static const char source[] = "SUMAC_QFUNCTION(cubic)(const SumacReal u[1], SumacReal v[1], SumacReal slope[1]) {\n"
                               "  v[0] = u[0] * u[0] * u[0] - 5, slope[0] = 3 * u[0] * u[0];\n}\n"
                               "SUMAC_QFUNCTION(tangent)(const SumacReal u[1], SumacReal v[1], const SumacReal "
                               "slope[1]) { v[0] = slope[0] * u[0]; }\n";
  Outcome derived, given;
  DMSumacTerm term;
  Vec slopes;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
  PetscCall(DMSetMatType(dm, MATSUMAC));
  PetscCall(AddNonlinear(dm, "mean", "moments", SUMAC_NONLINEAR, "xu3", NULL));
  PetscCall(DMSumacAddTermFromString(dm, "a", source, "cubic", SUMAC_NONLINEAR, &term));
  PetscCall(AddArrays(term, "uv"));
  PetscCall(DMSumacTermCreateStoredVector(term, 1, &slopes));
  PetscCall(DMSumacTermAddStoredOutput(term, slopes));
  PetscCall(DMSumacAddTermFromString(dm, "j", source, "tangent", SUMAC_SYMMETRIC, &term));
  PetscCall(AddArrays(term, "uv"));
  PetscCall(DMSumacTermAddStoredInput(term, slopes));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "j", "diffusion", 0, NULL));
  PetscCall(DMSumacSetSNESForm(dm, "a", NULL));
  PetscCall(SolveWith(dm, "", &derived));
  PetscCall(DMSumacSetSNESForm(dm, "a", "j"));
  PetscCall(SolveWith(dm, "-mat_sumac_check", &given));
  Expect(given.steps == derived.steps && fabs(given.mean - derived.mean) < 1e-10);
  PetscCall(VecDestroy(&slopes));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Hierarchies(void) {
  static const char *const on_levels[] = {
      "-pc_type mg -pc_mg_levels 3 -mg_levels_pc_type jacobi",
      "-snes_type fas -snes_fas_levels 3 -fas_levels_snes_type newtonls -fas_levels_snes_linesearch_type basic "
      "-fas_levels_ksp_max_it 5 -fas_levels_ksp_convergence_test skip -fas_levels_pc_type jacobi"};
  Outcome plain, other;
  DMLabel label;
  Vec passive;
  DM dm, coarse;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 3,3 -dm_refine_hierarchy 2", &dm));
  PetscCall(AddField(dm, 1, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetLabel(dm, "marker", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", label, 1, (PetscInt[]){1}, 0, 0, NULL, (void (*)(void))Wave,
                          NULL, NULL, NULL));
  PetscCall(CreateDesigned(dm, &passive));
  PetscCall(DMGetCoarseDM(dm, &coarse));
  while (coarse) {
    PetscCall(DMCopyDisc(dm, coarse));
    PetscCall(DMSetMatType(coarse, MATSUMAC));
    PetscCall(DMGetCoarseDM(coarse, &coarse));
  }
  for (int round = 0; round < 2; round++) {
    PetscCall(SolveWith(dm, "-pc_type sumac", &plain));
    for (int i = 0; i < 2; i++) {
      PetscCall(SolveWith(dm, on_levels[i], &other));
      Expect(fabs(other.mean - plain.mean) < 1e-9 && other.steps <= 12 &&
             (i == 1 || other.iterations <= 15 * other.steps));
    }
    PetscCall(VecShift(passive, 3)); /* Levels that kept the old values would be 20 times too soft. */
  }
  PetscCall(SolveWith(dm, "-pc_type sumac", &plain));
  PetscCall(SolveWith(dm, "-snes_grid_sequence 1 -pc_type sumac", &other));
  Expect(fabs(other.mean - plain.mean) > 1e-6 && fabs(other.mean - plain.mean) < 1e-4);
  PetscCall(VecDestroy(&passive));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectArea(DM dm, PetscReal expected) {
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(dm, MATSUMAC, "m", &A));
  PetscCall(ExpectTotal(A, expected));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Following(void) {
  DM dm, copy, fine, stranger;
  DMSumacTerm term;
  Vec F, stored;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .flat_walls = true}, 1, false, &dm));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 1, false, &stranger));
  PetscCall(AddGalleryTerm(dm, "m", "mass", 0, &term));
  PetscCall(DMClone(dm, &copy));
  PetscCall(DMCopyDisc(dm, copy));
  PetscCall(DMRefine(dm, PETSC_COMM_WORLD, &fine));
  PetscCall(ExpectArea(copy, 1));
  PetscCall(DMSumacTermSetParameters(term, sizeof(PetscReal), &(PetscReal){3}));
  PetscCall(ExpectArea(copy, 3));
  PetscCall(AddGalleryTerm(dm, "m", "mass", 0, NULL));
  PetscCall(ExpectArea(copy, 4));
  PetscCall(AddGalleryTerm(copy, "m", "mass", 0, NULL));
  PetscCall(ExpectArea(copy, 1));
  PetscCall(DMDestroy(&copy));

  PetscCall(AddNonlinear(dm, "s", "identity", SUMAC_NONLINEAR, "u", &term));
  PetscCall(DMSumacTermCreateStoredVector(term, 1, &stored));
  PetscCall(DMSumacTermAddStoredOutput(term, stored));
  PetscCall(DMCreateGlobalVector(fine, &F));
  ExpectError("identity has stored values, which cannot follow", DMSumacComputeResidual(fine, "s", 0, NULL, F));
  ExpectError("has no form", DMSumacComputeResidual(stranger, "m", 0, NULL, F));
  PetscCall(DMDestroy(&dm));
  PetscCall(ExpectArea(fine, 4));
  PetscCall(VecDestroy(&stored));
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&fine));
  PetscCall(DMDestroy(&stranger));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoolingValue(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                   void *context) {
  (void)dim, (void)n, (void)context;
  u[0] = Cooling(time, x[0]);
  return PETSC_SUCCESS;
}

/* The values on the whole boundary change in time, and have no function for their rates. */
static PetscErrorCode CreateCooling(Cells cells, PetscInt degree, bool is_split, DM *dm) {
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = cells}, dm));
  PetscCall(AddField(*dm, 1, degree, 4));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMSetMatType(*dm, MATSUMAC));
  PetscCall(DMGetLabel(*dm, "wall", &label));
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", label, 2, (PetscInt[]){1, 2}, 0, 0, NULL,
                          (void (*)(void))CoolingValue, NULL, NULL, NULL));
  PetscCall(AddNonlinear(*dm, "a", "heat_capacity", SUMAC_SYMMETRIC, "xrv", NULL));
  PetscCall(AddNonlinear(*dm, "a", "slow_conduction", SUMAC_NONLINEAR, "ugf", NULL));
  PetscCall(AddNonlinear(*dm, is_split ? "b" : "a", "reaction", SUMAC_NONLINEAR, "txuv", NULL));
  PetscCall(DMSumacSetTSForm(*dm, "a", is_split ? "b" : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Advance(DM dm, const char options[], int steps, PetscReal *error) {
  const PetscReal end = 0.2;
  PetscOptions own;
  Vec u, exact;
  TS ts;

  PetscFunctionBeginUser;
  PetscCall(Interpolate(dm, CoolingValue, 0, &u));
  PetscCall(Interpolate(dm, CoolingValue, end, &exact));
  PetscCall(PetscOptionsCreate(&own));
  PetscCall(PetscOptionsInsertString(
      own, "-ts_adapt_type none -snes_rtol 1e-11 -snes_atol 1e-14 -ksp_rtol 1e-11 -pc_type jacobi"));
  PetscCall(PetscOptionsInsertString(own, options));
  PetscCall(PetscOptionsPush(own));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  /* PETSc leaves the last stepper in the DM. */
  PetscCall(DMSNESSetFunction(dm, SNESTSFormFunction, ts));
  PetscCall(DMSNESSetJacobian(dm, SNESTSFormJacobian, ts));
  PetscCall(TSSetTimeStep(ts, end / steps));
  PetscCall(TSSetMaxTime(ts, end));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_MATCHSTEP));
  PetscCall(TSSetFromOptions(ts));
  const PetscErrorCode code = TSSolve(ts, u);
  PetscCall(PetscOptionsPop());
  PetscCall(VecAXPY(exact, -1, u));
  PetscCall(VecNorm(exact, NORM_INFINITY, error));
  PetscCall(TSDestroy(&ts));
  PetscCall(PetscOptionsDestroy(&own));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&exact));
  PetscFunctionReturn(code);
}

static PetscErrorCode Steppers(void) {
  static const struct {
    const char *options;
    int order;
    bool is_split;
  } methods[] = {{"", 1, false},
                 {"-ts_type cn", 2, true},
                 {"-ts_type bdf", 2, false},
                 {"-ts_type rosw -snes_type ksponly", 1, false},
                 {"-ts_type arkimex -ts_arkimex_type l2", 2, false},
                 {"-ts_type arkimex -ts_arkimex_type 3", 3, true},
                 {"-ts_type euler", 1, false},
                 {"-ts_type ssp", 2, true},
                 {"-ts_type rk -ts_rk_type 4", 4, false}};
  PetscReal errors[2];
  DM dms[2];

  PetscFunctionBeginUser;
  for (int is_split = 0; is_split < 2; is_split++) PetscCall(CreateCooling(BOXES, 1, is_split, &dms[is_split]));
  for (size_t m = 0; m < PETSC_STATIC_ARRAY_LENGTH(methods); m++) {
    for (int i = 0; i < 2; i++) PetscCall(Advance(dms[methods[m].is_split], methods[m].options, 6 << i, &errors[i]));
    const PetscReal order = log2(errors[0] / errors[1]);
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: an error of %.1e, and the order %.2f\n", methods[m].options, errors[1],
                          order));
    Expect(order > methods[m].order - 0.3 && errors[1] < 0.03);
  }
  for (int is_split = 0; is_split < 2; is_split++) PetscCall(DMDestroy(&dms[is_split]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rate is the same everywhere, so lumping costs no accuracy. */
static PetscErrorCode LumpedMass(void) {
  static const char lumped[] = "-ts_type rk -ts_rk_type 4 -ts_sumac_mass lumped";
  PetscReal error;
  int solves;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateCooling(BOXES, 2, false, &dm));
  PetscCall(Advance(dm, lumped, 20, &error));
  Expect(error < 1e-7);
  PetscCall(GetLogged("KSPSolve", &solves, NULL));
  Expect(solves == 0);
  PetscCall(GetLogged("SumacFill", &solves, NULL));
  Expect(solves == 1);
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectNoExplicitStep(DM dm, TSSumacMass mass, const char words[]) {
  Vec u, F;
  TS ts;

  PetscFunctionBeginUser;
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSumacSetMass(ts, mass));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(TSSetType(ts, TSRK));
  PetscCall(Interpolate(dm, CoolingValue, 0, &u));
  PetscCall(VecDuplicate(u, &F));
  PetscErrorCode (*function)(TS, PetscReal, Vec, Vec, void *);
  PetscCall(DMTSGetRHSFunction(dm, &function, NULL));
  ExpectError(words, function(ts, 0, u, F, NULL));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&F));
  PetscCall(TSDestroy(&ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadMasses(void) {
  DMSumacTerm term;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateCooling(BOXES, 2, true, &dm));
  PetscCall(AddNonlinear(dm, "nonlinear", "square", SUMAC_NONLINEAR, "rv", NULL));
  PetscCall(AddNonlinear(dm, "partial", "identity", SUMAC_SYMMETRIC, "rv", &term));
  PetscCall(DMSumacTermSetCells(term, "region", 1, (PetscInt[]){1}));
  PetscCall(DMSumacSetTSForm(dm, "b", "a"));
  PetscCall(ExpectNoExplicitStep(dm, TS_SUMAC_MASS_CONSISTENT,
                                 "heat_capacity takes a rate, so it belongs in the implicit form"));
  PetscCall(DMSumacSetTSForm(dm, "b", NULL));
  PetscCall(ExpectNoExplicitStep(dm, TS_SUMAC_MASS_CONSISTENT, "depends on a rate"));
  PetscCall(DMSumacSetTSForm(dm, "nonlinear", NULL));
  PetscCall(ExpectNoExplicitStep(dm, TS_SUMAC_MASS_CONSISTENT, "square is not linear in its rates"));
  PetscCall(DMSumacSetTSForm(dm, "partial", NULL));
  PetscCall(ExpectNoExplicitStep(dm, TS_SUMAC_MASS_CONSISTENT, "have no rate"));
  PetscCall(DMDestroy(&dm));
  PetscCall(CreateCooling(SIMPLICES, 2, false, &dm));
  PetscCall(ExpectNoExplicitStep(dm, TS_SUMAC_MASS_LUMPED, "is not positive"));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test form_solver_tests[] = {
    {"snes_form_converges_quadratically", Newton},       {"snes_form_takes_a_jacobian_by_hand", ByHand},
    {"snes_form_serves_hierarchies", Hierarchies},       {"forms_follow_the_discretization", Following},
    {"ts_form_has_the_order_of_each_stepper", Steppers}, {"ts_form_lumps_its_mass", LumpedMass},
    {"ts_form_refuses_a_bad_mass", BadMasses},           {0}};
