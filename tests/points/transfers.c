/* Interpolation to particles and deposit from them, against closed forms and PETSc's own matrix. */
#include "particles.h"

/* Of degree `time`, or with a context its gradient. */
static PetscErrorCode Polynomial(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                 void *is_gradient) {
  double sum = 0;

  (void)n;
  for (int d = 0; d < dim; d++) sum += (d + 1) * x[d];
  u[0] = pow(sum, time);
  for (int d = 0; is_gradient && d < dim; d++) u[d] = time * (d + 1) * pow(sum, time - 1);
  return PETSC_SUCCESS;
}

static PetscErrorCode ExpectFunction(DM swarm, Mat B, Vec u, Function *function, int degree, bool is_gradient) {
  Particles particles;
  PetscScalar *values;
  Vec actual, expected;

  PetscFunctionBeginUser;
  PetscCall(GetParticles(swarm, &particles));
  PetscCall(MatCreateVecs(B, NULL, &actual));
  PetscCall(VecDuplicate(actual, &expected));
  PetscCall(VecGetArrayWrite(expected, &values));
  for (PetscInt p = 0; p < particles.count; p++)
    PetscCall(function(particles.dim, degree, particles.x + p * particles.dim, 1,
                       values + p * (is_gradient ? particles.dim : 1), is_gradient ? &is_gradient : NULL));
  PetscCall(VecRestoreArrayWrite(expected, &values));
  PetscCall(MatMult(B, u, actual));
  PetscCall(ExpectSameVectors("the values at the particles", actual, expected));
  PetscCall(VecDestroy(&actual));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectConservingAdjoint(DM swarm, Mat B) {
  Vec u, at_particles, weights, deposits[2];
  PetscScalar sums[2];
  PetscBool same;

  PetscFunctionBeginUser;
  PetscCall(CreateRandom(B, &u));
  PetscCall(VecShift(u, 1));
  PetscCall(CreateWeights(swarm, B, &weights));
  PetscCall(VecDuplicate(weights, &at_particles));
  PetscCall(MatMult(B, u, at_particles));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDuplicate(u, &deposits[i]));
    PetscCall(MatMultTranspose(B, weights, deposits[i]));
  }
  PetscCall(VecEqual(deposits[0], deposits[1], &same));
  Expect(same);
  PetscCall(VecDot(at_particles, weights, &sums[0]));
  PetscCall(VecDot(u, deposits[0], &sums[1]));
  PetscCall(ExpectSameNumbers("the adjoint", sums[1], sums[0]));
  PetscCall(VecSum(weights, &sums[0]));
  PetscCall(VecSum(deposits[0], &sums[1]));
  PetscCall(ExpectSameNumbers("the deposited mass", sums[1], sums[0]));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&deposits[i]));
  PetscCall(VecDestroy(&at_particles));
  PetscCall(VecDestroy(&weights));
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the walls of the unit box. */
static void Bend(PetscInt dim, PetscScalar x[]) {
  double bubble = 1;

  for (int d = 0; d < dim; d++) bubble *= 4 * x[d] * (1 - x[d]);
  for (int d = 0; d < dim; d++) x[d] += 0.04 * bubble * (d % 2 ? -1 : 1);
}

/* The field has the coordinates in it, so it gives a particle's position back only at the right reference coordinates.
 */
static PetscErrorCode ExpectLinearFunction(MeshSpec spec, bool is_curved, SumacEvaluation evaluation) {
  DM dm, swarm;
  Mat B;
  Vec u;

  PetscFunctionBeginUser;
  spec.flat_walls = true;
  spec.overlap = 1;
  PetscCall(CreateScalarSpace(spec, 2, false, &dm));
  PetscCall(CreateSwarm(dm, 40, 0, &swarm));
  if (is_curved) PetscCall(SetCoordinates(dm, 2, Bend));
  PetscCall(spec.cells == MIXED ? InterpolateLinear(dm, &u) : Interpolate(dm, Polynomial, 1, &u));
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, evaluation, swarm, &B));
  PetscCall(ExpectFunction(swarm, B, u, Polynomial, 1, evaluation == SUMAC_GRADIENT));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DistortedHexahedra(void) {
  return ExpectLinearFunction((MeshSpec){.dim = 3}, false, SUMAC_VALUE);
}

