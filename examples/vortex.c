static const char help[] =
    "Advances the isentropic vortex of Euler's equations by discontinuous elements and explicit steps.\n"
    "  vortex -dm_plex_box_faces 32,32 -petscspace_degree 3 -ts_dt 0.01 -ts_max_time 2 -vtu vortex.vtu\n\n";

#include "vortex.h"
#include "driver.h"

#include <petscts.h>

static PetscErrorCode Start(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt count, PetscScalar u[],
                            void *context) {
  (void)dim, (void)count, (void)context;
  Vortex(time, x, u);
  return PETSC_SUCCESS;
}

static PetscErrorCode AddTerms(DM dm) {
  const char *file = SUMAC_QFUNCTION_FILE(euler);
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "euler", file, "euler", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddRate(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));

  PetscCall(DMSumacAddTerm(dm, "euler", file, "lax_friedrichs", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetInteriorFaces(term, NULL, 0, NULL));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_NORMAL));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));

  PetscCall(DMSumacAddTerm(dm, "totals", file, "mass_and_error", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_TIME));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddIntegral(term, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Advance(DM dm, Vec u, PetscReal *time) {
  TS ts;

  PetscFunctionBeginUser;
  PetscCall(SetDefault("-ts_type", "rk"));
  PetscCall(SetDefault("-ts_rk_type", "4"));
  PetscCall(DMSumacSetTSForm(dm, "euler", NULL));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(TSSetTimeStep(ts, 0.02));
  PetscCall(TSSetMaxTime(ts, 1));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_MATCHSTEP));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSSolve(ts, u));
  PetscCall(TSGetSolveTime(ts, time));
  PetscCall(TSDestroy(&ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  PetscScalar before[2], after[2];
  Options options;
  PetscReal time;
  Vec u, solution;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadOptions(&options));
  PetscCall(SetDefault("-petscdualspace_lagrange_continuity", "0"));
  PetscCall(SetDefault("-dm_plex_box_faces", "32,32"));
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_box_upper 20,20 -dm_plex_box_bd periodic,periodic"));
  PetscCall(CreateMesh(&dm));
  PetscCall(CreateSpace(dm, 4, "state"));
  PetscCall(AddTerms(dm));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(DMProjectFunction(dm, 0, (KnownValues *[]){Start}, NULL, INSERT_ALL_VALUES, u));
  PetscCall(DMSumacComputeIntegrals(dm, "totals", 0, u, 2, before));
  PetscCall(Advance(dm, u, &time));
  PetscCall(DMSumacComputeIntegrals(dm, "totals", time, u, 2, after));
  PetscCheck(isfinite(after[1]), PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
             "the solution has blown up. Shorten -ts_dt");
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Change of the mass: %.1e\nL2 error: %.4e\n", fabs(after[0] / before[0] - 1),
                        sqrt(after[1])));
  PetscCall(Finish(dm, &options, u, &solution));
  PetscCall(VecDestroy(&solution));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
