/* The contenders that Sumac makes: its own matrix, and an assembled one. */
#include "bench.h"

typedef struct {
  SumacDevice device;
  SumacOperator op;
  SumacReal *x, *y, *state;
} Local;

static PetscErrorCode Upload(SumacDevice device, Vec vec, SumacReal **array) {
  const PetscScalar *values;
  PetscInt length;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(vec, &length));
  PetscCall(VecGetArrayRead(vec, &values));
  CallCore(device, SumacDeviceAllocate(device, length, array));
  CallCore(device, SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, length, values, *array));
  PetscCall(VecRestoreArrayRead(vec, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateField(const Arena *arena, const Offsets *o, int degree, SumacRestriction *restriction,
                                  SumacBasis *basis) {
  const Problem *problem = arena->c->problem;
  SumacDevice device = arena->device;

  PetscFunctionBeginUser;
  CallCore(device, SumacRestrictionCreate(device, (SumacIndex)o->num_cells, (int)o->num_nodes, (int)o->components, 1,
                                          o->length, o->offsets, restriction));
  if (arena->c->mesh->has_tetrahedra) {
    PetscTabulation owner;
    SumacTable table;

    PetscCall(TabulateTetrahedron(arena->dm, degree, &table, &owner));
    CallCore(device, SumacBasisCreateTabulated(device, 3, (int)o->num_nodes, 1, &table, basis));
    PetscCall(PetscTabulationDestroy(&owner));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  CallCore(device, SumacBasisCreateLagrange(device, 3, degree, problem->quadrature,
                                            (int)arena->c->degree + problem->extra_points, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateGeometry(const Arena *arena, SumacGeometry *geometry) {
  SumacRestriction restriction;
  const PetscScalar *values;
  SumacBasis basis;
  Vec coordinates;

  PetscFunctionBeginUser;
  PetscCall(CreateField(arena, &arena->coordinates, arena->c->mesh->degree, &restriction, &basis));
  PetscCall(DMGetCoordinatesLocal(arena->dm, &coordinates));
  PetscCall(VecGetArrayRead(coordinates, &values));
  CallCore(arena->device, SumacGeometryCreate(restriction, basis, values, geometry));
  PetscCall(VecRestoreArrayRead(coordinates, &values));
  SumacRestrictionDestroy(&restriction);
  SumacBasisDestroy(&basis);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLocal(const Arena *arena, Local *local) {
  const Problem *problem = arena->c->problem;
  const char *file = QFunctionFile(arena->c);
  SumacDevice device = arena->device;
  SumacRestriction restriction;
  SumacQFunction qfunction;
  SumacGeometry geometry;
  SumacBasis basis;
  SumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(CreateGeometry(arena, &geometry));
  PetscCall(CreateField(arena, &arena->field, (int)arena->c->degree, &restriction, &basis));
  CallCore(device, file ? SumacQFunctionCreateFromFile(device, file, problem->qfunction, &qfunction)
                        : SumacQFunctionCreateFromGallery(device, problem->qfunction, &qfunction));
  CallCore(device, SumacTermCreate(geometry, qfunction, SUMAC_SYMMETRIC, &term));
  CallCore(device, SumacTermAddInput(term, problem->evaluation, restriction, basis));
  CallCore(device, SumacTermAddOutput(term, problem->evaluation, restriction, basis));
  if (arena->state) {
    PetscCall(Upload(device, arena->state, &local->state));
    CallCore(device, SumacTermAddPassiveInput(term, SUMAC_GRADIENT, restriction, basis, local->state));
  }
  CallCore(device, SumacOperatorCreate(device, arena->field.length, arena->field.length, &local->op));
  CallCore(device, SumacOperatorAddTerm(local->op, term));
  CallCore(device, SumacOperatorSetUp(local->op, SUMAC_PRODUCT));
  SumacTermDestroy(&term);
  SumacQFunctionDestroy(&qfunction);
  SumacGeometryDestroy(&geometry);
  SumacRestrictionDestroy(&restriction);
  SumacBasisDestroy(&basis);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyLocal(void *context) {
  const Local *local = context;

  PetscFunctionBeginUser;
  CallCore(local->device, SumacOperatorApply(local->op, SUMAC_OVERWRITE, local->x, local->y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyLocal(void *context) {
  Local *local = context;

  PetscFunctionBeginUser;
  SumacOperatorDestroy(&local->op);
  SumacDeviceFree(local->device, &local->x);
  SumacDeviceFree(local->device, &local->y);
  SumacDeviceFree(local->device, &local->state);
  PetscCall(PetscFree(local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EnterLocal(const Arena *arena, Contender *contender) {
  SumacSize bytes;
  Local *local;

  PetscFunctionBeginUser;
  PetscCall(PetscNew(&local));
  local->device = arena->device;
  *contender = (Contender){"sumac", .apply_local = ApplyLocal, .destroy_local = DestroyLocal, .local = local};
  PetscCall(CreateLocal(arena, local));
  PetscCall(Upload(local->device, arena->local_x, &local->x));
  CallCore(local->device, SumacDeviceAllocate(local->device, arena->field.length, &local->y));
  CallCore(local->device, SumacOperatorGetCost(local->op, &contender->flops, &bytes));
  contender->bytes = (double)bytes + (local->state ? (double)arena->field.length * sizeof(SumacReal) : 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fill(DM dm, MatType type, Contender *contender) {
  PetscFunctionBeginUser;
  contender->setup_seconds = -MPI_Wtime();
  PetscCall(DMSetMatType(dm, type));
  PetscCall(DMCreateMatrix(dm, &contender->A));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, contender->A));
  contender->setup_seconds += MPI_Wtime();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnterSumac(const Arena *arena, Contender *contender) {
  PetscFunctionBeginUser;
  PetscCall(EnterLocal(arena, contender));
  PetscCall(Fill(arena->dm, MATSUMAC, contender));
  PetscCall(MatDestroy(&contender->A));
  PetscCall(Fill(arena->dm, MATSUMAC, contender)); /* With a warm cache. */
  PetscCall(MatViewFromOptions(contender->A, NULL, "-operator_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnterAij(const Arena *arena, MatType type, Contender *contender) {
  MatInfo info;

  PetscFunctionBeginUser;
  contender->name = "aij";
  PetscCall(Fill(arena->dm, type, contender));
  PetscCall(MatGetInfo(contender->A, MAT_LOCAL, &info));
  contender->bytes = info.nz_used * (sizeof(PetscScalar) + sizeof(PetscInt));
  contender->flops = 2 * info.nz_used;
  PetscFunctionReturn(PETSC_SUCCESS);
}
