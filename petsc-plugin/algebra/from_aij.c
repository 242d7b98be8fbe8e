/* From PETSc's AIJ matrices to Sumac's sparse ones, through the host. */
#include "algebra/algebra.h"

/* A rank's rows, with global columns: its own of `own`, then those of `fetched`, and then empty ones. */
typedef struct {
  Mat own, fetched;
  PetscInt first, num_own, num_fetched;
} Rows;

typedef PetscErrorCode VisitFn(void *context, PetscInt row, PetscInt count, const PetscInt columns[],
                               const PetscScalar values[]);

static PetscErrorCode VisitRows(const Rows *rows, VisitFn *visit, void *context) {
  PetscFunctionBegin;
  for (PetscInt i = 0; i < rows->num_own + rows->num_fetched; i++) {
    const PetscInt row = i < rows->num_own ? rows->first + i : i - rows->num_own;
    Mat A = i < rows->num_own ? rows->own : rows->fetched;
    const PetscScalar *values;
    const PetscInt *columns;
    PetscInt count;

    PetscCall(MatGetRow(A, row, &count, &columns, &values));
    const PetscErrorCode code = visit(context, i, count, columns, values);
    PetscCall(MatRestoreRow(A, row, &count, &columns, &values));
    PetscCall(code);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The global block columns that the rows reach, by block row. */
typedef struct {
  int height, width;
  PetscInt *blocks;
  SumacSize count, room, *ends;
} Reach;

static void FreeReach(Reach *reach) {
  (void)PetscFree(reach->blocks);
  (void)PetscFree(reach->ends);
}

static PetscErrorCode AddToReach(void *context, PetscInt row, PetscInt count, const PetscInt columns[],
                                 const PetscScalar values[]) {
  Reach *reach = context;
  const SumacSize start = reach->ends[row / reach->height];

  PetscFunctionBegin;
  (void)values;
  if (reach->count + count > reach->room) {
    reach->room = 2 * (reach->count + count);
    PetscCall(PetscRealloc((size_t)reach->room * sizeof *reach->blocks, &reach->blocks));
  }
  for (PetscInt k = 0; k < count; k++)
    if (k == 0 || columns[k] / reach->width != columns[k - 1] / reach->width)
      reach->blocks[reach->count++] = columns[k] / reach->width;
  PetscInt length = (PetscInt)(reach->count - start);
  if (length > 1 && row % reach->height > 0) PetscCall(PetscSortRemoveDupsInt(&length, reach->blocks + start));
  reach->ends[row / reach->height + 1] = reach->count = start + length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives all entries of the blocks that other ranks own. */
static PetscErrorCode ListGhosts(const Reach *reach, PetscLayout layout, PetscInt *count, PetscInt **ghosts) {
  PLUGIN_SCOPED PetscInt *blocks = NULL;
  const int width = reach->width;
  PetscInt found = 0;

  PetscFunctionBegin;
  for (int lists = 0; lists < 2; lists++) {
    if (lists) PetscCall(PetscMalloc1(found + 1, &blocks));
    found = 0;
    for (const PetscInt *block = reach->blocks; block && block < reach->blocks + reach->count; block++) {
      if (*block * width >= layout->rstart && *block * width < layout->rend) continue;
      if (lists) blocks[found] = *block;
      found++;
    }
  }
  PetscCall(PetscSortRemoveDupsInt(&found, blocks));
  *count = found * width;
  PetscCall(PetscMalloc1(*count + 1, ghosts));
  for (PetscInt i = 0; i < *count; i++) (*ghosts)[i] = blocks[i / width] * width + i % width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindReach(const Rows *rows, PetscLayout layout, Reach *reach, PetscInt *count,
                                PetscInt **ghosts) {
  PetscFunctionBegin;
  PetscCall(PetscCalloc1((rows->num_own + rows->num_fetched) / reach->height + 1, &reach->ends));
  PetscCall(VisitRows(rows, AddToReach, reach));
  PetscCall(ListGhosts(reach, layout, count, ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rank's own blocks come first, and each kind stays in order. */
static PetscErrorCode CreatePattern(const Reach *reach, SumacIndex num_reaching, SumacBlocks rows, LinearMap *map) {
  const Exchange *exchange = map->exchanges[SIDE_X];
  const int width = reach->width;
  const SumacIndex owned = (SumacIndex)(exchange->num_owned / width);
  PLUGIN_SCOPED SumacSize *starts = NULL;
  PLUGIN_SCOPED SumacIndex *indices = NULL;
  SumacSize count = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(rows.count + 1, &starts));
  PetscCall(PetscMalloc1(reach->count + 1, &indices));
  for (SumacIndex row = 0; row < rows.count; starts[++row] = count) {
    for (int are_ghosts = 0; are_ghosts < 2 && row < num_reaching; are_ghosts++) {
      for (SumacSize k = reach->ends[row]; k < reach->ends[row + 1]; k++) {
        const SumacIndex block = ExchangeFindEntry(exchange, reach->blocks[k] * width) / width;

        if ((block >= owned) == are_ghosts) indices[count++] = block;
      }
    }
  }
  const SumacBlocks columns = {owned + (SumacIndex)(exchange->num_ghosts / width), owned, width};
  PluginCallCore(
      exchange->device,
      SumacSparseCreate(exchange->device->core, &(SumacEntries){rows, columns, starts, indices, NULL}, &map->sparse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Exchange *exchange;
  SumacEntries entries;
  SumacIndex *places; /* Of each block column in the last block row that had it. */
  bool fits;
} Filling;

static PetscErrorCode FillRow(void *context, PetscInt row, PetscInt count, const PetscInt columns[],
                              const PetscScalar values[]) {
  Filling *filling = context;
  const SumacEntries *entries = &filling->entries;
  const int height = entries->rows.size, width = entries->columns.size;
  const SumacSize start = entries->starts[row / height], length = entries->starts[row / height + 1] - start;
  SumacReal *to = entries->values + (start * height + row % height * length) * width;

  for (SumacIndex k = 0; row % height == 0 && k < length; k++) filling->places[entries->indices[start + k]] = k;
  for (PetscInt k = 0; k < count && filling->fits; k++) {
    const SumacIndex entry = ExchangeFindEntry(filling->exchange, columns[k]);
    const SumacIndex place = entry < 0 ? 0 : filling->places[entry / width];

    filling->fits = entry >= 0 && place < length && entries->indices[start + place] == entry / width;
    if (filling->fits) to[place * width + entry % width] = values[k];
  }
  return PETSC_SUCCESS;
}

static void FreeFilling(Filling *filling) {
  SumacEntriesFree(&filling->entries);
  (void)PetscFree(filling->places);
}

static PetscErrorCode FillSparse(const Rows *rows, LinearMap *map, bool *fits) {
  PLUGIN_SCOPED_BY(FreeFilling) Filling filling = {.exchange = map->exchanges[SIDE_X], .fits = true};
  PluginDevice *device = filling.exchange->device;

  PetscFunctionBegin;
  PluginCallCore(device, SumacSparseGetEntries(map->sparse, false, &filling.entries));
  PetscCall(PetscCalloc1(filling.entries.columns.count + 1, &filling.places));
  PetscCall(VisitRows(rows, FillRow, &filling));
  PluginCallCore(device, SumacSparseSetValues(map->sparse, filling.entries.values));
  *fits = filling.fits;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A square matrix has an empty row for each of its ghosts. */
static PetscErrorCode CreateSparse(Queue *queue, const Rows *rows, int height, bool is_square, LinearMap *map) {
  PLUGIN_SCOPED_BY(FreeReach) Reach reach = {.height = height};
  PLUGIN_SCOPED PetscInt *ghosts = NULL;
  const SumacIndex num_reaching = (SumacIndex)((rows->num_own + rows->num_fetched) / height);
  PetscInt width, num_ghosts = 0;
  PetscLayout layout;
  bool fits;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(rows->own, NULL, &layout));
  PetscCall(MatGetBlockSizes(rows->own, NULL, &width));
  reach.width = is_square ? height : (int)width;
  PluginCallAgreed(queue->comm, FindReach(rows, layout, &reach, &num_ghosts, &ghosts));
  PetscCall(ExchangeCreate(queue->device, layout, num_ghosts, ghosts, &map->exchanges[SIDE_X]));
  if (is_square) map->exchanges[SIDE_Y] = ExchangeRetain(map->exchanges[SIDE_X]);
  const SumacBlocks blocks = {num_reaching + (SumacIndex)(is_square ? num_ghosts / height : 0),
                              (SumacIndex)(rows->num_own / height), height};
  PluginCallAgreed(queue->comm, CreatePattern(&reach, num_reaching, blocks, map));
  PluginCallAgreed(queue->comm, FillSparse(rows, map, &fits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetOwnRows(Mat A, Rows *rows) {
  PetscFunctionBegin;
  *rows = (Rows){.own = A};
  PetscCall(MatGetOwnershipRange(A, &rows->first, NULL));
  PetscCall(MatGetLocalSize(A, &rows->num_own, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparseCreateFromAij(Queue *queue, Mat A, LinearMap *map) {
  PetscInt size;
  Rows rows;

  PetscFunctionBegin;
  PetscCall(GetOwnRows(A, &rows));
  PetscCall(MatGetBlockSize(A, &size));
  PetscCall(CreateSparse(queue, &rows, (int)size, true, map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparseRefillFromAij(Queue *queue, Mat A, LinearMap *map, bool *fits) {
  PetscMPIInt misfit;
  Rows rows;

  PetscFunctionBegin;
  PetscCall(GetOwnRows(A, &rows));
  *fits = false;
  PluginCallAgreed(queue->comm,
                   rows.num_own == map->exchanges[SIDE_Y]->num_owned ? FillSparse(&rows, map, fits) : PETSC_SUCCESS);
  PetscCall(PluginFindRank(queue->comm, !*fits, &misfit));
  *fits = misfit < 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FetchRows(Mat P, const Exchange *fine, Mat **fetched) {
  PLUGIN_SCOPED_OBJECT IS ghosts = NULL;
  PLUGIN_SCOPED_OBJECT IS all = NULL;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(MatGetSize(P, NULL, &count));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, fine->num_ghosts, fine->ghosts, PETSC_USE_POINTER, &ghosts));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, count, 0, 1, &all));
  PetscCall(ISSetIdentity(all));
  PetscCall(MatCreateSubMatrices(P, 1, &ghosts, &all, MAT_INITIAL_MATRIX, fetched));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparseCreateInterpolation(Queue *queue, Mat P, const Exchange *fine, int fine_size, LinearMap *map) {
  Mat *fetched = NULL;
  Rows rows;

  PetscFunctionBegin;
  PetscCall(GetOwnRows(P, &rows));
  if (fine->owners) PetscCall(FetchRows(P, fine, &fetched));
  rows.fetched = fetched ? *fetched : NULL;
  rows.num_fetched = fine->num_ghosts;
  const PetscErrorCode code = CreateSparse(queue, &rows, fine_size, false, map);
  if (fetched) PetscCall(MatDestroySubMatrices(1, &fetched));
  PetscCall(code);
  PetscCall(ArraysCreate(queue, 1, fine->num_ghosts, &map->zeros));
  PetscCall(LinearMapTranspose(queue, map));
  PetscFunctionReturn(PETSC_SUCCESS);
}
