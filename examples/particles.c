static const char help[] =
    "Carries a blob of particles around a vortex in the unit box, and projects their mass on the mesh at each step.\n"
    "  mpiexec -n 4 particles -steps 100 -output blob\n\n";

/* The density u solves M u = Bᵀm, where M is the mesh's mass matrix, B interpolates to the particles, and m has their
 * masses. The basis functions sum to 1, so the integral of u is the particles' mass, as nearly as KSP solves. */
#include <petscdmplex.h>
#include <petscksp.h>
#include <sumac/petsc_swarm.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

typedef struct {
  PetscInt steps, each, every;
  PetscReal dt;
  char output[PETSC_MAX_PATH_LEN - 16];
} Options;

static PetscErrorCode ReadOptions(Options *options) {
  static const char *const defaults[][2] = {{"-dm_plex_simplex", "0"},   {"-dm_plex_box_faces", "16,16,4"},
                                            {"-petscspace_degree", "2"}, {"-dm_mat_type", MATSUMAC},
                                            {"-ksp_type", KSPCG},        {"-pc_type", PCJACOBI},
                                            {"-ksp_rtol", "1e-13"}};

  PetscFunctionBeginUser;
  *options = (Options){.steps = 20, .each = 32, .every = 1, .dt = 0.01};
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Options of this example", NULL);
  PetscCall(PetscOptionsBoundedInt("-steps", "How many steps to take", NULL, options->steps, &options->steps, NULL, 0));
  PetscCall(PetscOptionsReal("-dt", "The time step. The flow's top speed is 1, and a particle must not skip a rank",
                             NULL, options->dt, &options->dt, NULL));
  PetscCall(PetscOptionsBoundedInt("-particles", "How many each cell starts with", NULL, options->each, &options->each,
                                   NULL, 1));
  PetscCall(PetscOptionsString("-output", "Write <name>-<step>.vtu and .vtp, for ParaView", NULL, options->output,
                               options->output, sizeof options->output, NULL));
  PetscCall(PetscOptionsBoundedInt("-output_every", "Write at every so many steps", NULL, options->every,
                                   &options->every, NULL, 1));
  PetscOptionsEnd();
  PetscCheck(isfinite(options->dt), PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "-dt must be finite.");
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(defaults); i++) {
    PetscBool given;

    PetscCall(PetscOptionsHasName(NULL, NULL, defaults[i][0], &given));
    if (!given) PetscCall(PetscOptionsSetValue(NULL, defaults[i][0], defaults[i][1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpace(DM *dm) {
  PetscInt dim, space_dim;
  PetscBool is_simplex;
  DMSumacTerm term;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMGetCoordinateDim(*dm, &space_dim));
  PetscCheck(dim > 1 && dim == space_dim, PETSC_COMM_WORLD, PETSC_ERR_SUP, "A vortex needs a plane or a solid mesh.");
  PetscCall(DMPlexIsSimplex(*dm, &is_simplex));
  int has_simplices = is_simplex; /* A rank with no cells cannot tell. */
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &has_simplices, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, dim, 1, (PetscBool)has_simplices, NULL, -1, &fe));
  PetscCall(PetscObjectSetName((PetscObject)fe, "density"));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMSumacAddTerm(*dm, "mass", NULL, "mass", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts particles all over a cell, by a sequence that fills it evenly, with the masses of a Gaussian blob. */
static PetscErrorCode FillCell(DM dm, PetscInt cell, PetscInt each, PetscReal x[], PetscReal masses[]) {
  static const PetscReal steps[3] = {0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
  PetscBool is_simplex;
  PetscReal volume;
  PetscInt dim;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexIsSimplex(dm, &is_simplex));
  PetscCall(DMPlexComputeCellGeometryFVM(dm, cell, &volume, NULL, NULL));
  for (PetscInt p = 0, k = 1; p < each; k++) {
    PetscReal place[3] = {0}, sum = 0, *own = x + p * dim;

    for (int d = 0; d < dim && d < 3; d++) {
      place[d] = 2 * fmod(0.5 + (PetscReal)k * steps[d], 1) - 1;
      sum += place[d] + 1;
    }
    if (is_simplex && sum > 2) continue;
    PetscCall(DMPlexReferenceToCoordinates(dm, cell, 1, place, own));
    masses[p++] = volume / (PetscReal)each * exp(-(PetscSqr(own[0] - 0.5) + PetscSqr(own[1] - 0.75)) / 0.02);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSwarm(DM dm, PetscInt each, DM *swarm) {
  PetscInt dim, num_cells, most_cells, overlap;
  PetscReal *x, *masses;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetOverlap(dm, &overlap));
  PetscCheck(overlap == 0, PETSC_COMM_WORLD, PETSC_ERR_SUP,
             "This example fills all of a rank's cells, so it takes no overlap.");
  PetscCallMPI(MPI_Allreduce(&num_cells, &most_cells, 1, MPIU_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscCheck(most_cells <= INT_MAX / dim / each, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-particles %" PetscInt_FMT " gives a rank 2^31 coordinates or more.", each);
  PetscCall(DMCreate(PETSC_COMM_WORLD, swarm));
  PetscCall(DMSetType(*swarm, DMSWARM));
  PetscCall(DMSetDimension(*swarm, dim));
  PetscCall(DMSwarmSetType(*swarm, DMSWARM_PIC));
  PetscCall(DMSwarmSetCellDM(*swarm, dm));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "mass", 1, PETSC_REAL));
  PetscCall(DMSwarmFinalizeFieldRegister(*swarm));
  PetscCall(DMSwarmSetLocalSizes(*swarm, num_cells * each, num_cells));
  PetscCall(DMSwarmGetField(*swarm, DMSwarmPICField_coor, NULL, NULL, (void **)&x));
  PetscCall(DMSwarmGetField(*swarm, "mass", NULL, NULL, (void **)&masses));
  for (PetscInt cell = 0; cell < num_cells; cell++)
    PetscCall(FillCell(dm, cell, each, x + cell * each * dim, masses + cell * each));
  PetscCall(DMSwarmRestoreField(*swarm, "mass", NULL, NULL, (void **)&masses));
  PetscCall(DMSwarmRestoreField(*swarm, DMSwarmPICField_coor, NULL, NULL, (void **)&x));
  PetscCall(DMSwarmMigrate(*swarm, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The flow has no divergence, and rests on the walls. */
static void GetVelocity(const PetscReal x[], PetscReal v[2]) {
  v[0] = -PetscSqr(sin(PETSC_PI * x[0])) * sin(2 * PETSC_PI * x[1]);
  v[1] = PetscSqr(sin(PETSC_PI * x[1])) * sin(2 * PETSC_PI * x[0]);
}

/* Takes a step of the midpoint rule, and hands particles to the ranks that they have reached. */
static PetscErrorCode Move(DM swarm, PetscReal dt) {
  PetscInt count, dim;
  PetscReal *all, v[2];

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  PetscCall(DMSwarmGetField(swarm, DMSwarmPICField_coor, &dim, NULL, (void **)&all));
  for (PetscInt p = 0; p < count; p++) {
    PetscReal *x = all + p * dim;

    GetVelocity(x, v);
    GetVelocity((PetscReal[]){x[0] + dt / 2 * v[0], x[1] + dt / 2 * v[1]}, v);
    for (int d = 0; d < 2; d++) x[d] += dt * v[d];
  }
  PetscCall(DMSwarmRestoreField(swarm, DMSwarmPICField_coor, NULL, NULL, (void **)&all));
  PetscCall(DMSwarmMigrate(swarm, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteArray(DM swarm, const char field[], PetscInt width, PetscViewer viewer) {
  PetscInt count, size;
  PetscReal *values;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  PetscCall(DMSwarmGetField(swarm, field, &size, NULL, (void **)&values));
  PetscCall(PetscViewerASCIISynchronizedPrintf(
      viewer, "<DataArray Name=\"%s\" type=\"Float64\" NumberOfComponents=\"%d\" format=\"ascii\">\n", field,
      (int)width));
  for (PetscInt i = 0; i < count * width; i++)
    PetscCall(PetscViewerASCIISynchronizedPrintf(viewer, "%g\n",
                                                 i % width < size ? values[i / width * size + i % width] : 0));
  PetscCall(PetscViewerASCIISynchronizedPrintf(viewer, "</DataArray>\n"));
  PetscCall(DMSwarmRestoreField(swarm, field, NULL, NULL, (void **)&values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The particles' file has a piece for each rank. */
static PetscErrorCode Write(const char name[], PetscInt step, Vec u, DM swarm) {
  char path[PETSC_MAX_PATH_LEN];
  PetscViewer viewer;
  PetscInt count;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(path, sizeof path, "%s-%04d.vtu", name, (int)step));
  PetscCall(PetscViewerVTKOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &viewer));
  PetscCall(VecView(u, viewer));
  PetscCall(PetscViewerDestroy(&viewer));

  PetscCall(PetscSNPrintf(path, sizeof path, "%s-%04d.vtp", name, (int)step));
  PetscCall(PetscViewerASCIIOpen(PETSC_COMM_WORLD, path, &viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "<VTKFile type=\"PolyData\">\n<PolyData>\n"));
  PetscCall(PetscViewerASCIIPushSynchronized(viewer));
  PetscCall(DMSwarmGetLocalSize(swarm, &count));
  PetscCall(
      PetscViewerASCIISynchronizedPrintf(viewer, "<Piece NumberOfPoints=\"%" PetscInt_FMT "\">\n<Points>\n", count));
  PetscCall(WriteArray(swarm, DMSwarmPICField_coor, 3, viewer));
  PetscCall(PetscViewerASCIISynchronizedPrintf(viewer, "</Points>\n<PointData Scalars=\"mass\">\n"));
  PetscCall(WriteArray(swarm, "mass", 1, viewer));
  PetscCall(PetscViewerASCIISynchronizedPrintf(viewer, "</PointData>\n</Piece>\n"));
  PetscCall(PetscViewerFlush(viewer));
  PetscCall(PetscViewerASCIIPopSynchronized(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "</PolyData>\n</VTKFile>\n"));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives u, and the mass of the particles and that of u. */
static PetscErrorCode Project(DM swarm, Mat B, KSP ksp, Vec u, PetscReal *of_particles, PetscReal *of_mesh) {
  Vec masses, load;
  Mat M;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(u, &load));
  PetscCall(DMSwarmCreateGlobalVectorFromField(swarm, "mass", &masses));
  PetscCall(MatMultTranspose(B, masses, load));
  PetscCall(VecSum(masses, of_particles));
  PetscCall(DMSwarmDestroyGlobalVectorFromField(swarm, "mass", &masses));
  PetscCall(KSPSolve(ksp, load, u));
  PetscCall(KSPGetOperators(ksp, &M, NULL));
  PetscCall(MatMult(M, u, load));
  PetscCall(VecSum(load, of_mesh));
  PetscCall(VecDestroy(&load));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  PetscReal at_start = 0, of_particles = 0, of_mesh = 0;
  PetscInt count, left, iterations;
  Options options;
  DM dm, swarm;
  Mat M, B;
  KSP ksp;
  Vec u;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(ReadOptions(&options));
  PetscCall(CreateSpace(&dm));
  PetscCall(CreateSwarm(dm, options.each, &swarm));
  PetscCall(DMSwarmGetSize(swarm, &count));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(PetscObjectSetName((PetscObject)u, "projected "));
  PetscCall(DMCreateMatrix(dm, &M));
  PetscCall(DMSumacComputeMatrix(dm, "mass", 0, M));
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, M, M));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(ksp));

  for (PetscInt step = 0; step <= options.steps; step++) {
    if (step > 0) {
      PetscCall(Move(swarm, options.dt));
      PetscCall(DMSwarmGetSize(swarm, &left));
      PetscCheck(left >= count, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
                 "%" PetscInt_FMT " particles left the mesh or skipped a rank. Use the unit box, and a smaller -dt.",
                 count - left);
      PetscCall(DMSumacUpdateSwarm(swarm));
    }
    PetscCall(Project(swarm, B, ksp, u, &of_particles, &of_mesh));
    if (step == 0) at_start = of_particles;
    PetscCheck(at_start > 0, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "The mesh misses the blob at (0.5, 0.75).");
    PetscCall(DMSwarmGetSize(swarm, &count));
    PetscCall(KSPGetIterationNumber(ksp, &iterations));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                          "step %" PetscInt_FMT ": %" PetscInt_FMT " particles, %" PetscInt_FMT
                          " iterations, conservation error %.1e\n",
                          step, count, iterations, fabs(of_mesh / at_start - 1)));
    if (*options.output && step % options.every == 0) PetscCall(Write(options.output, step, u, swarm));
  }

  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&M));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
