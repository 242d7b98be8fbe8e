static const char help[] = "Finds the temperature in a cooler of copper and aluminium, with a chip under it.\n"
                           "  gmsh -3 -order 2 examples/heat_sink.geo -o heat_sink.msh\n"
                           "  heat_sink -dm_plex_filename heat_sink.msh -vtu heat_sink.vtu\n\n";

#include "heat_sink.h"
#include "linear.h"

/* The physical groups of heat_sink.geo. PETSc puts those of volumes in one label, and those of surfaces in another. */
enum { COPPER = 1, ALUMINIUM, CHIP, AIR };

typedef struct {
  PetscReal conductivities[2], flux, transfer;
} Cooler;

static PetscErrorCode ReadCooler(Cooler *c) {
  PetscBool has_file;

  PetscFunctionBeginUser;
  *c = (Cooler){{400, 200}, 1.5e5, 60};
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "The cooler", NULL);
  PetscCall(
      PetscOptionsReal("-core", "Its conductivity, W/(m K)", NULL, c->conductivities[0], &c->conductivities[0], NULL));
  PetscCall(PetscOptionsReal("-fins", "Their conductivity, W/(m K)", NULL, c->conductivities[1], &c->conductivities[1],
                             NULL));
  PetscCall(PetscOptionsReal("-flux", "From the chip, W/m^2", NULL, c->flux, &c->flux, NULL));
  PetscCall(PetscOptionsReal("-transfer", "To the air, W/(m^2 K)", NULL, c->transfer, &c->transfer, NULL));
  PetscOptionsEnd();
  PetscCheck(c->conductivities[0] > 0 && c->conductivities[1] > 0 && c->transfer > 0, PETSC_COMM_WORLD,
             PETSC_ERR_USER_INPUT, "-core, -fins and -transfer must be positive");
  PetscCheck(!PetscIsInfOrNanReal(c->conductivities[0] + c->conductivities[1] + c->transfer + c->flux),
             PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-core, -fins, -transfer and -flux must be finite");
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_plex_filename", &has_file));
  PetscCheck(has_file, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "Give a mesh. %s", help);
  PetscCall(SetDefault("-pc_type", PCSUMAC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddConduction(DM dm, const char form[], PetscInt region, PetscReal conductivity) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, form, SUMAC_QFUNCTION_FILE(conduction), "conduction", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetCells(term, "Cell Sets", 1, &region));
  PetscCall(DMSumacTermSetParameters(term, sizeof conductivity, &conductivity));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSurface(DM dm, const char form[], PetscInt surface, const Cooler *cooler) {
  const bool is_air = surface == AIR;
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, form, SUMAC_QFUNCTION_FILE(convection), is_air ? "convection" : "heating",
                           is_air ? SUMAC_SYMMETRIC : SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetFaces(term, "Face Sets", 1, &surface));
  PetscCall(DMSumacTermSetParameters(term, sizeof(PetscReal), is_air ? &cooler->transfer : &cooler->flux));
  if (is_air) PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The test functions sum to 1, so a surface's residual sums to the heat that leaves through it. */
static PetscErrorCode PrintBalance(DM dm, Vec local) {
  PetscScalar gained, lost;
  PetscReal hottest;
  Vec t, F;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, &t));
  PetscCall(DMLocalToGlobal(dm, local, INSERT_VALUES, t));
  PetscCall(VecDuplicate(t, &F));
  PetscCall(DMSumacComputeResidual(dm, "chip", 0, t, F));
  PetscCall(VecSum(F, &gained));
  PetscCall(DMSumacComputeResidual(dm, "air", 0, t, F));
  PetscCall(VecSum(F, &lost));
  PetscCall(VecMax(t, NULL, &hottest));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Heat: %.2f W from the chip, %.2f W to the air\n", -gained, lost));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Hottest: %.1f K above the air\n", hottest));
  PetscCall(VecDestroy(&t));
  PetscCall(VecDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Options options;
  Cooler cooler;
  Vec solution;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadOptions(&options));
  PetscCall(ReadCooler(&cooler));
  PetscCall(CreateMesh(&dm));
  PetscCall(CreateSpace(dm, 1, "temperature"));
  PetscCall(AddConduction(dm, "heat", COPPER, cooler.conductivities[0]));
  PetscCall(AddConduction(dm, "heat", ALUMINIUM, cooler.conductivities[1]));
  PetscCall(AddSurface(dm, "heat", CHIP, &cooler));
  PetscCall(AddSurface(dm, "heat", AIR, &cooler));
  PetscCall(AddSurface(dm, "chip", CHIP, &cooler));
  PetscCall(AddSurface(dm, "air", AIR, &cooler));
  PetscCall(Solve(dm, "heat", &options, &solution));
  PetscCall(PrintBalance(dm, solution));
  PetscCall(VecDestroy(&solution));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
