/* The inverse of a small matrix. Every rank computes all of it on the host, and keeps its own rows. */
#include "algebra/algebra.h"

static PetscErrorCode AddShare(const LinearMap *map, SumacSize order, PetscScalar dense[]) {
  const Exchange *exchange = map->exchanges[SIDE_X];
  PLUGIN_SCOPED_BY(SumacEntriesFree) SumacEntries entries = {0};

  PetscFunctionBegin;
  PluginCallCore(exchange->device, SumacSparseGetEntries(map->sparse, true, &entries));
  const int size = entries.rows.size;
  const SumacReal *value = entries.values;
  for (SumacIndex i = 0; i < entries.rows.count * size; i++)
    for (SumacSize k = entries.starts[i / size]; k < entries.starts[i / size + 1]; k++)
      for (int c = 0; c < size; c++)
        dense[ExchangeGlobalIndex(exchange, i) * order + ExchangeGlobalIndex(exchange, entries.indices[k] * size + c)] =
            *value++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Eliminate(SumacSize order, SumacSize pivot, PetscScalar a[]) {
  PetscScalar *restrict chosen = a + pivot * order;
  const PetscScalar reciprocal = 1 / chosen[pivot];

  chosen[pivot] = 1;
  for (SumacSize j = 0; j < order; j++) chosen[j] *= reciprocal;
  for (SumacSize i = 0; i < order; i++) {
    PetscScalar *restrict row = a + i * order;

    if (i == pivot) continue;
    const PetscScalar factor = row[pivot];
    row[pivot] = 0;
    for (SumacSize j = 0; j < order; j++) row[j] -= factor * chosen[j];
  }
}

/* Gauss and Jordan's method, which takes the pivot that has kept most of its first value. So those of a null space come
 * last, as rounding errors. They get their first value back, which holds their entries at zero by a spring. */
static PetscErrorCode InvertDense(SumacSize order, PetscInt nullity, PetscScalar a[], bool *is_definite) {
  const PetscReal rounding = 1e-12, known_rounding = 1e-6;
  PLUGIN_SCOPED PetscScalar *firsts = NULL;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(order + 1, &firsts));
  for (SumacSize i = 0; i < order; i++) firsts[i] = a[i * order + i] != 0 ? a[i * order + i] : 1;
  for (SumacSize left = order; left > 0; left--) {
    SumacSize pivot = -1;
    PetscReal kept = 0;

    for (SumacSize i = 0; i < order; i++) {
      if (firsts[i] == 0 || (pivot >= 0 && fabs(a[i * order + i] / firsts[i]) <= kept)) continue;
      pivot = i;
      kept = fabs(a[i * order + i] / firsts[i]);
    }
    *is_definite &= !(a[pivot * order + pivot] / firsts[pivot] < -known_rounding);
    if (kept < (left <= nullity ? known_rounding : rounding)) a[pivot * order + pivot] = firsts[pivot];
    firsts[pivot] = 0;
    Eliminate(order, pivot, a);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank with rows has all other entries as its ghosts. */
static PetscErrorCode CreateFullExchange(Queue *queue, PetscInt length, LinearMap *inverse) {
  PLUGIN_SCOPED_BY(PetscLayoutDestroy) PetscLayout layout = NULL;
  PLUGIN_SCOPED PetscInt *ghosts = NULL;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(queue->comm, length, PETSC_DECIDE, 1, &layout));
  const PetscInt count = length > 0 ? layout->N - length : 0;
  PetscCall(PluginCallocSmall(count + 1, &ghosts));
  for (PetscInt i = 0; i < count; i++) ghosts[i] = i < layout->rstart ? i : i + length;
  PetscCall(ExchangeCreate(queue->device, layout, count, ghosts, &inverse->exchanges[SIDE_X]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepOwnRows(SumacSize order, const PetscScalar dense[], PetscReal factor, LinearMap *inverse) {
  const Exchange *exchange = inverse->exchanges[SIDE_X];
  const SumacIndex length = (SumacIndex)exchange->num_owned, width = length + (SumacIndex)exchange->num_ghosts;
  PluginDevice *device = exchange->device;
  PLUGIN_SCOPED SumacSize *starts = NULL;
  PLUGIN_SCOPED SumacIndex *indices = NULL;
  PLUGIN_SCOPED SumacReal *values = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(length + 1, &starts));
  PetscCall(PetscMalloc1(length * width + 1, &indices));
  PetscCall(PetscMalloc1(length * width + 1, &values));
  for (SumacIndex i = 0, k = 0; i < length; starts[++i] = k) {
    for (SumacIndex j = 0; j < width; j++, k++) {
      indices[k] = j;
      values[k] = factor * dense[(exchange->first + i) * order + ExchangeGlobalIndex(exchange, j)];
    }
  }
  const SumacEntries pattern = {{length, length, 1}, {width, length, 1}, starts, indices, NULL};
  if (!inverse->sparse) PluginCallCore(device, SumacSparseCreate(device->core, &pattern, &inverse->sparse));
  PluginCallCore(device, SumacSparseSetValues(inverse->sparse, values));
  inverse->has_current_transpose = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparseInvert(Queue *queue, const LinearMap *map, PetscInt nullity, PetscReal factor, LinearMap *inverse,
                            bool *is_definite) {
  PLUGIN_SCOPED PetscScalar *dense = NULL;
  PetscInt order = map->exchanges[SIDE_X]->num_owned;

  PetscFunctionBegin;
  if (!inverse->sparse) PetscCall(CreateFullExchange(queue, order, inverse));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &order, 1, MPIU_INT, MPI_SUM, queue->comm));
  PetscCall(PluginCallocAgreed(queue->comm, order * order + 1, &dense));
  PluginCallAgreed(queue->comm, AddShare(map, order, dense));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dense, (PetscMPIInt)(order * order), MPI_DOUBLE, MPI_SUM, queue->comm));
  PetscCall(InvertDense(order, nullity, dense, is_definite));
  PluginCallAgreed(queue->comm, KeepOwnRows(order, dense, factor, inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}
