static const char help[] =
    "Solves Schäfer and Turek's flow past a cylinder with Taylor-Hood elements, from the residual alone.\n"
    "The steady case 2D-1 has a drag of 5.579535 and a lift of 0.010619. -periodic runs 2D-2, which sheds vortices.\n"
    "  gmsh -2 -order 2 examples/cylinder.geo -o cylinder.msh\n"
    "  cylinder -dm_plex_filename cylinder.msh -vtu flow.vtu\n"
    "  cylinder -dm_plex_filename cylinder.msh -periodic -vtu flow.vtu\n\n";

#include "cylinder.h"
#include "driver.h"

#include <petscts.h>

enum { VELOCITY, PRESSURE };
enum { INFLOW = 1, OUTFLOW, WALLS, CYLINDER };

static const PetscReal viscosity = 1e-3, diameter = 0.1, height = 0.41;

typedef struct {
  Options options;
  PetscBool is_periodic;
  PetscInt interval; /* The time steps between two reports. */
  PetscReal speed;   /* The mean one of the inflow. */
  DM dm;
} Flow;

static PetscErrorCode ReadFlow(Flow *flow) {
  PetscBool has_mesh;

  PetscFunctionBeginUser;
  *flow = (Flow){.interval = 10};
  PetscCall(ReadOptions(&flow->options));
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "The flow", NULL);
  PetscCall(
      PetscOptionsBool("-periodic", "Run the case 2D-2 in time", NULL, flow->is_periodic, &flow->is_periodic, NULL));
  PetscCall(PetscOptionsBoundedInt("-interval", "Time steps between two reports", NULL, flow->interval, &flow->interval,
                                   NULL, 1));
  PetscOptionsEnd();
  flow->speed = flow->is_periodic ? 1 : 0.2;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_filename", &has_mesh));
  PetscCheck(has_mesh, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "give -dm_plex_filename a mesh, as from: gmsh -2 -order 2 examples/cylinder.geo -o cylinder.msh");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In time, the inflow grows from rest. */
static PetscErrorCode Inflow(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt count, PetscScalar u[],
                             void *context) {
  const Flow *flow = context;
  const PetscReal share = flow->is_periodic ? tanh(4 * time) : 1;

  (void)dim, (void)count;
  u[0] = share * 6 * flow->speed * x[1] * (height - x[1]) / (height * height);
  u[1] = 0;
  return PETSC_SUCCESS;
}

