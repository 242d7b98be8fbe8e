/* p-multigrid with libCEED, by the calls that its own solids example makes. The degree is halved down to 1, and each
 * level is smoothed by three steps of Chebyshev with Jacobi. */
#include "libceed.h"

#include "libceed_physics.h"

enum { MOST_LEVELS = 8 };

typedef struct Level {
  int degree;
  PeerSide in, out;
  CeedElemRestriction restriction;
  CeedBasis basis;
  CeedOperator op, prolong, restrict_;
  Mat A, P;
  struct Level *finer;
} Level;

struct PeerMultigrid {
  Ceed ceed;
  int count;
  Level levels[MOST_LEVELS]; /* From the finest. */
  CeedOperator store;
  CeedVector stored, entries;
};

static const MeshKind hexahedra = {"", 1, 0, false};

static PetscErrorCode CreateField(Ceed ceed, DM dm, int degree, int points, CeedElemRestriction *restriction,
                                  CeedBasis *basis) {
  Offsets o;

  PetscFunctionBeginUser;
  PetscCall(GetOffsets(&hexahedra, dm, &o));
  CallCeed(CeedElemRestrictionCreate(ceed, o.num_cells, o.num_nodes, o.components, 1, o.length, CEED_MEM_HOST,
                                     CEED_COPY_VALUES, o.offsets, restriction));
  CallCeed(CeedBasisCreateTensorH1Lagrange(ceed, 3, o.components, degree + 1, points, CEED_GAUSS, basis));
  PetscCall(PetscFree(o.offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLevel(const Setting *problem, DM finest, int degree, Ceed ceed, Level *level) {
  VecType type;
  DM dm;

  PetscFunctionBeginUser;
  level->degree = degree;
  PetscCall(DMClone(finest, &dm));
  PetscCall(DMGetVecType(finest, &type));
  PetscCall(DMSetVecType(dm, type));
  PetscCall(Discretize(problem, degree, dm));
  PetscCall(CreateField(ceed, dm, degree, (int)problem->degree + 1, &level->restriction, &level->basis));
  PetscCall(PeerSideCreate(ceed, dm, &level->in));
  PetscCall(PeerSideCreate(ceed, dm, &level->out));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateStore(bool is_solid, CeedElemRestriction at_points, PeerMultigrid *m) {
  const Level *finest = m->levels;
  CeedElemRestriction restriction;
  const PetscScalar *values;
  CeedQFunction qfunction;
  Vec coordinates;
  CeedBasis basis;
  PetscInt length;
  CeedVector x;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDM(finest->in.dm, &dm));
  PetscCall(CreateField(m->ceed, dm, 1, finest->degree + 1, &restriction, &basis));
  PetscCall(DMGetCoordinatesLocal(finest->in.dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &length));
  PetscCall(VecGetArrayRead(coordinates, &values));
  CallCeed(CeedVectorCreate(m->ceed, length, &x));
  CallCeed(CeedVectorSetArray(x, CEED_MEM_HOST, CEED_COPY_VALUES, (CeedScalar *)values));
  PetscCall(VecRestoreArrayRead(coordinates, &values));
  CallCeed(CeedQFunctionCreateInterior(m->ceed, 1, is_solid ? Deform : Metric, is_solid ? Deform_loc : Metric_loc,
                                       &qfunction));
  CallCeed(CeedQFunctionAddInput(qfunction, "dx", 9, CEED_EVAL_GRAD));
  CallCeed(CeedQFunctionAddInput(qfunction, "weight", 1, CEED_EVAL_WEIGHT));
  CallCeed(CeedQFunctionAddInput(qfunction, "du", is_solid ? 9 : 3, CEED_EVAL_GRAD));
  CallCeed(CeedQFunctionAddOutput(qfunction, "stored", is_solid ? SOLID_STORED : 6, CEED_EVAL_NONE));
  CallCeed(CeedOperatorCreate(m->ceed, qfunction, NULL, NULL, &m->store));
  CallCeed(CeedOperatorSetField(m->store, "dx", restriction, basis, x));
  CallCeed(CeedOperatorSetField(m->store, "weight", CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE));
  CallCeed(CeedOperatorSetField(m->store, "du", finest->restriction, finest->basis, CEED_VECTOR_ACTIVE));
  CallCeed(CeedOperatorSetField(m->store, "stored", at_points, CEED_BASIS_NONE, CEED_VECTOR_ACTIVE));
  CallCeed(CeedQFunctionDestroy(&qfunction) || CeedVectorDestroy(&x));
  CallCeed(CeedElemRestrictionDestroy(&restriction) || CeedBasisDestroy(&basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFinestOperator(bool is_solid, PeerMultigrid *m) {
  const int size = is_solid ? SOLID_STORED : 6, values = is_solid ? 9 : 3;
  Level *finest = m->levels;
  CeedElemRestriction at_points;
  CeedQFunction qfunction;
  CeedInt cells, points;

  PetscFunctionBeginUser;
  CallCeed(CeedElemRestrictionGetNumElements(finest->restriction, &cells));
  CallCeed(CeedBasisGetNumQuadraturePoints(finest->basis, &points));
  const CeedSize length = (CeedSize)cells * points * size;
  CallCeed(CeedElemRestrictionCreateStrided(m->ceed, cells, points, size, length, CEED_STRIDES_BACKEND, &at_points));
  CallCeed(CeedVectorCreate(m->ceed, length, &m->stored));
  PetscCall(CreateStore(is_solid, at_points, m));
  CallCeed(CeedQFunctionCreateInterior(m->ceed, 1, is_solid ? SolidTangent : Diffusion1,
                                       is_solid ? SolidTangent_loc : Diffusion1_loc, &qfunction));
  CallCeed(CeedQFunctionAddInput(qfunction, "u", values, CEED_EVAL_GRAD));
  CallCeed(CeedQFunctionAddInput(qfunction, "stored", size, CEED_EVAL_NONE));
  CallCeed(CeedQFunctionAddOutput(qfunction, "v", values, CEED_EVAL_GRAD));
  CallCeed(CeedOperatorCreate(m->ceed, qfunction, NULL, NULL, &finest->op));
  CallCeed(CeedOperatorSetField(finest->op, "u", finest->restriction, finest->basis, CEED_VECTOR_ACTIVE));
  CallCeed(CeedOperatorSetField(finest->op, "stored", at_points, CEED_BASIS_NONE, m->stored));
  CallCeed(CeedOperatorSetField(finest->op, "v", finest->restriction, finest->basis, CEED_VECTOR_ACTIVE));
  CallCeed(CeedOperatorSetQFunctionAssemblyReuse(finest->op, true));
  CallCeed(CeedQFunctionDestroy(&qfunction) || CeedElemRestrictionDestroy(&at_points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat A, Vec x, Vec y) {
  Level *level;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &level));
  PetscCall(A == level->A ? PeerMultiply(level->op, &level->in, x, &level->out, y)
                          : PeerMultiply(level->prolong, &level->in, x, &level->finer->out, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Restrict(Mat P, Vec x, Vec y) {
  Level *level;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(P, &level));
  PetscCall(PeerMultiply(level->restrict_, &level->finer->in, x, &level->out, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetDiagonal(Mat A, Vec diagonal) {
  Level *level;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &level));
  PetscCall(PeerSideLend(&level->out));
  CallCeed(CeedOperatorLinearAssembleDiagonal(level->op, level->out.lent, CEED_REQUEST_IMMEDIATE));
  PetscCall(PeerSideTakeBack(&level->out));
  PetscCall(VecZeroEntries(diagonal));
  PetscCall(DMLocalToGlobal(level->out.dm, level->out.local, ADD_VALUES, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The interpolation needs the number of ranks that have each node. */
static PetscErrorCode Coarsen(Level *fine, Level *coarse) {
  Vec global;

  PetscFunctionBeginUser;
  coarse->finer = fine;
  PetscCall(VecSet(fine->out.local, 1));
  PetscCall(DMCreateGlobalVector(fine->out.dm, &global));
  PetscCall(DMLocalToGlobal(fine->out.dm, fine->out.local, ADD_VALUES, global));
  PetscCall(DMGlobalToLocal(fine->out.dm, global, INSERT_VALUES, fine->out.local));
  PetscCall(VecDestroy(&global));
  PetscCall(PeerSideLend(&fine->out));
  CallCeed(CeedOperatorMultigridLevelCreate(fine->op, fine->out.lent, coarse->restriction, coarse->basis, &coarse->op,
                                            &coarse->prolong, &coarse->restrict_));
  PetscCall(PeerSideTakeBack(&fine->out));
  PetscCall(PeerCreateShell(coarse->in.dm, fine->in.dm, coarse, &coarse->P));
  PetscCall(PeerSetOperation(coarse->P, MATOP_MULT, Multiply));
  PetscCall(PeerSetOperation(coarse->P, MATOP_MULT_TRANSPOSE, Restrict));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAssembled(bool is_solid, MatType aij, Level *last, PeerMultigrid *m) {
  MatNullSpace modes = NULL;
  CeedInt *rows, *columns;
  PetscInt *indices;
  CeedSize count;

  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(last->in.dm, aij));
  PetscCall(DMSetMatrixPreallocateSkip(last->in.dm, PETSC_TRUE));
  PetscCall(DMCreateMatrix(last->in.dm, &last->A));
  CallCeed(CeedOperatorLinearAssembleSymbolic(last->op, &count, &rows, &columns));
  PetscCall(PetscMalloc1(2 * count, &indices));
  for (CeedSize i = 0; i < count; i++) indices[i] = rows[i], indices[count + i] = columns[i];
  PetscCall(MatSetPreallocationCOOLocal(last->A, count, indices, indices + count));
  PetscCall(PetscFree(indices));
  free(rows);
  free(columns);
  CallCeed(CeedVectorCreate(m->ceed, count, &m->entries));
  PetscCall(MatSetOption(last->A, MAT_SPD, PETSC_TRUE));
  PetscCall(MatSetOption(last->A, MAT_SPD_ETERNAL, PETSC_TRUE));
  if (is_solid) PetscCall(DMPlexCreateRigidBody(last->in.dm, 0, &modes));
  PetscCall(MatSetNearNullSpace(last->A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetLevels(const PeerMultigrid *m, KSP outer) {
  PC mg, pc;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(KSPSetOperators(outer, m->levels->A, m->levels->A));
  PetscCall(KSPGetPC(outer, &mg));
  PetscCall(PCSetType(mg, PCMG));
  PetscCall(PCMGSetLevels(mg, m->count, NULL));
  for (int l = 0; l < m->count; l++) {
    const bool is_last = l + 1 == m->count;

    PetscCall(PCMGGetSmoother(mg, m->count - 1 - l, &ksp));
    PetscCall(KSPSetOperators(ksp, m->levels[l].A, m->levels[l].A));
    PetscCall(KSPSetType(ksp, is_last ? KSPPREONLY : KSPCHEBYSHEV));
    PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, is_last ? 1 : 3));
    PetscCall(KSPChebyshevEstEigSet(ksp, 0, 0.1, 0, 1.1));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, is_last ? PCGAMG : PCJACOBI));
    PetscCall(PCGAMGSetReuseInterpolation(pc, PETSC_TRUE));
    if (l > 0) PetscCall(PCMGSetInterpolation(mg, m->count - l, m->levels[l].P));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerMultigridCreate(const Setting *problem, const Application *app, const char backend[], MatType aij,
                                   KSP ksp, PeerMultigrid **multigrid) {
  PetscFunctionBeginUser;
  PetscCall(PetscNew(multigrid));
  PeerMultigrid *m = *multigrid;
  CallCeed(CeedInit(backend, &m->ceed));
  for (int degree = (int)problem->degree;; degree = degree == 3 ? 1 : (degree + 1) / 2) {
    Level *level = &m->levels[m->count++];

    PetscCall(CreateLevel(problem, app->dm, degree, m->ceed, level));
    PetscCall(level == m->levels ? CreateFinestOperator(problem->is_solid, m) : Coarsen(level - 1, level));
    if (degree == 1) break;
    PetscCall(PeerCreateShell(level->in.dm, level->in.dm, level, &level->A));
    PetscCall(PeerSetOperation(level->A, MATOP_MULT, Multiply));
    PetscCall(PeerSetOperation(level->A, MATOP_GET_DIAGONAL, GetDiagonal));
    PetscCall(MatSetOption(level->A, MAT_SPD, PETSC_TRUE));
    PetscCall(MatSetOption(level->A, MAT_SPD_ETERNAL, PETSC_TRUE));
  }
  PetscCall(CreateAssembled(problem->is_solid, aij, &m->levels[m->count - 1], m));
  PetscCall(SetLevels(m, ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerMultigridFill(PeerMultigrid *multigrid, Vec state) {
  Level *finest = multigrid->levels, *last = finest + multigrid->count - 1;
  const CeedScalar *entries;
  CeedMemType memory;

  PetscFunctionBeginUser;
  PetscCall(DMGlobalToLocal(finest->in.dm, state, INSERT_VALUES, finest->in.local));
  PetscCall(PeerSideLend(&finest->in));
  CallCeed(CeedOperatorApply(multigrid->store, finest->in.lent, multigrid->stored, CEED_REQUEST_IMMEDIATE));
  PetscCall(PeerSideTakeBack(&finest->in));
  CallCeed(CeedOperatorSetQFunctionAssemblyDataUpdateNeeded(finest->op, true));
  CallCeed(CeedOperatorLinearAssemble(last->op, multigrid->entries));
  CallCeed(CeedGetPreferredMemType(multigrid->ceed, &memory));
  CallCeed(CeedVectorGetArrayRead(multigrid->entries, memory, &entries));
  PetscCall(MatSetValuesCOO(last->A, entries, INSERT_VALUES));
  CallCeed(CeedVectorRestoreArrayRead(multigrid->entries, &entries));
  for (Level *level = finest; level < last; level++) {
    PetscCall(MatAssemblyBegin(level->A, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(level->A, MAT_FINAL_ASSEMBLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerMultigridDestroy(PeerMultigrid **multigrid) {
  PeerMultigrid *m = *multigrid;

  PetscFunctionBeginUser;
  if (!m) PetscFunctionReturn(PETSC_SUCCESS);
  for (Level *level = m->levels; level < m->levels + m->count; level++) {
    PetscCall(MatDestroy(&level->A));
    PetscCall(MatDestroy(&level->P));
    PetscCall(PeerSideDestroy(&level->in));
    PetscCall(PeerSideDestroy(&level->out));
    CallCeed(CeedOperatorDestroy(&level->op) || CeedOperatorDestroy(&level->prolong));
    CallCeed(CeedOperatorDestroy(&level->restrict_) || CeedElemRestrictionDestroy(&level->restriction));
    CallCeed(CeedBasisDestroy(&level->basis));
  }
  CallCeed(CeedOperatorDestroy(&m->store) || CeedVectorDestroy(&m->stored) || CeedVectorDestroy(&m->entries));
  CallCeed(CeedDestroy(&m->ceed));
  PetscCall(PetscFree(*multigrid));
  PetscFunctionReturn(PETSC_SUCCESS);
}
