/* The two cells of each interior face: their fields, and their geometry. A cell of another rank brings ghosts. */
#include "space/space.h"

enum { LACKS_FIELD = -2 };

static PetscErrorCode FetchNumbers(const Space *space, int f, const SumacIndex lent[], PetscInt numbers[]) {
  const PlexInterior *interior = space->interior;
  const PlexField *field = &space->fields[f];
  const SumacSize size = PlexFieldCellSize(field), num_lent = interior->num_lent * size;
  PLUGIN_SCOPED PetscReal *sent = NULL;

  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(space->comm, num_lent + interior->num_remote * size + 1, &sent));
  PetscReal *received = sent + num_lent;
  for (SumacSize i = 0; i < num_lent; i++)
    sent[i] = PlexFieldCoversCell(field, interior->lent[i / size].cell)
                  ? (PetscReal)ExchangeGlobalIndex(space->exchange, lent[i])
                  : LACKS_FIELD;
  PetscCall(PlexInteriorFetch(interior, size, sent, received));
  for (SumacSize i = 0; i < interior->num_remote * size; i++) numbers[i] = (PetscInt)fmax(received[i], -1);
  for (SumacSize i = 0; i < interior->count; i++) {
    const PlexSide side = interior->sides[2 * i + 1];

    if (side.cell < 0) SpaceGetSides(space, f)->is_absent[i] |= received[PlexSideGetRemote(side) * size] == LACKS_FIELD;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceAddSides(Space *space, PlexInterior *interior, const bool wanted[]) {
  PLUGIN_SCOPED_BY(PlexNumberingDestroy) PlexNumbering numbering = {0};
  SumacSize first = SpaceCountWithGhosts(space), size = 0;

  PetscFunctionBegin;
  interior->references++;
  PetscCall(PlexInteriorDestroy(&space->interior));
  space->interior = interior;
  for (int f = 0; f < space->num_fields; f++) size += wanted[f] * PlexFieldCellSize(&space->fields[f]);
  PetscCall(SpaceBeginNumbering(space, space->length, interior->num_remote * size, &numbering));
  for (int f = 0; f < space->num_fields; f++) {
    PLUGIN_SCOPED SumacIndex *lent = NULL;
    char name[32];

    if (!wanted[f]) continue;
    PetscCall(PetscSNPrintf(name, sizeof name, "field %d", f));
    PluginCallAgreed(space->comm,
                     PlexInteriorTakeSides(interior, &space->fields[f], name, first, SpaceGetSides(space, f), &lent));
    PetscCall(FetchNumbers(space, f, lent, numbering.numbers + first));
    first += interior->num_remote * PlexFieldCellSize(&space->fields[f]);
  }
  PetscCall(SpaceRenumber(space, &numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the ranks lend of the coordinates: each cell's values, and then for each cell whether it is mirrored. */
typedef struct {
  PlexField both;
  PetscReal *sent, *received;
} Corners;

static void CornersDestroy(Corners *corners) {
  (void)PlexFieldDestroy(&corners->both);
  (void)PetscFree2(corners->sent, corners->received);
}

static bool IsTurnedOver(const Mesh *mesh, const PlexInterior *interior, PlexSide side) {
  const bool *mirrored = mesh->coordinates.mirrored;

  return (mirrored && mirrored[side.cell]) != PlexSideIsMirrored(interior->shape, side);
}

static PetscErrorCode LendCorners(const Mesh *mesh, const PlexInterior *interior, Corners *corners) {
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};
  PLUGIN_SCOPED SumacIndex *lent = NULL;

  PetscFunctionBegin;
  PetscCall(PlexFieldCopy(mesh->coordinates.fields, &field));
  const SumacSize size = PlexFieldCellSize(&field), count = interior->num_lent;
  PetscCall(PlexInteriorTakeSides(interior, &field, "the coordinates", field.length, &corners->both, &lent));
  PetscCall(
      PetscMalloc2(count * (size + 1) + 1, &corners->sent, interior->num_remote * (size + 1) + 1, &corners->received));
  for (SumacSize i = 0; i < count * size; i++) corners->sent[i] = mesh->coordinates.values[lent[i]];
  for (SumacSize i = 0; i < count; i++)
    corners->sent[count * size + i] = IsTurnedOver(mesh, interior, interior->lent[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillSide(const Mesh *mesh, const PlexInterior *interior, const Corners *corners, int which,
                               PlexCoordinates *side) {
  const PlexField *own = mesh->coordinates.fields;
  const SumacSize nodes = own->element.num_nodes, num_remote = corners->both.length - own->length;

  PetscFunctionBegin;
  PetscCall(PlexElementCopy(&own->element, &side->fields->element));
  PetscCall(PlexFieldAllocate(interior->count, corners->both.length, side->fields));
  for (SumacSize i = 0; i < PlexFieldCountOffsets(side->fields); i++)
    side->fields->offsets[i] = corners->both.offsets[i + (i / nodes + which) * nodes];
  PetscCall(PetscMalloc1(corners->both.length + 1, &side->values));
  PetscCall(PetscArraycpy(side->values, mesh->coordinates.values, own->length));
  PetscCall(PetscArraycpy(side->values + own->length, corners->received, num_remote));
  PetscCall(PetscMalloc1(interior->count + 1, &side->mirrored));
  for (SumacSize i = 0; i < interior->count; i++) {
    const PlexSide at = interior->sides[2 * i + which];

    side->mirrored[i] =
        at.cell < 0 ? corners->received[num_remote + PlexSideGetRemote(at)] != 0 : IsTurnedOver(mesh, interior, at);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshAddSides(Mesh *mesh) {
  MPI_Comm comm = PetscObjectComm((PetscObject)mesh->cells.dm);
  const SumacSize size = PlexFieldCellSize(mesh->coordinates.fields);
  PLUGIN_SCOPED_BY(PlexInteriorDestroy) PlexInterior *interior = NULL;
  PLUGIN_SCOPED_BY(CornersDestroy) Corners corners = {0};

  PetscFunctionBegin;
  if (mesh->interior) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexInteriorCreate(&mesh->cells, &interior));
  PluginCallAgreed(comm, LendCorners(mesh, interior, &corners));
  PetscCall(PlexInteriorFetch(interior, size, corners.sent, corners.received));
  PetscCall(PlexInteriorFetch(interior, 1, corners.sent + interior->num_lent * size,
                              corners.received + interior->num_remote * size));
  for (int which = 0; which < 2; which++) {
    PetscCall(MeshDestroy(&mesh->sides[which]));
    PetscCall(MeshCreateEmpty(&mesh->sides[which]));
    PluginCallAgreed(comm, FillSide(mesh, interior, &corners, which, &mesh->sides[which]->coordinates));
  }
  mesh->interior = interior;
  interior = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