static PetscErrorCode CreateTaylorHood(DM dm) {
  PetscFE elements[2];
  PetscBool simplex;
  PetscInt dim;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCheck(dim == 2, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "the mesh must be two-dimensional");
  PetscCall(HasSimplices(dm, &simplex));
  for (int field = VELOCITY; field <= PRESSURE; field++) {
    PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 2 - field, simplex, 2 - field, 2, &elements[field]));
    PetscCall(PetscObjectSetName((PetscObject)elements[field], field == VELOCITY ? "velocity" : "pressure"));
    PetscCall(DMAddField(dm, NULL, (PetscObject)elements[field]));
    PetscCall(PetscFEDestroy(&elements[field]));
  }
  PetscCall(DMCreateDS(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrescribeVelocity(Flow *flow) {
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(flow->dm, "Face Sets"));
  PetscCall(DMGetLabel(flow->dm, "Face Sets", &label));
  PetscCall(DMAddBoundary(flow->dm, DM_BC_ESSENTIAL, "inflow", label, 1, (PetscInt[]){INFLOW}, VELOCITY, 0, NULL,
                          (void (*)(void))Inflow, NULL, flow, NULL));
  PetscCall(DMAddBoundary(flow->dm, DM_BC_ESSENTIAL, "walls", label, 1, (PetscInt[]){WALLS}, VELOCITY, 0, NULL, NULL,
                          NULL, NULL, NULL));
  PetscCall(DMAddBoundary(flow->dm, DM_BC_ESSENTIAL, "cylinder", label, 1, (PetscInt[]){CYLINDER}, VELOCITY, 0, NULL,
                          NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerms(const Flow *flow) {
  const char *file = SUMAC_QFUNCTION_FILE(navier_stokes);
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(flow->dm, "flow", file, "navier_stokes", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof viscosity, &viscosity));
  PetscCall(DMSumacTermAddInput(term, VELOCITY, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, VELOCITY, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddInput(term, PRESSURE, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, VELOCITY, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, VELOCITY, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, PRESSURE, SUMAC_VALUE));
  if (flow->is_periodic) {
    PetscCall(DMSumacAddTerm(flow->dm, "flow", file, "inertia", SUMAC_SYMMETRIC, &term));
    PetscCall(DMSumacTermAddRate(term, VELOCITY, SUMAC_VALUE));
    PetscCall(DMSumacTermAddOutput(term, VELOCITY, SUMAC_VALUE));
  }

  PetscCall(DMSumacAddTerm(flow->dm, "force", file, "traction", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetFaces(term, "Face Sets", 1, (PetscInt[]){CYLINDER}));
  PetscCall(DMSumacTermSetParameters(term, sizeof viscosity, &viscosity));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_NORMAL));
  PetscCall(DMSumacTermAddInput(term, VELOCITY, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddInput(term, PRESSURE, SUMAC_VALUE));
  PetscCall(DMSumacTermAddIntegral(term, 2));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A direct solver is the fastest at this size. PETSc's own does not pivot, and works on one rank. */
static PetscErrorCode ChooseDirectSolver(void) {
  PetscBool is_chosen;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-pc_type", &is_chosen));
  if (is_chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SetDefault("-pc_type", PetscDefined(HAVE_MUMPS) ? "lu" : "redundant"));
  PetscCall(PetscDefined(HAVE_MUMPS) ? SetDefault("-pc_factor_mat_solver_type", "mumps")
                                     : SetDefault("-redundant_pc_factor_shift_type", "nonzero"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Coefficient(const Flow *flow, PetscReal force) {
  return 2 * force / (flow->speed * flow->speed * diameter);
}

/* The force on the cylinder is minus its reaction, which converges faster than the integral of the traction. */
static PetscErrorCode SolveSteady(const Flow *flow, Vec u) {
  PetscScalar reaction[2];
  PetscInt steps;
  Vec solution;
  SNES snes;

  PetscFunctionBeginUser;
  PetscCall(DMSumacSetSNESForm(flow->dm, "flow", NULL));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, flow->dm));
  PetscCall(SNESSetErrorIfNotConverged(snes, PETSC_TRUE));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(SNESGetIterationNumber(snes, &steps));
  PetscCall(DMSumacComputeReaction(flow->dm, "flow", 0, u, "cylinder", 2, reaction));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Newton steps: %d\nDrag: %.6f\nLift: %.6f\n", (int)steps,
                        Coefficient(flow, -reaction[0]), Coefficient(flow, -reaction[1])));
  PetscCall(Finish(flow->dm, &flow->options, u, &solution));
  PetscCall(VecDestroy(&solution));
  PetscCall(SNESDestroy(&snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* ParaView opens flow-0000.vtu and the files that follow it as one series. */
static PetscErrorCode Report(TS ts, PetscInt step, PetscReal time, Vec u, void *context) {
  const Flow *flow = context;
  const char *dot = strrchr(flow->options.vtu, '.');
  PetscScalar force[2];
  char path[PETSC_MAX_PATH_LEN + 32] = "";
  Vec solution;

  PetscFunctionBeginUser;
  (void)ts;
  if (step < 0 || step % flow->interval != 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMSumacComputeIntegrals(flow->dm, "force", time, u, 2, force));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Time %.3f: drag %.4f, lift %.4f\n", time, Coefficient(flow, force[0]),
                        Coefficient(flow, force[1])));
  if (!flow->options.vtu[0]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSNPrintf(path, sizeof path, "%.*s-%04d.vtu", dot ? (int)(dot - flow->options.vtu) : PETSC_MAX_PATH_LEN,
                          flow->options.vtu, (int)(step / flow->interval)));
  PetscCall(WriteSolution(flow->dm, path, time, u, &solution));
  PetscCall(VecDestroy(&solution));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePeriodic(Flow *flow, Vec u) {
  TS ts;

  PetscFunctionBeginUser;
  PetscCall(SetDefault("-ts_adapt_type", "none"));
  PetscCall(DMSumacSetTSForm(flow->dm, "flow", NULL));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, flow->dm));
  PetscCall(TSSetType(ts, TSBDF));
  PetscCall(TSSetTimeStep(ts, 0.005));
  PetscCall(TSSetMaxTime(ts, 8));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(TSMonitorSet(ts, Report, flow, NULL));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSSolve(ts, u));
  PetscCall(TSDestroy(&ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  PetscInt size;
  Flow flow;
  Vec u;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadFlow(&flow));
  PetscCall(ChooseDirectSolver());
  PetscCall(CreateMesh(&flow.dm));
  PetscCall(CreateTaylorHood(flow.dm));
  PetscCall(PrescribeVelocity(&flow));
  PetscCall(AddTerms(&flow));
  PetscCall(DMCreateGlobalVector(flow.dm, &u));
  PetscCall(VecGetSize(u, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "DoFs: %" PetscInt_FMT "\n", size));
  PetscCall(flow.is_periodic ? SolvePeriodic(&flow, u) : SolveSteady(&flow, u));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&flow.dm));
  PetscCall(PetscFinalize());
  return 0;
}
