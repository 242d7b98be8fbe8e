static const char help[] =
    "Runs the lid-driven cavity to a steady state, by the lattice Boltzmann method.\n"
    "  cavity -da_grid_x 97 -da_grid_y 97 -reynolds 100 -profile u.csv\n"
    "The grid's outermost cells are the walls and the lid. A file that is named \"none\" is left out.\n\n";

#include <sumac/petsc_lattice.h>

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

typedef struct {
  PetscReal reynolds, speed, tolerance;
  PetscInt max_steps;
  PetscBool is_float, is_bgk;
  char profile[PETSC_MAX_PATH_LEN], vtk[PETSC_MAX_PATH_LEN], save[PETSC_MAX_PATH_LEN], load[PETSC_MAX_PATH_LEN];
} Options;

enum { FLUID, WALLS, LID, NUM_PARTS };

/* In the lattice's units. A wall is half way between its cell and the fluid's. */
typedef struct {
  DM da;
  DMDALocalInfo grid;
  PetscReal width, height, tau;
  DMSumacLattice lattice;
  DMSumacLatticeKernel operators[NUM_PARTS], moments;
  Vec density, velocity;
} Cavity;

/* Ends the program on all ranks with one line, for what is no fault of the code. */
static PETSC_ATTRIBUTE_FORMAT(1, 2) void Stop(const char format[], ...) {
  va_list arguments;

  va_start(arguments, format);
  if (PetscGlobalRank == 0) {
    fflush(stdout);
    fputs("cavity: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
  }
  va_end(arguments);
  MPI_Finalize();
  _exit(EXIT_FAILURE);
}

static bool IsWanted(const char path[]) { return *path && strcmp(path, "none") != 0; }

/* `error` is the first rank's errno. */
static PetscErrorCode StopUnlessWritten(const char path[], int error) {
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Bcast(&error, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  if (error) Stop("cannot write %s: %s", path, strerror(error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* So that a long run does not end in a file that cannot be written. What the file holds is left alone. */
static PetscErrorCode CheckWritable(const char path[]) {
  int error = 0;

  PetscFunctionBeginUser;
  if (PetscGlobalRank == 0 && IsWanted(path)) {
    const bool is_new = access(path, F_OK) != 0;
    FILE *file = fopen(path, "a");

    if (!file || fclose(file) != 0 || (is_new && remove(path) != 0)) error = errno;
  }
  PetscCall(StopUnlessWritten(path, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(const Cavity *cavity, Options *o) {
  const size_t size = PETSC_MAX_PATH_LEN;
  PetscBool has_profile, is_vts;
  struct stat status;

  PetscFunctionBeginUser;
  *o = (Options){.reynolds = 100, .max_steps = 2000000, .vtk = "cavity.vts"};
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Options of this example", NULL);
  PetscCall(PetscOptionsReal("-reynolds", "The lid's speed times its width, over the viscosity", NULL, o->reynolds,
                             &o->reynolds, NULL));
  o->speed = PetscMin(0.1, o->reynolds / 6 / cavity->width); /* A slow flow keeps τ at 1. */
  PetscCall(PetscOptionsReal("-lid_speed", "In cells a step", NULL, o->speed, &o->speed, NULL));
  PetscCall(PetscOptionsBool("-bgk", "Collide with one relaxation time, not two", NULL, o->is_bgk, &o->is_bgk, NULL));
  PetscCall(PetscOptionsBool("-float", "Keep the populations in float", NULL, o->is_float, &o->is_float, NULL));
  o->tolerance = o->is_float ? 1e-5 / o->speed : 1e-6;
  PetscCall(PetscOptionsReal("-tolerance", "Steady is a change between reports below this share of the lid's speed",
                             NULL, o->tolerance, &o->tolerance, NULL));
  PetscCall(PetscOptionsInt("-max_steps", "Give up after this many steps", NULL, o->max_steps, &o->max_steps, NULL));
  PetscCall(PetscOptionsString("-profile", "Write u on the vertical centre line to this file, as u.csv", NULL,
                               o->profile, o->profile, size, &has_profile));
  PetscCall(
      PetscOptionsString("-vtk", "Write the density and the velocity to this file", NULL, o->vtk, o->vtk, size, NULL));
  PetscCall(PetscOptionsString("-save", "Save the last state to this file", NULL, o->save, o->save, size, NULL));
  PetscCall(PetscOptionsString("-load", "Go on from the state in this file", NULL, o->load, o->load, size, NULL));
  PetscOptionsEnd();

  if (!(o->reynolds > 0 && isfinite(o->reynolds))) Stop("-reynolds is %g, and must be a positive number", o->reynolds);
  if (!(o->speed > 0 && o->speed <= 0.4)) Stop("-lid_speed is %g, and must be above 0 and at most 0.4", o->speed);
  if (o->speed < (o->is_float ? 1e-3 : 1e-8))
    Stop("a lid speed of %g would be lost in the rounding of %s: raise -reynolds or -lid_speed", o->speed,
         o->is_float ? "float" : "double");
  if (!(o->tolerance > 0)) Stop("-tolerance is %g, and must be positive", o->tolerance);
  if (o->max_steps < 1) Stop("-max_steps is %" PetscInt_FMT ", and must be positive", o->max_steps);
  if (has_profile && !*o->profile) Stop("-profile needs the name of a file");
  PetscCall(PetscStrendswith(o->vtk, ".vts", &is_vts));
  if (IsWanted(o->vtk) && !is_vts) Stop("-vtk is %s, and must end in .vts", o->vtk);
  int is_special =
      PetscGlobalRank == 0 && IsWanted(o->save) && lstat(o->save, &status) == 0 && !S_ISREG(status.st_mode);
  PetscCallMPI(MPI_Bcast(&is_special, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  if (is_special) Stop("-save would replace %s, which is not a plain file", o->save);
  PetscCall(CheckWritable(o->profile));
  PetscCall(CheckWritable(o->vtk));
  PetscCall(CheckWritable(o->save));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateGrid(Cavity *cavity) {
  DMDALocalInfo *grid = &cavity->grid;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 65, 65, PETSC_DECIDE,
                         PETSC_DECIDE, 1, 0, NULL, NULL, &cavity->da));
  PetscCall(DMSetFromOptions(cavity->da));
  PetscCall(DMSetUp(cavity->da));
  PetscCall(DMDAGetLocalInfo(cavity->da, grid));
  if (grid->mx < 4 || grid->my < 4) Stop("the grid needs at least 4 cells each way, two of which are walls");
  if (grid->bx == DM_BOUNDARY_PERIODIC || grid->by == DM_BOUNDARY_PERIODIC) Stop("a cavity is not periodic");
  cavity->width = (PetscReal)grid->mx - 2;
  cavity->height = (PetscReal)grid->my - 2;
  const PetscReal half = 0.5 / cavity->height;
  PetscCall(DMDASetUniformCoordinates(cavity->da, -half, cavity->width / cavity->height + half, -half, 1 + half, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int PartOf(const DMDALocalInfo *grid, PetscInt i, PetscInt j) {
  return j == grid->my - 1 ? LID : j == 0 || i == 0 || i == grid->mx - 1 ? WALLS : FLUID;
}

static PetscErrorCode CreateKernel(const Cavity *cavity, SumacLatticeKind kind, const char name[], int part,
                                   DMSumacLatticeKernel *kernel) {
  const DMDALocalInfo *grid = &cavity->grid;
  MatStencil *cells;
  PetscInt count = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(grid->xm * grid->ym, &cells));
  for (PetscInt j = grid->ys; j < grid->ys + grid->ym; j++)
    for (PetscInt i = grid->xs; i < grid->xs + grid->xm; i++)
      if (PartOf(grid, i, j) == part) cells[count++] = (MatStencil){.i = i, .j = j};
  PetscCall(DMSumacLatticeKernelCreate(cavity->lattice, kind, NULL, name, kernel));
  PetscCall(DMSumacLatticeKernelSetCells(*kernel, count, cells));
  PetscCall(PetscFree(cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The moments of a wall's cell mean nothing, so the vectors hold the wall's own values there. */
static PetscErrorCode CreateFields(Cavity *cavity, PetscReal speed) {
  const DMDALocalInfo *grid = &cavity->grid;
  PetscScalar ***u;
  DM da;

  PetscFunctionBeginUser;
  PetscCall(DMSumacLatticeCreateVector(cavity->lattice, 1, &cavity->density));
  PetscCall(DMSumacLatticeCreateVector(cavity->lattice, 2, &cavity->velocity));
  PetscCall(VecSet(cavity->density, 1));
  PetscCall(VecGetDM(cavity->velocity, &da));
  PetscCall(DMDAVecGetArrayDOF(da, cavity->velocity, &u));
  for (PetscInt i = grid->xs; grid->ys + grid->ym == grid->my && i < grid->xs + grid->xm; i++)
    u[grid->my - 1][i][0] = speed;
  PetscCall(DMDAVecRestoreArrayDOF(da, cavity->velocity, &u));
  PetscCall(CreateKernel(cavity, SUMAC_LATTICE_FUNCTOR, "moments", FLUID, &cavity->moments));
  PetscCall(DMSumacLatticeKernelAddOutput(cavity->moments, cavity->density));
  PetscCall(DMSumacLatticeKernelAddOutput(cavity->moments, cavity->velocity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLattice(Cavity *cavity, const Options *o) {
  const char *const names[NUM_PARTS] = {o->is_bgk ? "bgk" : "trt", "bounce_back", "moving_wall"};
  const SumacReal tau = cavity->tau = 0.5 + 3 * o->speed * cavity->width / o->reynolds;
  /* Λ = 3/16 puts the walls exactly half way. Near τ = 1/2 it would take an odd time that is too long to be stable. */
  const SumacReal collision[2] = {tau, PetscMin(3.0 / 16, tau - 0.5)}, lid[3] = {o->speed, 0, 0};

  PetscFunctionBeginUser;
  if (!((o->is_float ? (float)tau : tau) > 0.5))
    Stop("the flow would blow up: -reynolds %g leaves no viscosity", o->reynolds);
  PetscCall(DMSumacLatticeCreate(cavity->da, &(SumacVelocitySet){.name = "D2Q9"},
                                 o->is_float ? SUMAC_LATTICE_FLOAT : SUMAC_LATTICE_DOUBLE, &cavity->lattice));
  for (int part = 0; part < NUM_PARTS; part++)
    PetscCall(CreateKernel(cavity, SUMAC_LATTICE_OPERATOR, names[part], part, &cavity->operators[part]));
  PetscCall(DMSumacLatticeKernelSetParameters(cavity->operators[FLUID], (o->is_bgk ? 1 : 2) * sizeof tau, collision));
  PetscCall(DMSumacLatticeKernelSetParameters(cavity->operators[LID], sizeof lid, lid));
  PetscCall(CreateFields(cavity, o->speed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MoveState(const Cavity *cavity, const char path[], PetscFileMode mode) {
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, mode, &viewer));
  PetscCall(PetscViewerBinarySetSkipInfo(viewer, PETSC_TRUE));
  PetscCall((mode == FILE_MODE_READ ? DMSumacLatticeLoad : DMSumacLatticeView)(cavity->lattice, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An older state under that name stays until the new one is whole. */
static PetscErrorCode SaveState(const Cavity *cavity, const char path[]) {
  char part[PETSC_MAX_PATH_LEN + 8];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(part, sizeof part, "%s.part", path));
  PetscCall(MoveState(cavity, part, FILE_MODE_WRITE));
  PetscCall(StopUnlessWritten(path, PetscGlobalRank == 0 && rename(part, path) != 0 ? errno : 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives how far the velocity is from `old`, and brings that up to date. */
static PetscErrorCode Measure(const Cavity *cavity, const Options *o, Vec old, PetscReal *change) {
  PetscReal lightest, fastest, norm;
  PetscInt64 steps;

  PetscFunctionBeginUser;
  PetscCall(DMSumacLatticeKernelApply(cavity->moments, NULL));
  PetscCall(DMSumacLatticeGetStepNumber(cavity->lattice, &steps));
  PetscCall(VecMin(cavity->density, NULL, &lightest));
  PetscCall(VecNorm(cavity->velocity, NORM_INFINITY, &fastest));
  PetscCall(VecNorm(cavity->velocity, NORM_1, &norm)); /* A maximum can miss a NaN. */
  if (!isfinite(norm) || lightest <= 0 || fastest >= 1)
    Stop("the flow blew up by step %" PetscInt64_FMT ". At tau = %.6f the grid is too coarse for -reynolds %g: use a "
         "finer grid or a lower Reynolds number",
         steps, cavity->tau, o->reynolds);
  PetscCall(VecAXPY(old, -1, cavity->velocity));
  PetscCall(VecNorm(old, NORM_INFINITY, change));
  PetscCall(VecCopy(cavity->velocity, old));
  *change /= o->speed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(const Cavity *cavity, const Options *o, bool *is_steady) {
  /* About the time that the lid, or else the viscosity, takes to cross the cavity. It is even, since walls stir a mode
   * that alternates. */
  const PetscReal length = PetscMax(cavity->width, cavity->height);
  const PetscReal crossing = PetscMin(length / o->speed, 0.1 * length * length / (cavity->tau - 0.5));
  const PetscInt interval = 100 * (PetscInt)PetscMin(1e6, ceil(crossing / 100));
  PetscReal change;
  PetscInt64 steps;
  Vec old;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(cavity->velocity, &old));
  PetscCall(Measure(cavity, o, old, &change));
  *is_steady = false;
  for (PetscInt left = o->max_steps; left > 0 && !*is_steady; left -= interval) {
    PetscCall(DMSumacLatticeStep(cavity->lattice, PetscMin(left, interval), NUM_PARTS, cavity->operators));
    PetscCall(Measure(cavity, o, old, &change));
    PetscCall(DMSumacLatticeGetStepNumber(cavity->lattice, &steps));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "step %8" PetscInt64_FMT ": change %.2e\n", steps, change));
    *is_steady = left >= interval && change < o->tolerance;
  }
  PetscCall(VecDestroy(&old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int PrintProfile(const char path[], PetscInt count, const PetscReal u[], PetscReal speed) {
  FILE *file = fopen(path, "w");

  if (!file) return errno;
  fputs("y,u\n", file);
  for (PetscInt j = 0; j < count; j++)
    fprintf(file, "%.10g,%.10g\n", PetscClipInterval(((double)j - 0.5) / ((double)count - 2), 0, 1), u[j] / speed);
  const bool is_written = !ferror(file);
  return fclose(file) == 0 && is_written ? 0 : errno;
}

/* With an even number of columns, the centre line is between two. */
static PetscErrorCode WriteProfile(const Cavity *cavity, const Options *o) {
  const DMDALocalInfo *grid = &cavity->grid;
  const PetscInt columns[2] = {(grid->mx - 1) / 2, grid->mx / 2};
  const PetscScalar *u;
  PetscReal *line;
  int error = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(grid->my, &line));
  PetscCall(VecGetArrayRead(cavity->velocity, &u));
  for (int k = 0; k < 2; k++)
    for (PetscInt j = 0, i = columns[k] - grid->xs; i >= 0 && i < grid->xm && j < grid->ym; j++)
      line[grid->ys + j] += u[2 * (j * grid->xm + i)] / 2;
  PetscCall(VecRestoreArrayRead(cavity->velocity, &u));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, line, (int)grid->my, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  if (PetscGlobalRank == 0) error = PrintProfile(o->profile, grid->my, line, o->speed);
  PetscCall(PetscFree(line));
  PetscCall(StopUnlessWritten(o->profile, error));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The velocity is scaled by the lid's speed, and gets the third component that a vector of VTK has. */
static PetscErrorCode WriteVtk(const Cavity *cavity, const Options *o) {
  PetscViewer viewer;
  Vec velocity;

  PetscFunctionBeginUser;
  PetscCall(DMSumacLatticeCreateVector(cavity->lattice, 3, &velocity));
  PetscCall(VecStrideSubSetScatter(cavity->velocity, 2, NULL, (PetscInt[]){0, 1}, velocity, INSERT_VALUES));
  PetscCall(VecScale(velocity, 1 / o->speed));
  PetscCall(PetscObjectSetName((PetscObject)cavity->density, "density"));
  PetscCall(PetscObjectSetName((PetscObject)velocity, "velocity"));
  PetscCall(PetscViewerVTKOpen(PETSC_COMM_WORLD, o->vtk, FILE_MODE_WRITE, &viewer));
  PetscCall(VecView(cavity->density, viewer));
  PetscCall(VecView(velocity, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(VecDestroy(&velocity));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Cavity cavity;
  Options options;
  bool is_steady = false;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CreateGrid(&cavity));
  PetscCall(ReadOptions(&cavity, &options));
  PetscCall(CreateLattice(&cavity, &options));
  if (IsWanted(options.load)) PetscCall(MoveState(&cavity, options.load, FILE_MODE_READ));
  PetscCall(DMSumacLatticeView(cavity.lattice, NULL));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Reynolds number %g, lid speed %g, tau %g\n", options.reynolds, options.speed,
                        cavity.tau));
  PetscCall(Run(&cavity, &options, &is_steady));
  if (IsWanted(options.save)) PetscCall(SaveState(&cavity, options.save));
  if (IsWanted(options.profile)) PetscCall(WriteProfile(&cavity, &options));
  if (IsWanted(options.vtk)) PetscCall(WriteVtk(&cavity, &options));
  if (is_steady)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The flow is steady.\n"));
  else
    PetscCall(PetscFPrintf(PETSC_COMM_WORLD, PETSC_STDERR,
                           "cavity: the flow is not steady after -max_steps %" PetscInt_FMT
                           ". The files hold its last state\n",
                           options.max_steps));

  for (int part = 0; part < NUM_PARTS; part++) PetscCall(DMSumacLatticeKernelDestroy(&cavity.operators[part]));
  PetscCall(DMSumacLatticeKernelDestroy(&cavity.moments));
  PetscCall(DMSumacLatticeDestroy(&cavity.lattice));
  PetscCall(VecDestroy(&cavity.density));
  PetscCall(VecDestroy(&cavity.velocity));
  PetscCall(DMDestroy(&cavity.da));
  PetscCall(PetscFinalize());
  return is_steady ? EXIT_SUCCESS : EXIT_FAILURE;
}
