/* libCEED as a shell matrix, with the steps of its own PETSc example: global to local, the operator, zeroing, and local
 * to global. Its vectors use PETSc's arrays in place. */
#include "libceed.h"

#include "libceed_physics.h"

typedef struct {
  Ceed ceed;
  CeedOperator op;
  PeerSide x, y;
  Mat reference;
} Peer;

/* It has the coordinate first in its arrays. */
static PetscErrorCode CreateTetrahedron(DM dm, const Offsets *o, int degree, Ceed ceed, CeedBasis *basis) {
  PetscReal *gradients, *points;
  PetscTabulation owner;
  SumacTable table;

  PetscFunctionBeginUser;
  PetscCall(TabulateTetrahedron(dm, degree, &table, &owner));
  const PetscInt count = table.num_points, size = count * o->num_nodes;
  PetscCall(PetscMalloc2(3 * size, &gradients, 3 * count, &points));
  for (PetscInt i = 0; i < 3 * size; i++) gradients[i % 3 * size + i / 3] = table.gradients[i];
  for (PetscInt i = 0; i < 3 * count; i++) points[i % 3 * count + i / 3] = table.points[i];
  CallCeed(CeedBasisCreateH1(ceed, CEED_TOPOLOGY_TET, o->components, o->num_nodes, count, table.values, gradients,
                             points, table.weights, basis));
  PetscCall(PetscFree2(gradients, points));
  PetscCall(PetscTabulationDestroy(&owner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateField(const Arena *arena, const Offsets *o, int degree, Ceed ceed,
                                  CeedElemRestriction *restriction, CeedBasis *basis) {
  const Problem *problem = arena->c->problem;

  PetscFunctionBeginUser;
  CallCeed(CeedElemRestrictionCreate(ceed, o->num_cells, o->num_nodes, o->components, 1, o->length, CEED_MEM_HOST,
                                     CEED_COPY_VALUES, o->offsets, restriction));
  if (arena->c->mesh->has_tetrahedra) {
    PetscCall(CreateTetrahedron(arena->dm, o, degree, ceed, basis));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  CallCeed(CeedBasisCreateTensorH1Lagrange(ceed, 3, o->components, degree + 1, arena->c->degree + problem->extra_points,
                                           problem->quadrature == SUMAC_GAUSS ? CEED_GAUSS : CEED_GAUSS_LOBATTO,
                                           basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoreGeometry(const Arena *arena, Ceed ceed, int size, CeedElemRestriction at_points,
                                    CeedVector stored) {
  CeedElemRestriction restriction;
  const PetscScalar *values;
  CeedQFunction qfunction;
  Vec coordinates;
  CeedOperator op;
  CeedBasis basis;
  CeedVector x;

  PetscFunctionBeginUser;
  PetscCall(CreateField(arena, &arena->coordinates, arena->c->mesh->degree, ceed, &restriction, &basis));
  PetscCall(DMGetCoordinatesLocal(arena->dm, &coordinates));
  PetscCall(VecGetArrayRead(coordinates, &values));
  CallCeed(CeedVectorCreate(ceed, arena->coordinates.length, &x));
  CallCeed(CeedVectorSetArray(x, CEED_MEM_HOST, CEED_COPY_VALUES, (CeedScalar *)values));
  PetscCall(VecRestoreArrayRead(coordinates, &values));
  CallCeed(CeedQFunctionCreateInterior(ceed, 1, size == 1 ? Measure : Metric, size == 1 ? Measure_loc : Metric_loc,
                                       &qfunction));
  CallCeed(CeedQFunctionAddInput(qfunction, "dx", 9, CEED_EVAL_GRAD));
  CallCeed(CeedQFunctionAddInput(qfunction, "weight", 1, CEED_EVAL_WEIGHT));
  CallCeed(CeedQFunctionAddOutput(qfunction, "stored", size, CEED_EVAL_NONE));
  CallCeed(CeedOperatorCreate(ceed, qfunction, NULL, NULL, &op));
  CallCeed(CeedOperatorSetField(op, "dx", restriction, basis, CEED_VECTOR_ACTIVE));
  CallCeed(CeedOperatorSetField(op, "weight", CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE));
  CallCeed(CeedOperatorSetField(op, "stored", at_points, CEED_BASIS_NONE, CEED_VECTOR_ACTIVE));
  CallCeed(CeedOperatorApply(op, x, stored, CEED_REQUEST_IMMEDIATE));
  CallCeed(CeedOperatorDestroy(&op) || CeedQFunctionDestroy(&qfunction) || CeedVectorDestroy(&x));
  CallCeed(CeedElemRestrictionDestroy(&restriction) || CeedBasisDestroy(&basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOperator(const Arena *arena, Peer *peer, Contender *contender) {
  const Problem *problem = arena->c->problem;
  const bool is_mass = problem->evaluation == SUMAC_VALUE;
  const CeedQFunctionUser functions[] = {Diffusion1, Diffusion3, Mass1, Mass3};
  const char *const files[] = {Diffusion1_loc, Diffusion3_loc, Mass1_loc, Mass3_loc};
  const int which = 2 * is_mass + (problem->components > 1), size = is_mass ? 1 : 6;
  const int values = problem->components * (is_mass ? 1 : 3);
  const CeedEvalMode mode = is_mass ? CEED_EVAL_INTERP : CEED_EVAL_GRAD;
  const Offsets *o = &arena->field;
  CeedElemRestriction restriction, at_points;
  CeedQFunction qfunction;
  CeedVector stored;
  CeedBasis basis;
  CeedInt points;
  CeedSize flops;

  PetscFunctionBeginUser;
  PetscCall(CreateField(arena, o, (int)arena->c->degree, peer->ceed, &restriction, &basis));
  CallCeed(CeedBasisGetNumQuadraturePoints(basis, &points));
  const CeedSize length = (CeedSize)o->num_cells * points * size;
  CallCeed(CeedElemRestrictionCreateStrided(peer->ceed, o->num_cells, points, size, length, CEED_STRIDES_BACKEND,
                                            &at_points));
  CallCeed(CeedVectorCreate(peer->ceed, length, &stored));
  PetscCall(StoreGeometry(arena, peer->ceed, size, at_points, stored));
  CallCeed(CeedQFunctionCreateInterior(peer->ceed, 1, functions[which], files[which], &qfunction));
  CallCeed(CeedQFunctionSetUserFlopsEstimate(qfunction, problem->components * (is_mass ? 1 : 15)));
  CallCeed(CeedQFunctionAddInput(qfunction, "u", values, mode));
  CallCeed(CeedQFunctionAddInput(qfunction, "stored", size, CEED_EVAL_NONE));
  CallCeed(CeedQFunctionAddOutput(qfunction, "v", values, mode));
  CallCeed(CeedOperatorCreate(peer->ceed, qfunction, NULL, NULL, &peer->op));
  CallCeed(CeedOperatorSetField(peer->op, "u", restriction, basis, CEED_VECTOR_ACTIVE));
  CallCeed(CeedOperatorSetField(peer->op, "stored", at_points, CEED_BASIS_NONE, stored));
  CallCeed(CeedOperatorSetField(peer->op, "v", restriction, basis, CEED_VECTOR_ACTIVE));
  CallCeed(CeedOperatorGetFlopsEstimate(peer->op, &flops));
  CallCeed(CeedQFunctionDestroy(&qfunction) || CeedVectorDestroy(&stored) || CeedBasisDestroy(&basis));
  CallCeed(CeedElemRestrictionDestroy(&restriction) || CeedElemRestrictionDestroy(&at_points));
  contender->flops = (double)flops;
  contender->bytes = (double)(length + 2 * (CeedSize)o->length) * sizeof(CeedScalar) +
                     (double)o->num_cells * (double)o->num_nodes * sizeof(CeedInt);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerSideCreate(Ceed ceed, DM dm, PeerSide *side) {
  PetscInt length;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectReference((PetscObject)dm));
  side->dm = dm;
  PetscCall(DMCreateLocalVector(dm, &side->local));
  PetscCall(VecGetLocalSize(side->local, &length));
  CallCeed(CeedVectorCreate(ceed, length, &side->lent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerSideDestroy(PeerSide *side) {
  PetscFunctionBeginUser;
  CallCeed(CeedVectorDestroy(&side->lent));
  PetscCall(VecDestroy(&side->local));
  PetscCall(DMDestroy(&side->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerSideLend(PeerSide *side) {
  PetscMemType memory;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayAndMemType(side->local, &values, &memory));
  side->memory = PetscMemTypeDevice(memory) ? CEED_MEM_DEVICE : CEED_MEM_HOST;
  CallCeed(CeedVectorSetArray(side->lent, side->memory, CEED_USE_POINTER, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerSideTakeBack(PeerSide *side) {
  PetscScalar *values;

  PetscFunctionBeginUser;
  CallCeed(CeedVectorTakeArray(side->lent, side->memory, &values));
  PetscCall(VecRestoreArrayAndMemType(side->local, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyBetween(CeedOperator op, PeerSide *from, PeerSide *to) {
  PetscFunctionBeginUser;
  PetscCall(PeerSideLend(from));
  PetscCall(PeerSideLend(to));
  CallCeed(CeedOperatorApply(op, from->lent, to->lent, CEED_REQUEST_IMMEDIATE));
  PetscCall(PeerSideTakeBack(from));
  PetscCall(PeerSideTakeBack(to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerMultiply(CeedOperator op, PeerSide *from, Vec x, PeerSide *to, Vec y) {
  PetscFunctionBeginUser;
  PetscCall(DMGlobalToLocal(from->dm, x, INSERT_VALUES, from->local));
  PetscCall(ApplyBetween(op, from, to));
  PetscCall(VecZeroEntries(y));
  PetscCall(DMLocalToGlobal(to->dm, to->local, ADD_VALUES, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PeerCreateShell(DM from, DM to, void *context, Mat *A) {
  PetscInt lengths[2];
  PetscSection section;
  VecType type;

  PetscFunctionBeginUser;
  for (int side = 0; side < 2; side++) {
    PetscCall(DMGetGlobalSection(side ? from : to, &section));
    PetscCall(PetscSectionGetConstrainedStorageSize(section, &lengths[side]));
  }
  PetscCall(DMGetVecType(from, &type));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, lengths[0], lengths[1], PETSC_DETERMINE, PETSC_DETERMINE, context, A));
  PetscCall(MatShellSetVecType(*A, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyLocal(void *context) {
  Peer *peer = context;

  return ApplyBetween(peer->op, &peer->x, &peer->y);
}

static PetscErrorCode Multiply(Mat A, Vec x, Vec y) {
  Peer *peer;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &peer));
  PetscCall(PeerMultiply(peer->op, &peer->x, x, &peer->y, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetDiagonal(Mat A, Vec diagonal) {
  Peer *peer;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &peer));
  PetscCall(MatGetDiagonal(peer->reference, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Destroy(Mat A) {
  Peer *peer;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &peer));
  PetscCall(PeerSideDestroy(&peer->x));
  PetscCall(PeerSideDestroy(&peer->y));
  CallCeed(CeedOperatorDestroy(&peer->op) || CeedDestroy(&peer->ceed));
  PetscCall(PetscFree(peer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnterLibceed(const Arena *arena, const char backend[], Mat reference, Contender *contender) {
  Peer *peer;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&peer));
  peer->reference = reference;
  *contender = (Contender){backend, .apply_local = ApplyLocal, .local = peer, .setup_seconds = -MPI_Wtime()};
  CallCeed(CeedInit(backend, &peer->ceed));
  PetscCall(CreateOperator(arena, peer, contender));
  PetscCall(PeerSideCreate(peer->ceed, arena->dm, &peer->x));
  PetscCall(PeerSideCreate(peer->ceed, arena->dm, &peer->y));
  PetscCall(VecCopy(arena->local_x, peer->x.local));
  PetscCall(ApplyLocal(peer));
  contender->setup_seconds += MPI_Wtime();

  PetscCall(PeerCreateShell(arena->dm, arena->dm, peer, &contender->A));
  PetscCall(PeerSetOperation(contender->A, MATOP_MULT, Multiply));
  PetscCall(PeerSetOperation(contender->A, MATOP_GET_DIAGONAL, GetDiagonal));
  PetscCall(PeerSetOperation(contender->A, MATOP_DESTROY, Destroy));
  PetscFunctionReturn(PETSC_SUCCESS);
}
