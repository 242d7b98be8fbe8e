/* From a label to the cells or faces that a rank integrates. */
#include "space/plex/plex.h"

#include <petscsf.h>

typedef struct {
  PetscInt start, end; /* The points that can be selected. */
  bool *selected;
  PetscInt *num_sides; /* Of each point that is a face: the cells that it has, on all ranks together. */
  PlexDomain whole;
} Search;

PetscErrorCode PlexSelectionGetPoints(DM dm, const PlexSelection *selection, PetscInt i, IS *points) {
  DMLabel label = selection->object;

  PetscFunctionBegin;
  *points = NULL;
  if (!label) PetscCall(DMGetLabel(dm, selection->label, &label));
  if (label) PetscCall(DMLabelGetStratumIS(label, selection->values[i], points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SelectPoints(const PlexMesh *mesh, const PlexSelection *selection, Search *search) {
  PetscInt depth;

  PetscFunctionBegin;
  if (mesh->num_cells == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetDepth(mesh->dm, &depth));
  PluginCheck(!selection->faces || depth == mesh->dim, PETSC_ERR_ARG_WRONG,
              "the mesh has no faces to integrate over. Call DMPlexInterpolate().");
  PetscCall(DMPlexGetHeightStratum(mesh->dm, selection->faces ? 1 : 0, &search->start, &search->end));
  PetscCall(PetscMalloc1(search->end - search->start, &search->selected));
  for (PetscInt i = 0; i < search->end - search->start; i++)
    search->selected[i] = !selection->label && !selection->object;
  for (PetscInt v = 0; v < selection->num_values; v++) {
    const PetscInt *points;
    PetscInt count;
    IS is;

    PetscCall(PlexSelectionGetPoints(mesh->dm, selection, v, &is));
    if (!is) continue;
    PetscCall(ISGetLocalSize(is, &count));
    PetscCall(ISGetIndices(is, &points));
    for (PetscInt i = 0; i < count; i++)
      if (points[i] >= search->start && points[i] < search->end) search->selected[points[i] - search->start] = true;
    PetscCall(ISRestoreIndices(is, &points));
    PetscCall(ISDestroy(&is));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A face between two ranks looks like the boundary to both, so its cells are counted across ranks. */
static PetscErrorCode CountFaceCells(const PlexMesh *mesh, Search *search) {
  PetscInt num_points, num_roots;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(mesh->dm, NULL, &num_points));
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)mesh->dm), 2 * num_points, &search->num_sides));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) {
    const PetscInt *cone;

    PetscCall(DMPlexGetCone(mesh->dm, cell, &cone));
    for (int i = 0; mesh->owned[cell] && i < mesh->shapes[mesh->cell_shapes[cell]]->num_faces; i++)
      search->num_sides[cone[i]]++;
  }
  PetscCall(DMGetPointSF(mesh->dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &num_roots, NULL, NULL, NULL));
  if (num_roots < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscInt *own = search->num_sides + num_points;
  PetscCall(PetscArraycpy(own, search->num_sides, num_points));
  PetscCall(PetscSFReduceBegin(sf, MPIU_INT, own, search->num_sides, MPI_SUM));
  PetscCall(PetscSFReduceEnd(sf, MPIU_INT, own, search->num_sides, MPI_SUM));
  PetscCall(PetscArraycpy(own, search->num_sides, num_points));
  PetscCall(PetscSFBcastBegin(sf, MPIU_INT, own, search->num_sides, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_INT, own, search->num_sides, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFace(const PlexMesh *mesh, const PlexSelection *selection, const Search *search, PetscInt face,
                              PlexDomain *domain) {
  const PetscInt *cells, *cone;
  PetscInt num_cells;

  PetscFunctionBegin;
  PetscCall(DMPlexGetSupportSize(mesh->dm, face, &num_cells));
  PetscCall(DMPlexGetSupport(mesh->dm, face, &cells));
  /* PETSc's own loops take every face that a rank has, with its first cell. */
  for (PetscInt c = 0; c < (mesh->with_overlap ? PetscMin(num_cells, 1) : num_cells); c++) {
    if (!PlexMeshTakesCell(mesh, cells[c])) continue;
    PluginCheck(mesh->with_overlap || search->num_sides[face] == 1, PETSC_ERR_SUP,
                "face %" PetscInt_FMT
                " of the label \"%s\" is between two cells. Select only faces on the boundary, or call "
                "DMSumacTermSetInteriorFaces().",
                face, selection->label);
    PetscCall(DMPlexGetCone(mesh->dm, cells[c], &cone));
    int side = 0;
    while (cone[side] != face) side++;
    domain->cells[domain->count] = (SumacIndex)cells[c];
    domain->faces[domain->count++] = mesh->shapes[mesh->cell_shapes[cells[c]]]->cone[side];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListDomain(const PlexMesh *mesh, const PlexSelection *selection, const Search *search,
                                 PlexDomain *domain) {
  PetscInt capacity = 1;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < search->end - search->start; i++) capacity += search->selected[i];
  PetscCall(PetscMalloc1(capacity, &domain->cells));
  if (selection->faces) PetscCall(PetscMalloc1(capacity, &domain->faces));
  for (PetscInt point = search->start; point < search->end; point++) {
    if (!search->selected[point - search->start]) continue;
    if (selection->faces) PetscCall(AddFace(mesh, selection, search, point, domain));
    if (!selection->faces && PlexMeshTakesCell(mesh, point)) domain->cells[domain->count++] = (SumacIndex)point;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListInterior(const PlexInterior *interior, const PlexSelection *selection, const Search *search,
                                   PlexDomain *domain) {
  PetscFunctionBegin;
  for (PetscInt face = search->start; selection->label && face < search->end; face++)
    PluginCheck(!search->selected[face - search->start] || search->num_sides[face] == 2, PETSC_ERR_ARG_WRONG,
                "face %" PetscInt_FMT
                " of the label \"%s\" is on the boundary, so it has no second side. Select only faces "
                "between two cells, and give the others a term with DMSumacTermSetFaces().",
                face, selection->label);
  domain->is_interior = true;
  PetscCall(PetscMalloc1(interior->count + 1, &domain->cells));
  PetscCall(PetscCalloc1(interior->count + 1, &domain->faces));
  for (SumacIndex i = 0; i < interior->count && search->selected; i++)
    if (search->selected[interior->points[i] - search->start]) domain->cells[domain->count++] = i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int FindKind(const PlexMesh *mesh, const PlexDomain *whole, SumacIndex i) {
  const int number = mesh->cell_shapes[whole->cells[i]];
  const PlexShape *shape = mesh->shapes[number];

  return 2 * number + (whole->faces && PlexShapeGetFaceType(shape, whole->faces[i]) != PlexShapeGetFaceType(shape, 0));
}

/* Collective. */
static PetscErrorCode SplitByShape(const PlexMesh *mesh, const PlexDomain *whole, PlexDomains *domains) {
  MPI_Comm comm = PetscObjectComm((PetscObject)mesh->dm);
  SumacIndex counts[2 * PLEX_MAX_SHAPES] = {0};
  PlexDomain *places[2 * PLEX_MAX_SHAPES] = {NULL};
  unsigned kinds = 0;

  PetscFunctionBegin;
  for (SumacIndex i = 0; i < whole->count; i++) counts[FindKind(mesh, whole, i)]++;
  for (int kind = 0; kind < 2 * mesh->num_shapes; kind++) kinds |= (unsigned)(counts[kind] > 0) << kind;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &kinds, 1, MPI_UNSIGNED, MPI_BOR, comm));
  for (int kind = 0; kind < 2 * mesh->num_shapes; kind++) {
    if (!(PetscMax(kinds, 1) >> kind & 1)) continue;
    PlexDomain *domain = places[kind] = &domains->at[domains->count++];

    domain->shape = kind / 2;
    PetscCall(PluginCallocAgreed(comm, counts[kind] + 1, &domain->cells));
    if (whole->faces) PetscCall(PluginCallocAgreed(comm, counts[kind] + 1, &domain->faces));
  }
  for (SumacIndex i = 0; i < whole->count; i++) {
    PlexDomain *domain = places[FindKind(mesh, whole, i)];

    if (whole->faces) domain->faces[domain->count] = whole->faces[i];
    domain->cells[domain->count++] = whole->cells[i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a label's value marks. Over the ranks, the largest holds. */
enum { VALUE_IS_ABSENT, VALUE_IS_EMPTY, VALUE_MARKS_OTHERS, VALUE_MARKS_WANTED };

static PetscErrorCode ClassifyValue(DMLabel label, PetscInt value, const Search *search, PetscInt *kind) {
  PetscBool exists = PETSC_FALSE;
  PLUGIN_SCOPED_OBJECT IS is = NULL;
  const PetscInt *points;
  PetscInt count;

  PetscFunctionBegin;
  if (label) PetscCall(DMLabelHasValue(label, value, &exists));
  *kind = exists ? VALUE_IS_EMPTY : VALUE_IS_ABSENT;
  if (exists) PetscCall(DMLabelGetStratumIS(label, value, &is));
  if (!is) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISGetLocalSize(is, &count));
  PetscCall(ISGetIndices(is, &points));
  for (PetscInt i = 0; i < count && *kind != VALUE_MARKS_WANTED; i++)
    *kind = points[i] >= search->start && points[i] < search->end ? VALUE_MARKS_WANTED : VALUE_MARKS_OTHERS;
  PetscCall(ISRestoreIndices(is, &points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the rank's least value above `*value` that marks points of the wanted kind, or PETSC_MAX_INT. */
static PetscErrorCode FindNextValue(DMLabel label, const Search *search, PetscInt *value) {
  const PetscInt last = *value, *values;
  PLUGIN_SCOPED_OBJECT IS is = NULL;
  PetscInt count, kind = VALUE_IS_ABSENT;

  PetscFunctionBegin;
  *value = PETSC_MAX_INT;
  if (!label) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMLabelGetValueIS(label, &is));
  PetscCall(ISGetLocalSize(is, &count));
  PetscCall(ISGetIndices(is, &values));
  for (PetscInt i = 0; i < count; i++) {
    if (values[i] <= last || values[i] >= *value) continue;
    PetscCall(ClassifyValue(label, values[i], search, &kind));
    if (kind == VALUE_MARKS_WANTED) *value = values[i];
  }
  PetscCall(ISRestoreIndices(is, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Prints the values of all ranks in rising order, as many as fit. Collective. */
static PetscErrorCode PrintValues(MPI_Comm comm, DMLabel label, const Search *search, size_t size, char text[]) {
  enum { LONGEST_VALUE = 32 };
  PetscInt value = PETSC_MIN_INT;
  size_t length = 0;

  PetscFunctionBegin;
  PetscCall(PetscStrncpy(text, "none", size));
  while (true) {
    PluginCallAgreed(comm, FindNextValue(label, search, &value));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPIU_INT, MPI_MIN, comm));
    if (value == PETSC_MAX_INT) PetscFunctionReturn(PETSC_SUCCESS);
    if (length + LONGEST_VALUE > size) break;
    PetscCall(PetscSNPrintf(text + length, size - length, "%s%" PetscInt_FMT, length > 0 ? ", " : "", value));
    length = strlen(text);
  }
  PetscCall(PetscStrlcat(text, " and more", size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A value that the label has with no points at all was left empty on purpose. Collective. */
static PetscErrorCode CheckLabel(const PlexMesh *mesh, const PlexSelection *selection, const Search *search) {
  MPI_Comm comm = PetscObjectComm((PetscObject)mesh->dm);
  const char *wanted = selection->faces ? "face" : "cell";
  PetscMPIInt holder;
  DMLabel label;

  PetscFunctionBegin;
  PetscCall(DMGetLabel(mesh->dm, selection->label, &label));
  PetscCall(PluginFindRank(comm, label != NULL, &holder));
  PetscCheck(holder >= 0, comm, PETSC_ERR_ARG_WRONG, "sumac: the DM has no label \"%s\" on any rank.",
             selection->label);
  for (PetscInt v = 0; v < selection->num_values; v++) {
    PetscInt kind = VALUE_IS_ABSENT;
    char values[512];

    PluginCallAgreed(comm, ClassifyValue(label, selection->values[v], search, &kind));
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &kind, 1, MPIU_INT, MPI_MAX, comm));
    if (kind == VALUE_MARKS_WANTED || kind == VALUE_IS_EMPTY) continue;
    PetscCall(PrintValues(comm, label, search, sizeof values, values));
    SETERRQ(comm, PETSC_ERR_ARG_WRONG,
            "sumac: no %s on any rank has the value %" PetscInt_FMT
            " in the label \"%s\". Its values on %ss are: %s. %s",
            wanted, selection->values[v], selection->label, wanted, values,
            kind == VALUE_IS_ABSENT ? "If the domain is meant to be empty, call DMLabelAddStratum()."
                                    : "That value marks only other points of the mesh.");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindDomains(const PlexMesh *mesh, const PlexSelection *selection, Search *search,
                                  PlexDomains *domains) {
  MPI_Comm comm = PetscObjectComm((PetscObject)mesh->dm);

  PetscFunctionBegin;
  PluginCallAgreed(comm, SelectPoints(mesh, selection, search));
  if (selection->label) PetscCall(CheckLabel(mesh, selection, search));
  if (selection->faces && !mesh->with_overlap) PetscCall(CountFaceCells(mesh, search));
  if (selection->are_interior) {
    PLUGIN_SCOPED_BY(PlexInteriorDestroy) PlexInterior *interior = NULL;

    PetscCall(PlexInteriorCreate(mesh, &interior));
    domains->count = 1;
    PluginCallAgreed(comm, ListInterior(interior, selection, search, domains->at));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PluginCallAgreed(comm, ListDomain(mesh, selection, search, &search->whole));
  PetscCall(SplitByShape(mesh, &search->whole, domains));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexDomainsCreate(const PlexMesh *mesh, const PlexSelection *selection, PlexDomains *domains) {
  Search search = {0};

  PetscFunctionBegin;
  const PetscErrorCode code = FindDomains(mesh, selection, &search, domains);
  PetscCall(PlexDomainDestroy(&search.whole));
  PetscCall(PetscFree(search.selected));
  PetscCall(PetscFree(search.num_sides));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexDomainsDestroy(PlexDomains *domains) {
  PetscFunctionBegin;
  while (domains->count > 0) PetscCall(PlexDomainDestroy(&domains->at[--domains->count]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexDomainDestroy(PlexDomain *domain) {
  PetscFunctionBegin;
  PetscCall(PetscFree(domain->cells));
  PetscCall(PetscFree(domain->faces));
  PetscFunctionReturn(PETSC_SUCCESS);
}
