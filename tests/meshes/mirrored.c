/* Attached terms on the unit box with a mirrored region, against closed forms. */
#include "../petsc/libceed_physics.h"
#include "meshes.h"

#include <string.h>

PetscErrorCode GetCentre(DM dm, PetscInt cell, PetscReal centre[3]) {
  PetscScalar *corners = NULL;
  PetscSection section;
  PetscInt dim, size;
  Vec vertices;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(DMGetCoordinatesLocalNoncollective(dm, &vertices));
  PetscCall(DMPlexVecGetClosure(dm, section, vertices, cell, &size, &corners));
  for (int d = 0; d < 3; d++) centre[d] = 0;
  for (PetscInt i = 0; i < size; i++) centre[i % dim] += corners[i] * (PetscReal)dim / (PetscReal)size;
  PetscCall(DMPlexVecRestoreClosure(dm, section, vertices, cell, &size, &corners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MirrorCells(DM dm, PetscReal limit) {
  PetscInt num_cells;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscReal centre[3];

    PetscCall(GetCentre(dm, cell, centre));
    if (centre[0] < limit) PetscCall(DMPlexOrientPoint(dm, cell, -1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateMirroredMesh(MeshSpec spec, DM *dm) {
  PetscFunctionBeginUser;
  spec.flat_walls = true;
  PetscCall(CreateMesh(spec, dm));
  PetscCall(MirrorCells(*dm, 0.61));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectIntegral(DM dm, const char form[], Vec u, PetscScalar expected) {
  PetscScalar integral;
  Vec F;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(u, &F));
  PetscCall(DMSumacComputeResidual(dm, form, 0, u, F));
  PetscCall(VecDot(u, F, &integral));
  PetscCall(ExpectSameNumbers(form, integral, expected));
  PetscCall(VecDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Component c is x + 2y + 3z, times 1 + c. */
static PetscErrorCode Linear(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                             void *context) {
  (void)time, (void)context;
  for (int c = 0; c < n; c++) {
    u[c] = 0;
    for (int d = 0; d < dim; d++) u[c] += (1 + c) * (1 + d) * x[d];
  }
  return PETSC_SUCCESS;
}

// clang-format off
static const char source[] = TEXT(
  SUMAC_QFUNCTION(energy)(const SumacReal du[SUMAC_SIZE(0)], SumacReal dv[SUMAC_SIZE(0)]) {
    for (int i = 0; i < SUMAC_SIZE(0); i++) dv[i] = du[i];
  }
  SUMAC_QFUNCTION(flux)(const SumacReal du[SUMAC_DIM], SumacReal v[1], const SumacReal n[SUMAC_DIM]) {
    for (int d = 0; d < SUMAC_DIM; d++) v[0] += n[d] * du[d];
  }
  SUMAC_QFUNCTION(normal)(const SumacReal u[SUMAC_DIM], SumacReal v[SUMAC_DIM], const SumacReal n[SUMAC_DIM]) {
    for (int d = 0; d < SUMAC_DIM; d++) v[d] = n[d];
  }
);
// clang-format on

/* The form has the QFunction's name. As it is nonlinear, it needs one kernel. */
static PetscErrorCode AddForm(DM dm, const char name[], SumacEvaluation input, SumacEvaluation output) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTermFromString(dm, name, source, name, SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddInput(term, 0, input));
  PetscCall(DMSumacTermAddOutput(term, 0, output));
  if (strcmp(name, "energy") == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMSumacTermSetFaces(term, "wall", 2, (PetscInt[]){1, 2}));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_NORMAL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By Green's identity, the flux of a linear function through the walls is its energy. Destroys the DM. */
static PetscErrorCode ExpectEnergyAndFlux(DM *dm, PetscInt degree, bool is_mixed) {
  PetscInt dim;
  Vec u;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(AddField(*dm, 1, degree, 0));
  PetscCall(DMCreateDS(*dm));
  if (is_mixed) PetscCall(DMSumacSetUpSection(*dm));
  PetscCall(is_mixed ? InterpolateLinear(*dm, &u) : Interpolate(*dm, Linear, 0, &u));
  PetscCall(AddForm(*dm, "energy", SUMAC_GRADIENT, SUMAC_GRADIENT));
  PetscCall(AddForm(*dm, "flux", SUMAC_GRADIENT, SUMAC_VALUE));
  PetscCall(ExpectIntegral(*dm, "energy", u, dim == 1 ? 1 : dim == 2 ? 5 : 14));
  PetscCall(ExpectIntegral(*dm, "flux", u, dim == 1 ? 1 : dim == 2 ? 5 : 14));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EveryShape(void) {
  const MeshSpec specs[] = {{.dim = 1},
                            {.dim = 2, .cells = MIXED, .seed = 1},
                            {.dim = 3, .overlap = 1},
                            {.dim = 3, .cells = SIMPLICES, .seed = 2},
                            {.dim = 3, .cells = PRISMS}};
  DM dm;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(specs); i++) {
    PetscCall(CreateMirroredMesh(specs[i], &dm));
    PetscCall(ExpectEnergyAndFlux(&dm, 1, specs[i].cells == MIXED));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void BendInside(PetscInt dim, PetscScalar x[]) {
  const PetscScalar bubble = x[0] * (1 - x[0]) * x[1] * (1 - x[1]);

  for (int d = 0; d < dim; d++) x[d] += (0.3 + 0.2 * d) * bubble;
}

static PetscErrorCode Curved(void) {
  DM dm;

  PetscFunctionBeginUser;
  for (Cells cells = BOXES; cells <= SIMPLICES; cells++) {
    PetscCall(CreateMirroredMesh((MeshSpec){.dim = 2, .cells = cells}, &dm));
    PetscCall(SetCoordinates(dm, 2, BendInside));
    PetscCall(ExpectEnergyAndFlux(&dm, 2, false));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The field has one value for both cells of a face, so it is the linear one in both only if their signs agree. Its
 * divergence is 5 or 14. */
static PetscErrorCode Piola(void) {
  const char *const elements[] = {"-petscspace_degree 1 -petscdualspace_type bdm",
                                  "-petscspace_degree 1 -petscdualspace_form_degree 1"};
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  for (int i = 0; i < 4; i++) {
    const int dim = 2 + i / 2;
    const PetscScalar divergence = dim == 2 ? 5 : 14, mean_square = dim == 2 ? 8.0 / 3 : 61.0 / 6;

    PetscCall(CreateMirroredMesh((MeshSpec){.dim = dim, .cells = SIMPLICES}, &dm));
    PetscCall(AddFieldFromOptions(dm, dim, elements[i % 2]));
    PetscCall(DMCreateDS(dm));
    PetscCall(Interpolate(dm, Linear, 0, &u));
    PetscCall(AddForm(dm, "energy", SUMAC_VALUE, SUMAC_VALUE));
    PetscCall(AddForm(dm, "energy", SUMAC_DIVERGENCE, SUMAC_DIVERGENCE));
    PetscCall(ExpectIntegral(dm, "energy", u, divergence * mean_square + divergence * divergence));
    if (i == 0) PetscCall(AddForm(dm, "normal", SUMAC_VALUE, SUMAC_VALUE));
    if (i == 0) PetscCall(ExpectIntegral(dm, "normal", u, divergence));
    PetscCall(VecDestroy(&u));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* SetUp() stores the weight times det J first, and takes that for a volume. */
static PetscErrorCode LibceedsForm(void) {
  enum { POINTS = 4, VALUES = 10 };
  const PetscScalar *values;
  PetscScalar area = 0;
  PetscInt length;
  DMSumacTerm term;
  Vec qdata, F;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMirroredMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 1, 1, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMSumacAddTerm(dm, "set up", SetUp_loc, "SetUp", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_JACOBIAN));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_WEIGHT));
  PetscCall(DMSumacTermCreateStoredVector(term, VALUES, &qdata));
  PetscCall(DMSumacTermAddStoredOutput(term, qdata));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(DMSumacComputeResidual(dm, "set up", 0, NULL, F));
  PetscCall(VecGetLocalSize(qdata, &length));
  PetscCall(VecGetArrayRead(qdata, &values));
  for (PetscInt i = 0; i < length; i++) area += i / POINTS % VALUES == 0 ? values[i] : 0;
  PetscCall(VecRestoreArrayRead(qdata, &values));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &area, 1, MPIU_SCALAR, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(ExpectSameNumbers("area", area, 1));
  PetscCall(VecDestroy(&qdata));
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AtParticles(void) {
  Vec u, actual, expected;
  Particles particles;
  PetscScalar *values, mass = 0;
  DM dm, swarm;
  Mat B;

  PetscFunctionBeginUser;
  PetscCall(CreateMirroredMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 1, 1, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(CreateSwarm(dm, 4, 0, &swarm));
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(Interpolate(dm, Linear, 0, &u));
  PetscCall(MatCreateVecs(B, NULL, &actual));
  PetscCall(VecDuplicate(actual, &expected));
  PetscCall(MatMult(B, u, actual));
  PetscCall(GetParticles(swarm, &particles));
  PetscCall(VecGetArrayWrite(expected, &values));
  for (PetscInt p = 0; p < particles.count; p++) {
    PetscCall(Linear(2, 0, &particles.x[2 * p], 1, &values[p], NULL));
    mass += particles.weights[p] * values[p] * values[p];
  }
  PetscCall(VecRestoreArrayWrite(expected, &values));
  PetscCall(ExpectSameVectors("interpolation", actual, expected));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &mass, 1, MPIU_SCALAR, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(AddParticleMass(dm, "mass", swarm, "weight", NULL));
  PetscCall(ExpectIntegral(dm, "mass", u, mass));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&actual));
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Applies a preconditioner of the Laplacian to a fixed vector. */
static PetscErrorCode Precondition(const char options[], bool mirrors, Vec *y) {
  Vec x;
  Mat A;
  DM dm;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  if (mirrors) PetscCall(MirrorCells(dm, 0.61));
  PetscCall(AddField(dm, 1, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, -1));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(Interpolate(dm, Wave, 0, &x));
  PetscCall(VecDuplicate(x, y));
  PetscCall(PushOptions(options));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetType(pc, PCSUMAC));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(PCApply(pc, x, *y));
  PetscCall(PopOptions());
  PetscCall(PCDestroy(&pc));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At degree 2 each point of the mesh has one entry, so mirroring renumbers nothing. */
static PetscErrorCode Preconditioners(void) {
  const char *const options[] = {"-pc_sumac_type lor -sumac_pc_type redundant",
                                 "-pc_sumac_type pmg -sumac_mg_coarse_pc_type redundant"};
  Vec results[2];

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    for (int mirrors = 0; mirrors < 2; mirrors++) PetscCall(Precondition(options[i], mirrors, &results[mirrors]));
    PetscCall(ExpectSameVectors("preconditioned vector", results[1], results[0]));
    for (int mirrors = 0; mirrors < 2; mirrors++) PetscCall(VecDestroy(&results[mirrors]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test mirrored_tests[] = {{"mirrored_cells_of_every_shape_obey_greens_identity", EveryShape},
                               {"mirrored_curved_cells_obey_greens_identity", Curved},
                               {"mirrored_cells_keep_hdiv_and_hcurl_conforming", Piola},
                               {"mirrored_cells_are_positive_to_libceeds_form", LibceedsForm},
                               {"mirrored_cells_hold_particles", AtParticles},
                               {"mirrored_cells_change_no_preconditioner", Preconditioners},
                               {NULL, NULL}};
