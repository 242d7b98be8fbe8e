/* Finds each particle in its cell. PETSc names the cell as if its faces were flat, so near a face of a distorted or
 * curved one the particle may truly be next door. */
#include "space/particles.h"

#include <math.h>

typedef struct {
  const PlexMesh *mesh;
  PluginDevice *device;
  const SumacGeometry *geometries;
  SwarmPlaces *places;
  const PetscReal *positions; /* The swarm's, `stride` apart. */
  SumacSize stride;
  SumacIndex *cells; /* Of each particle. */
} Search;

PetscErrorCode SwarmPlacesDestroy(SwarmPlaces *places) {
  PetscFunctionBegin;
  PetscCall(PetscFree(places->offsets));
  PetscCall(PetscFree(places->numbers));
  PetscCall(PetscFree(places->reference));
  *places = (SwarmPlaces){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseParticle(const Search *search, SumacIndex particle, const char why[]) {
  char position[128] = "";

  PetscFunctionBegin;
  for (int i = 0, length = 0; i < search->mesh->space_dim; i++)
    length += snprintf(position + length, sizeof position - (size_t)length, "%s%g", i > 0 ? ", " : "",
                       search->positions[particle * search->stride + i]);
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "sumac: particle %d, at (%s), %s", (int)particle, position, why);
}

static PetscErrorCode TakeCells(Search *search, const PetscInt cells[]) {
  PetscFunctionBegin;
  for (SumacIndex p = 0; p < search->places->count; p++) {
    for (int i = 0; i < search->mesh->space_dim; i++)
      if (!isfinite(search->positions[p * search->stride + i]))
        PetscCall(RefuseParticle(search, p, "has a coordinate that is not finite."));
    if (cells[p] < 0 || cells[p] >= search->mesh->num_cells)
      PetscCall(RefuseParticle(search, p,
                               "is outside the rank's mesh: the swarm names no cell for it. Call DMSwarmMigrate(), "
                               "and let it remove the particles that it sends."));
    search->cells[p] = (SumacIndex)cells[p];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void SortByCell(const Search *search) {
  const SumacIndex num_cells = search->mesh->num_cells;
  SwarmPlaces *places = search->places;

  memset(places->offsets, 0, ((size_t)num_cells + 1) * sizeof *places->offsets);
  for (SumacIndex p = 0; p < places->count; p++) places->offsets[search->cells[p]]++;
  for (SumacIndex cell = 0; cell < num_cells; cell++) places->offsets[cell + 1] += places->offsets[cell];
  for (SumacIndex p = places->count - 1; p >= 0; p--) places->numbers[--places->offsets[search->cells[p]]] = p;
}

enum { BATCH = 64 };

/* Tries up to BATCH particles in one cell, and gives it those that are inside. */
static PetscErrorCode TryCell(const Search *search, SumacIndex cell, int count, const SumacIndex particles[],
                              bool inside[]) {
  const PlexMesh *mesh = search->mesh;
  PetscReal positions[3 * BATCH] = {0}, reference[3 * BATCH];

  PetscFunctionBegin;
  for (int k = 0; k < count; k++)
    for (int i = 0; i < mesh->space_dim; i++)
      positions[k * mesh->space_dim + i] = search->positions[particles[k] * search->stride + i];
  PluginCallCore(search->device, SumacGeometryLocate(search->geometries[mesh->cell_shapes[cell]], cell, count,
                                                     positions, reference, inside));
  for (int k = 0; k < count; k++) {
    if (!inside[k]) continue;
    search->cells[particles[k]] = cell;
    for (int d = 0; d < mesh->dim; d++)
      search->places->reference[(SumacSize)particles[k] * mesh->dim + d] = reference[k * mesh->dim + d];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cells that a particle has been sought in. Any that do not fit are only tried again. */
typedef struct {
  int count;
  PetscInt cells[128];
} Tried;

static bool AddCellIfNew(Tried *tried, PetscInt cell) {
  for (int i = 0; i < tried->count; i++)
    if (tried->cells[i] == cell) return false;
  if (tried->count < (int)PETSC_STATIC_ARRAY_LENGTH(tried->cells)) tried->cells[tried->count++] = cell;
  return true;
}

static PetscErrorCode TryAround(const Search *search, PetscInt point, SumacIndex particle, Tried *tried, bool *inside) {
  PetscInt count, *star = NULL;
  PetscErrorCode code = PETSC_SUCCESS;

  PetscFunctionBegin;
  PetscCall(DMPlexGetTransitiveClosure(search->mesh->dm, point, PETSC_FALSE, &count, &star));
  for (PetscInt k = 0; k < count && !*inside && !code; k++)
    if (star[2 * k] < search->mesh->num_cells && AddCellIfNew(tried, star[2 * k]))
      code = TryCell(search, (SumacIndex)star[2 * k], 1, &particle, inside);
  PetscCall(DMPlexRestoreTransitiveClosure(search->mesh->dm, point, PETSC_FALSE, &count, &star));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A closure has the faces first, so the likeliest cells are tried first. */
static PetscErrorCode TryNeighbours(const Search *search, SumacIndex cell, SumacIndex particle) {
  const PlexMesh *mesh = search->mesh;
  Tried tried = {1, {cell}};
  PlexClosure closure;
  bool inside = false;
  PetscInt depth;
  char why[256];

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(mesh->dm, &depth));
  PetscCall(PlexGetClosure(mesh->dm, mesh->shapes[mesh->cell_shapes[cell]], depth, cell, &closure));
  for (int k = 1; k < closure.count && !inside; k++)
    PetscCall(TryAround(search, closure.points[k][0], particle, &tried, &inside));
  if (inside) PetscFunctionReturn(PETSC_SUCCESS);
  (void)snprintf(why, sizeof why,
                 "is outside its cell %d, and outside the rank's cells around that. Call DMSwarmMigrate() after moving "
                 "particles, and give a mesh with faces that are not flat an overlap of 1.",
                 (int)cell);
  PetscCall(RefuseParticle(search, particle, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindPlaces(Search *search, const PetscInt cells[]) {
  SwarmPlaces *places = search->places;
  bool inside[BATCH], has_strays = false;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(search->mesh->num_cells + 1, &places->offsets));
  PetscCall(PetscMalloc1(places->count + 1, &places->numbers));
  PetscCall(PetscMalloc1((SumacSize)places->count * search->mesh->dim + 1, &places->reference));
  PetscCall(PetscMalloc1(places->count + 1, &search->cells));
  PetscCall(TakeCells(search, cells));
  SortByCell(search);
  for (SumacIndex cell = 0; cell < search->mesh->num_cells; cell++) {
    for (SumacSize first = places->offsets[cell]; first < places->offsets[cell + 1]; first += BATCH) {
      const int count = (int)PetscMin(BATCH, places->offsets[cell + 1] - first);

      PetscCall(TryCell(search, cell, count, places->numbers + first, inside));
      for (int k = 0; k < count; k++) {
        if (!inside[k]) PetscCall(TryNeighbours(search, cell, places->numbers[first + k]));
        has_strays |= !inside[k];
      }
    }
  }
  if (has_strays) SortByCell(search);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckCellDM(DM cell_dm, const PlexMesh *mesh) {
  PetscInt num_cells = -1;
  PetscBool is_plex;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)cell_dm, DMPLEX, &is_plex));
  if (is_plex) PetscCall(DMPlexGetHeightStratum(cell_dm, 0, NULL, &num_cells));
  PluginCheck(num_cells == mesh->num_cells, PETSC_ERR_ARG_INCOMP,
              "the swarm is on another mesh than the fields. Make one DM from the other by DMClone().");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmLocate(DM swarm, const PlexMesh *mesh, PluginDevice *device, const SumacGeometry geometries[],
                           SwarmPlaces *places) {
  Search search = {.mesh = mesh, .device = device, .geometries = geometries, .places = places};
  SwarmField positions = {0}, cells = {0};
  const char *names[2];
  DM cell_dm;

  PetscFunctionBegin;
  PetscCall(CompatDescribeSwarm(swarm, &cell_dm, &names[0], &names[1]));
  PetscCall(CheckCellDM(cell_dm, mesh));
  PetscCall(SwarmFindField(swarm, names[0], PETSC_REAL, &positions));
  PetscCall(SwarmFindField(swarm, names[1], PETSC_INT, &cells));
  PluginCheck(positions.size >= mesh->space_dim, PETSC_ERR_ARG_INCOMP,
              "the particles have %d coordinates, but the mesh has %d.", (int)positions.size, mesh->space_dim);
  PluginCheck(cells.length < INT32_MAX, PETSC_ERR_SUP, "%lld particles are too many for one rank.",
              (long long)cells.length);
  places->count = (SumacIndex)cells.length;
  search.positions = positions.values;
  search.stride = positions.size;
  const PetscErrorCode code = FindPlaces(&search, cells.values);
  PetscCall(PetscFree(search.cells));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