static PetscErrorCode CurvedCells(void) {
  PetscFunctionBeginUser;
  PetscCall(ExpectLinearFunction((MeshSpec){.dim = 2}, true, SUMAC_VALUE));
  PetscCall(ExpectLinearFunction((MeshSpec){.dim = 3, .cells = SIMPLICES}, true, SUMAC_VALUE));
  PetscCall(ExpectLinearFunction((MeshSpec){.dim = 2, .cells = SIMPLICES}, true, SUMAC_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MixedMesh(void) {
  return ExpectLinearFunction((MeshSpec){.dim = 3, .cells = MIXED}, false, SUMAC_VALUE);
}

static PetscErrorCode CrowdsAndEmptyRanks(void) {
  DM dm, swarm;
  Mat B;

  PetscFunctionBeginUser;
  for (int max_cells = 0; max_cells <= 2; max_cells += 2) {
    PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .max_cells = max_cells}, 2, false, &dm));
    PetscCall(CreateSwarm(dm, 1, 9999, &swarm));
    PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
    PetscCall(ExpectConservingAdjoint(swarm, B));
    PetscCall(MatDestroy(&B));
    PetscCall(DMDestroy(&swarm));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares with PETSc's matrix P from the mesh to the particles, and with Pᵀ W P. */
static PetscErrorCode ExpectPetscsMatrices(DM dm, DM swarm, Mat B, Mat masses[2]) {
  Vec u, weights, actual, expected, product;
  Mat P, assembled;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmVectorDefineField(swarm, "weight"));
  PetscCall(DMCreateMassMatrix(swarm, dm, &P));
  PetscCall(CreateRandom(B, &u));
  PetscCall(CreateWeights(swarm, B, &weights));
  PetscCall(VecDuplicate(weights, &actual));
  PetscCall(VecDuplicate(weights, &expected));
  PetscCall(MatMult(P, u, expected));
  PetscCall(MatMult(B, u, actual));
  PetscCall(ExpectSameVectors("the interpolation", actual, expected));
  PetscCall(MatConvert(B, MATAIJ, MAT_INITIAL_MATRIX, &assembled));
  PetscCall(MatMult(assembled, u, actual));
  PetscCall(ExpectSameVectors("the assembled interpolation", actual, expected));
  PetscCall(VecPointwiseMult(weights, weights, expected));
  PetscCall(VecDestroy(&actual));
  PetscCall(VecDestroy(&expected));
  PetscCall(VecDuplicate(u, &expected));
  PetscCall(VecDuplicate(u, &product));
  PetscCall(MatMultTranspose(P, weights, expected));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatMult(masses[i], u, product));
    PetscCall(ExpectSameVectors("the mass at the particles", product, expected));
  }
  for (Vec *v = (Vec[]){u, weights, expected, product, NULL}; *v; v++) PetscCall(VecDestroy(v));
  PetscCall(MatDestroy(&assembled));
  PetscCall(MatDestroy(&P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForbidCompiling(bool forbidden) {
  static const char *const names[] = {"SUMAC_CC", "SUMAC_CACHE_DIR"};
  static char *kept[2];

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    if (forbidden) PetscCall(PetscStrallocpy(getenv(names[i]), &kept[i]));
    Expect((forbidden || kept[i] ? setenv(names[i], forbidden ? "/dev/null" : kept[i], 1) : unsetenv(names[i])) == 0);
    if (!forbidden) PetscCall(PetscFree(kept[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Particles drift up and to the right, across the ranks, and those that leave the square are lost. The last step loses
 * all. After the first there is neither a compiler for the CPU nor a cache. */
static PetscErrorCode Migration(void) {
  PetscInt before, after, rows;
  Mat B, masses[2];
  Particles particles;
  DM dm, swarm;
  Vec u;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(2, &dm));
  PetscCall(CreateSwarm(dm, 12, 0, &swarm));
  PetscCall(AddParticleMass(dm, "mass", swarm, "weight", NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "mass", &masses[0]));
  PetscCall(CreateMatrix(dm, MATAIJ, "mass", &masses[1]));
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(Interpolate(dm, Polynomial, 2, &u));
  for (int step = 0; step < 3; step++) {
    PetscCall(ExpectFunction(swarm, B, u, Polynomial, 2, false));
    PetscCall(ExpectConservingAdjoint(swarm, B));
    PetscCall(ExpectPetscsMatrices(dm, swarm, B, masses));
    if (step == 0) PetscCall(ForbidCompiling(true));
    PetscCall(DMSwarmGetSize(swarm, &before));
    PetscCall(GetParticles(swarm, &particles));
    for (PetscInt i = 0; i < 2 * particles.count; i++) particles.x[i] += step < 2 ? 0.13 : 2;
    PetscCall(DMSwarmMigrate(swarm, PETSC_TRUE));
    PetscCall(DMSumacUpdateSwarm(swarm));
    PetscCall(DMSwarmGetSize(swarm, &after));
    PetscCall(MatGetSize(B, &rows, NULL));
    Expect(after < before && rows == after);
  }
  Expect(after == 0);
  Vec none, result;
  PetscReal norm;
  PetscCall(MatCreateVecs(B, &result, &none));
  PetscCall(MatMult(B, u, none));
  for (int i = 0; i < 3; i++) {
    PetscCall(VecSet(result, 1));
    PetscCall(i < 2 ? MatMult(masses[i], u, result) : MatMultTranspose(B, none, result));
    PetscCall(VecNorm(result, NORM_1, &norm));
    Expect(norm == 0);
  }
  PetscCall(ForbidCompiling(false));
  for (Vec *v = (Vec[]){u, none, result, NULL}; *v; v++) PetscCall(VecDestroy(v));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  for (Mat *A = (Mat[]){B, masses[0], masses[1], NULL}; *A; A++) PetscCall(MatDestroy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Quadratic, and continuous across the seams of the periodic unit box. */
static PetscErrorCode Arches(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                             void *context) {
  (void)time, (void)n, (void)context;
  u[0] = 1;
  for (int d = 0; d < dim; d++) u[0] *= 1 + (d + 1) * x[d] * (1 - x[d]);
  return PETSC_SUCCESS;
}

/* A particle starts at the centre of each cell, and moves by two thirds of a cell a step. */
static PetscErrorCode PeriodicSeams(void) {
  PetscInt num_cells, total;
  Particles particles;
  DM dm, swarm;
  Mat B;
  Vec u;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 5,3 -dm_plex_box_bd periodic,periodic", &dm));
  PetscCall(AddField(dm, 1, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(CreateEmptySwarm(dm, num_cells, &swarm));
  PetscCall(GetParticles(swarm, &particles));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscCall(DMPlexComputeCellGeometryFVM(dm, cell, NULL, particles.x + 2 * cell, NULL));
    particles.cells[cell] = cell;
    particles.weights[cell] = 1.5 + sin((double)cell);
  }
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(Interpolate(dm, Arches, 0, &u));
  for (int step = 0; step < 3; step++) {
    PetscCall(GetParticles(swarm, &particles));
    for (PetscInt i = 0; i < 2 * particles.count; i++)
      particles.x[i] = fmod(particles.x[i] + (i % 2 ? 1 - 2.0 / 9 : 2.0 / 15), 1);
    PetscCall(DMSwarmMigrate(swarm, PETSC_TRUE));
    PetscCall(DMSumacUpdateSwarm(swarm));
    PetscCall(DMSwarmGetSize(swarm, &total));
    Expect(total == 15);
    PetscCall(ExpectFunction(swarm, B, u, Arches, 0, false));
    PetscCall(ExpectConservingAdjoint(swarm, B));
  }
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes every other row, and every column. */
static PetscErrorCode ExpectSameBlocks(Mat A) {
  PetscInt first, end;
  Mat entries, blocks[2];
  Vec x, products[2];
  IS rows, columns;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - first) / 2, first, 2, &rows));
  PetscCall(MatGetOwnershipRangeColumn(A, &first, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, end - first, first, 1, &columns));
  PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &entries));
  PetscCall(CreateRandom(A, &x));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatCreateSubMatrix(i == 0 ? A : entries, rows, columns, MAT_INITIAL_MATRIX, &blocks[i]));
    PetscCall(i == 0 ? MatCreateVecs(blocks[0], NULL, &products[0]) : VecDuplicate(products[0], &products[1]));
    PetscCall(MatMult(blocks[i], x, products[i]));
  }
  PetscCall(ExpectSameVectors("a block", products[0], products[1]));
  for (Vec *v = (Vec[]){x, products[0], products[1], NULL}; *v; v++) PetscCall(VecDestroy(v));
  for (Mat *B = (Mat[]){entries, blocks[0], blocks[1], NULL}; *B; B++) PetscCall(MatDestroy(B));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank drops its last particle, and names a wrong cell for its first, which is found next door. */
static PetscErrorCode BlocksAndDuplicates(void) {
  PetscInt before, after;
  Particles particles;
  Mat A, B, copy;
  DM dm, swarm;

  PetscFunctionBeginUser;
  PetscCall(CreateSquare(2, &dm));
  PetscCall(CreateSwarm(dm, 12, 0, &swarm));
  PetscCall(AddParticleMass(dm, "mass", swarm, NULL, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "mass", &A));
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &copy));
  PetscCall(DMSwarmGetSize(swarm, &before));
  PetscCall(DMSwarmRemovePoint(swarm));
  PetscCall(GetParticles(swarm, &particles));
  particles.cells[0]++;
  PetscCall(DMSumacUpdateSwarm(swarm));
  PetscCall(DMSwarmGetSize(swarm, &after));
  PetscCall(ExpectTotal(copy, before));
  PetscCall(ExpectTotal(A, after));
  PetscCall(ExpectSameBlocks(A));
  PetscCall(ExpectSameBlocks(B));
  for (Mat *C = (Mat[]){A, B, copy, NULL}; *C; C++) PetscCall(MatDestroy(C));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test transfer_tests[] = {{"positions_come_back_on_distorted_hexahedra", DistortedHexahedra},
                               {"positions_come_back_on_curved_cells", CurvedCells},
                               {"positions_come_back_on_prisms_and_hexahedra", MixedMesh},
                               {"deposit_conserves_with_crowds_and_empty_ranks", CrowdsAndEmptyRanks},
                               {"matrices_follow_migration_and_agree_with_petsc", Migration},
                               {"particles_cross_periodic_seams", PeriodicSeams},
                               {"blocks_follow_the_particles_and_duplicates_do_not", BlocksAndDuplicates},
                               {NULL, NULL}};
