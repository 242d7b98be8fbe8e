/* libCEED as a shell matrix, with the steps of its own PETSc example: global to local, the operator, zeroing, and local
 * to global. Its vectors use PETSc's arrays in place. */
#include "bench.h"

#include <ceed.h>

#include "libceed_physics.h"

#define CallCeed(...) PetscCheck((__VA_ARGS__) == 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "libCEED failed")

typedef struct {
  Ceed ceed;
  CeedOperator op;
  CeedVector x, y;
  DM dm;
  Vec local_x, local_y;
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

static PetscErrorCode ApplyLocal(void *context) {
  const Peer *peer = context;
  const PetscScalar *x;
  PetscMemType memory;
  PetscScalar *y;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayReadAndMemType(peer->local_x, &x, &memory));
  PetscCall(VecGetArrayAndMemType(peer->local_y, &y, &memory));
  const CeedMemType where = PetscMemTypeDevice(memory) ? CEED_MEM_DEVICE : CEED_MEM_HOST;
  CallCeed(CeedVectorSetArray(peer->x, where, CEED_USE_POINTER, (CeedScalar *)x));
  CallCeed(CeedVectorSetArray(peer->y, where, CEED_USE_POINTER, y));
  CallCeed(CeedOperatorApply(peer->op, peer->x, peer->y, CEED_REQUEST_IMMEDIATE));
  CallCeed(CeedVectorTakeArray(peer->x, where, NULL) || CeedVectorTakeArray(peer->y, where, NULL));
  PetscCall(VecRestoreArrayReadAndMemType(peer->local_x, &x));
  PetscCall(VecRestoreArrayAndMemType(peer->local_y, &y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat A, Vec x, Vec y) {
  Peer *peer;

  PetscFunctionBeginUser;
  PetscCall(MatShellGetContext(A, &peer));
  PetscCall(DMGlobalToLocal(peer->dm, x, INSERT_VALUES, peer->local_x));
  PetscCall(ApplyLocal(peer));
  PetscCall(VecZeroEntries(y));
  PetscCall(DMLocalToGlobal(peer->dm, peer->local_y, ADD_VALUES, y));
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
  CallCeed(CeedOperatorDestroy(&peer->op) || CeedVectorDestroy(&peer->x) || CeedVectorDestroy(&peer->y));
  CallCeed(CeedDestroy(&peer->ceed));
  PetscCall(VecDestroy(&peer->local_x));
  PetscCall(VecDestroy(&peer->local_y));
  PetscCall(PetscFree(peer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if PETSC_VERSION_LT(3, 24, 0)
typedef void Operation(void);
#else
typedef PetscErrorCodeFn Operation;
#endif

PetscErrorCode EnterLibceed(const Arena *arena, const char backend[], Mat reference, Contender *contender) {
  PetscInt size;
  VecType type;
  Peer *peer;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&peer));
  *peer = (Peer){.dm = arena->dm, .reference = reference};
  *contender = (Contender){backend, .apply_local = ApplyLocal, .local = peer, .setup_seconds = -MPI_Wtime()};
  CallCeed(CeedInit(backend, &peer->ceed));
  PetscCall(CreateOperator(arena, peer, contender));
  CallCeed(CeedVectorCreate(peer->ceed, arena->field.length, &peer->x));
  CallCeed(CeedVectorCreate(peer->ceed, arena->field.length, &peer->y));
  PetscCall(DMCreateLocalVector(arena->dm, &peer->local_x));
  PetscCall(DMCreateLocalVector(arena->dm, &peer->local_y));
  PetscCall(VecCopy(arena->local_x, peer->local_x));
  PetscCall(ApplyLocal(peer));
  contender->setup_seconds += MPI_Wtime();

  PetscCall(MatGetLocalSize(reference, &size, NULL));
  PetscCall(DMGetVecType(arena->dm, &type));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, size, size, PETSC_DETERMINE, PETSC_DETERMINE, peer, &contender->A));
  PetscCall(MatShellSetVecType(contender->A, type));
  PetscCall(MatShellSetOperation(contender->A, MATOP_MULT, (Operation *)(void (*)(void))Multiply));
  PetscCall(MatShellSetOperation(contender->A, MATOP_GET_DIAGONAL, (Operation *)(void (*)(void))GetDiagonal));
  PetscCall(MatShellSetOperation(contender->A, MATOP_DESTROY, (Operation *)(void (*)(void))Destroy));
  PetscFunctionReturn(PETSC_SUCCESS);
}
