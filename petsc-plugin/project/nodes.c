/* Finds the entries that an essential condition prescribes, and the positions that PETSc would give their nodes.
 *
 * For each value of the label in turn, PETSc picks one cell beside each point, and projects in those cells in rising
 * order. So going backward, the first cell to reach an entry is the one whose value stays. */
#include "project/essential.h"

typedef struct {
  const HostMesh *host;
  Target target;
  PetscInt field;
  bool *is_wanted, *is_taken; /* Of each entry of a local vector. */
  bool *is_picked;            /* Of each cell. */
  PetscInt *numbers;          /* Of each point of the cell at hand: its node, or -1. */

  /* With room for all constrained entries. */
  PetscInt num_nodes, num_entries;
  PetscInt *cells, *entries;
  PetscInt *sources;    /* Of each entry: its place in [node][component]. */
  PetscReal *positions; /* [node][coordinate] */
} Search;

static PetscErrorCode DestroySearch(Search *search) {
  PetscFunctionBegin;
  PetscCall(PetscFree4(search->is_wanted, search->is_taken, search->is_picked, search->numbers));
  PetscCall(PetscFree4(search->cells, search->entries, search->sources, search->positions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateSearch(Search *search) {
  const HostMesh *host = search->host;
  const PetscInt length = host->space->length;
  PetscInt start, end, room = 1;
  int most = 1;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetChart(host->section, &start, &end));
  for (PetscInt point = start, count; point < end; point++, room += count)
    PetscCall(PetscSectionGetFieldConstraintDof(host->section, point, search->field, &count));
  for (int f = 0; f < host->space->num_fields; f++) most = PetscMax(most, host->fields[f].placer.count);
  PetscCall(PetscCalloc4(length + 1, &search->is_wanted, length + 1, &search->is_taken, host->cells.num_cells + 1,
                         &search->is_picked, most, &search->numbers));
  PetscCall(PetscMalloc4(room, &search->cells, room, &search->entries, room, &search->sources,
                         (size_t)room * (size_t)host->cells.space_dim, &search->positions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* That is the last of the point's star, which for a cell is the cell itself. */
static PetscErrorCode PickCell(const Search *search, PetscInt point) {
  const HostMesh *host = search->host;
  PetscInt count, *star = NULL;

  PetscFunctionBegin;
  PetscCall(DMPlexGetTransitiveClosure(host->dm, point, PETSC_FALSE, &count, &star));
  for (PetscInt i = count - 1; i >= 0; i--) {
    const PetscInt cell = star[2 * i];

    if (cell >= host->cells.num_cells || !HostMeshGetField(host, search->field, cell)) continue;
    search->is_picked[cell] = true;
    break;
  }
  PetscCall(DMPlexRestoreTransitiveClosure(host->dm, point, PETSC_FALSE, &count, &star));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void TakeEntries(Search *search, PetscInt cell) {
  const HostField *field = HostMeshGetField(search->host, search->field, cell);
  const SumacSize size = PlexFieldCellSize(&field->field);
  const SumacIndex *offsets = &field->field.offsets[cell * size];
  const int dim = search->host->cells.space_dim, width = field->num_components;

  PlacerVisit(&field->placer, cell);
  for (int q = 0; q < field->placer.count; q++) search->numbers[q] = -1;
  for (SumacSize i = 0; i < size; i++) {
    const int q = field->sources[i] / width;

    if (!search->is_wanted[offsets[i]] || search->is_taken[offsets[i]]) continue;
    if (search->numbers[q] < 0) {
      search->cells[search->num_nodes] = cell;
      for (int d = 0; d < dim; d++)
        search->positions[search->num_nodes * dim + d] = field->placer.positions[q * dim + d];
      search->numbers[q] = search->num_nodes++;
    }
    search->is_taken[offsets[i]] = true;
    search->entries[search->num_entries] = offsets[i];
    search->sources[search->num_entries++] = search->numbers[q] * width + field->sources[i] % width;
  }
}

static PetscErrorCode SearchStratum(Search *search, PetscInt value) {
  const HostMesh *host = search->host;
  PetscErrorCode code = PETSC_SUCCESS;
  PLUGIN_SCOPED_OBJECT IS points = NULL;
  const PetscInt *list;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(DMLabelGetStratumIS(search->target.label, value, &points));
  if (!points) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(EntriesMarkPoints(host, &search->target, search->field, points, search->is_wanted));
  PetscCall(ISGetLocalSize(points, &count));
  PetscCall(ISGetIndices(points, &list));
  for (PetscInt i = 0; i < count && !code; i++) code = PickCell(search, list[i]);
  PetscCall(ISRestoreIndices(points, &list));
  PetscCall(code);
  for (PetscInt cell = host->cells.num_cells - 1; cell >= 0; cell--) {
    if (!search->is_picked[cell]) continue;
    search->is_picked[cell] = false;
    PetscCall(EntriesMarkPoint(host, &search->target, search->field, cell, search->is_wanted));
    TakeEntries(search, cell);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLocalVector(VecType type, PetscInt length, Vec *vec) {
  PLUGIN_SCOPED_OBJECT Vec fresh = NULL;

  PetscFunctionBegin;
  PetscCall(VecCreate(PETSC_COMM_SELF, &fresh));
  PetscCall(VecSetSizes(fresh, length, length));
  PetscCall(VecSetType(fresh, type));
  *vec = fresh;
  fresh = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PetscSF inserts by kernels that came compiled with PETSc, for whichever GPU that has. */
static PetscErrorCode KeepNodes(Search *search, Nodes *nodes) {
  const PetscInt count = search->num_nodes, width = nodes->num_components;
  PLUGIN_SCOPED PetscSFNode *sources = NULL;
  PLUGIN_SCOPED_OBJECT PetscSF sf = NULL;
  PetscScalar *positions;
  VecType type;

  PetscFunctionBegin;
  nodes->count = count;
  PetscCall(PetscMalloc1(count + 1, &nodes->cells));
  PetscCall(PetscArraycpy(nodes->cells, search->cells, count));
  PetscCall(DMGetVecType(search->host->dm, &type));
  PetscCall(CreateLocalVector(type, count * nodes->dim, &nodes->positions));
  PetscCall(VecGetArrayWrite(nodes->positions, &positions));
  for (PetscInt i = 0; i < count * nodes->dim; i++)
    positions[i % nodes->dim * count + i / nodes->dim] = search->positions[i];
  PetscCall(VecRestoreArrayWrite(nodes->positions, &positions));

  PetscCall(PetscSortIntWithArray(search->num_entries, search->entries, search->sources));
  PetscCall(PetscMalloc1(search->num_entries + 1, &sources));
  for (PetscInt i = 0; i < search->num_entries; i++)
    sources[i] = (PetscSFNode){0, search->sources[i] % width * count + search->sources[i] / width};
  PetscCall(PetscSFCreate(PETSC_COMM_SELF, &sf));
  PetscCall(PetscSFSetGraph(sf, count * width, search->num_entries, search->entries, PETSC_COPY_VALUES, sources,
                            PETSC_COPY_VALUES));
  PetscCall(PetscSFSetUp(sf));
  nodes->sf = sf;
  sf = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An insertion by PETSc takes all cells out of the label, so that they have no part in later ones. */
static PetscErrorCode ClearCells(const HostMesh *host, DMLabel label) {
  PetscFunctionBegin;
  if (!host->has_own_section && host->cells.num_cells > 0) PetscCall(DMPlexLabelClearCells(host->dm, label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodesCreate(HostMesh *host, const PlexBoundary *boundary, Nodes *nodes) {
  PLUGIN_SCOPED_BY(DestroySearch)
  Search search = {.host = host,
                   .target = {INSERT_BC_VALUES, boundary->label, boundary->num_values, boundary->num_components,
                              boundary->values, boundary->components},
                   .field = boundary->field};
  PetscInt num_components;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexGetFE(host->dm, boundary->field, &fe));
  PetscCall(PetscFEGetNumComponents(fe, &num_components));
  nodes->dim = host->cells.space_dim;
  nodes->num_components = (int)num_components;
  PetscCall(EntriesCheckTarget(host, &search.target, boundary->field));
  PetscCall(HostMeshAddField(host, boundary->field));
  PetscCall(AllocateSearch(&search));
  for (PetscInt v = boundary->num_values - 1; v >= 0; v--) PetscCall(SearchStratum(&search, boundary->values[v]));
  PetscCall(KeepNodes(&search, nodes));
  PetscCall(ClearCells(host, boundary->label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodesDestroy(Nodes *nodes) {
  PetscFunctionBegin;
  PetscCall(PetscFree(nodes->cells));
  PetscCall(VecDestroy(&nodes->positions));
  PetscCall(PetscSFDestroy(&nodes->sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodesCreateValues(const Nodes *nodes, Vec *values) {
  VecType type;

  PetscFunctionBegin;
  PetscCall(VecGetType(nodes->positions, &type));
  PetscCall(CreateLocalVector(type, nodes->count * nodes->num_components, values));
  PetscCall(VecZeroEntries(*values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode NodesInsert(const Nodes *nodes, Vec values, Vec local) {
  PetscMemType memories[2];
  const PetscScalar *from;
  PetscScalar *to;

  PetscFunctionBegin;
  if (nodes->count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetArrayReadAndMemType(values, &from, &memories[0]));
  PetscCall(VecGetArrayAndMemType(local, &to, &memories[1]));
  if (PetscMemTypeDevice(memories[1])) PetscCall(CompatOrderStreams(true));
  PetscCall(PetscSFBcastWithMemTypeBegin(nodes->sf, MPIU_SCALAR, memories[0], from, memories[1], to, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(nodes->sf, MPIU_SCALAR, from, to, MPI_REPLACE));
  if (PetscMemTypeDevice(memories[1])) PetscCall(CompatOrderStreams(false));
  PetscCall(VecRestoreArrayAndMemType(local, &to));
  PetscCall(VecRestoreArrayReadAndMemType(values, &from));
  PetscCall(PluginIncreaseState((PetscObject)local));
  PetscFunctionReturn(PETSC_SUCCESS);
}
