/* The spaces that a DM keeps. Each has a name for what was asked, and is replaced once the DM's layout has changed. */
#include "space/space.h"

#include <petsc/private/dmimpl.h>

/* Gives where the last point's values end. PetscSectionGetStorageSize() would visit all points at every residual. */
static PetscErrorCode FindEndOfSection(PetscSection section, PetscInt *length) {
  PetscInt start, end, size;
  PetscBool is_point_major;
  const PetscInt *order;
  IS permutation;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(PetscSectionGetPointMajor(section, &is_point_major));
  if (!is_point_major || end <= start) {
    PetscCall(PetscSectionGetStorageSize(section, length));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscInt last = end - 1;
  PetscCall(PetscSectionGetPermutation(section, &permutation));
  if (permutation) {
    PetscCall(ISGetIndices(permutation, &order));
    last = start + order[last - start];
    PetscCall(ISRestoreIndices(permutation, &order));
  }
  PetscCall(PetscSectionGetOffset(section, last, length));
  PetscCall(PetscSectionGetDof(section, last, &size));
  *length += size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceMixLayout(uint64_t *hash, DM dm, bool global) {
  PetscInt length = 0, num_fields;
  PetscSection section;
  PetscObject element;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PluginMixIdentity(hash, section));
  PetscCall(FindEndOfSection(section, &length));
  PluginMix(hash, length);
  PetscCall(DMGetNumFields(dm, &num_fields));
  for (PetscInt f = 0; f < num_fields; f++) {
    PetscCall(DMGetField(dm, f, NULL, &element));
    PetscCall(PluginMixIdentity(hash, element));
  }
  if (!global) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(PluginMixIdentity(hash, section));
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PluginMixIdentity(hash, sf));
  PetscCall(PluginMixIdentity(hash, dm->transform));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  char name[32];
  uint64_t layout;
  Space *space; /* The DM's, or NULL if it has none that is current. */
} Lookup;

/* A plain local space is given `wanted` as NULL. */
static PetscErrorCode LookUpSpace(const PlexMesh *mesh, DM dm, const PluginDevice *device, int count,
                                  const bool wanted[], bool is_global, Lookup *lookup) {
  uint64_t request = 1 + is_global;
  PetscSF sf = NULL;

  PetscFunctionBegin;
  PetscCall(PlexMeshCheckLayout(mesh, dm));
  PluginMix(&request, device->backend);
  for (int shape = 0; shape < mesh->num_shapes; shape++) PluginMix(&request, mesh->shapes[shape]->type);
  if (mesh->has_overlap && !mesh->with_overlap) PetscCall(DMGetPointSF(mesh->dm, &sf));
  PetscCall(PluginMixIdentity(&request, sf));
  for (int f = 0; f < count; f++) PluginMix(&request, wanted[f]);
  PetscCall(PetscSNPrintf(lookup->name, sizeof lookup->name, "SumacSpace%016llx", (unsigned long long)request));
  PetscCall(SpaceMixLayout(&lookup->layout, dm, is_global));
  PetscCall(PluginGetAttached((PetscObject)dm, lookup->name, (void **)&lookup->space));
  if (lookup->space && lookup->space->layout != lookup->layout) lookup->space = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReleaseCachedSpace(CompatContents contents) {
  return SpaceDestroy(&(Space *){CompatContentsPointer(contents)});
}

/* It has room for all the DM's fields, and none yet. */
static PetscErrorCode CreateLocalSpace(const PlexMesh *mesh, DM dm, PluginDevice *device, Space **space) {
  PetscSection section;
  PetscInt num_fields;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(dm, &num_fields));
  PetscCall(SpaceCreateEmpty(device, mesh->num_shapes, SpaceNumberField(mesh->num_shapes, num_fields, 0), space));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &(*space)->length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CacheSpace(DM dm, Space *space, Lookup *lookup) {
  lookup->space = SpaceRetain(space);
  space->layout = lookup->layout;
  return PluginAttach((PetscObject)dm, lookup->name, space, ReleaseCachedSpace);
}

PetscErrorCode SpaceGetLocal(const PlexMesh *mesh, DM dm, PluginDevice *device, Space **space) {
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *fresh = NULL;
  Lookup lookup = {0};

  PetscFunctionBegin;
  PetscCall(LookUpSpace(mesh, dm, device, 0, NULL, false, &lookup));
  if (!lookup.space) {
    PetscCall(CreateLocalSpace(mesh, dm, device, &fresh));
    PetscCall(CacheSpace(dm, fresh, &lookup));
  }
  *space = SpaceRetain(lookup.space);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceGetLocalField(Space *space, const PlexMesh *mesh, DM dm, PetscInt number, int shape,
                                  const PlexField **field) {
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField fresh = {0};
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexGetFE(dm, number, &fe));
  PlexField *own = &space->fields[SpaceNumberField(space->num_shapes, number, shape)];
  *field = own;
  if (PlexFieldExists(own)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexFieldCreate(mesh, dm, number, shape, &fresh));
  PetscCall(PlexFieldSeal(&fresh, space->device));
  *own = fresh;
  fresh = (PlexField){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceRequestCreate(const PlexMesh *mesh, DM dm, SpaceRequest *request) {
  PetscInt num_fields;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(dm, &num_fields));
  *request = (SpaceRequest){.dm = dm};
  PetscCall(PluginCallocSmall(2 * SpaceNumberField(mesh->num_shapes, num_fields, 0), &request->wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceRequestDestroy(SpaceRequest *request) { return PetscFree(request->wanted); }

/* The DM's local space has the same offsets, if something has needed them, and spares a walk over the mesh. */
static PetscErrorCode CreateWantedFields(const PlexMesh *mesh, const SpaceRequest *request, Space *space) {
  Lookup local = {0};

  PetscFunctionBegin;
  PetscCall(LookUpSpace(mesh, request->dm, space->device, 0, NULL, false, &local));
  for (int f = 0; f < space->num_fields; f++) {
    const PlexField *known = local.space && PlexFieldExists(&local.space->fields[f]) ? &local.space->fields[f] : NULL;

    if (!request->wanted[f]) continue;
    PetscCall(known && !known->is_absent
                  ? PlexFieldCopy(known, &space->fields[f])
                  : PlexFieldCreate(mesh, request->dm, f / mesh->num_shapes, f % mesh->num_shapes, &space->fields[f]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The local vectors of all ranks count as one global vector. Collective. */
static PetscErrorCode NumberLocalValues(MPI_Comm comm, PetscInt length, PlexNumbering *numbering) {
  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(comm, length, PETSC_DECIDE, 1, &numbering->layout));
  PetscCall(PluginCallocAgreed(comm, length + 1, &numbering->numbers));
  for (; numbering->count < length; numbering->count++)
    numbering->numbers[numbering->count] = numbering->layout->rstart + numbering->count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceGet(const PlexMesh *mesh, PluginDevice *device, SpaceRequest *request, Space **space) {
  MPI_Comm comm = PetscObjectComm((PetscObject)mesh->dm);
  PLUGIN_SCOPED_BY(PlexNumberingDestroy) PlexNumbering numbering = {0};
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *fresh = NULL;
  DM dm = request->dm;
  PetscInt num_fields;
  Lookup lookup = {0};
  PetscMPIInt stale;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(dm, &num_fields));
  const int count = SpaceNumberField(mesh->num_shapes, num_fields, 0);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, request->wanted, 2 * count, MPI_C_BOOL, MPI_LOR, comm));
  PluginCallAgreed(comm, LookUpSpace(mesh, dm, device, 2 * count, request->wanted, !request->is_local, &lookup));
  PetscCall(PluginFindRank(comm, !lookup.space, &stale));
  if (!lookup.space || stale >= 0) {
    PetscCall(CreateLocalSpace(mesh, dm, device, &fresh));
    PluginCallAgreed(comm, CreateWantedFields(mesh, request, fresh));
    PetscCall(request->is_local ? NumberLocalValues(comm, fresh->length, &numbering)
                                : PlexNumberingCreate(dm, &numbering));
    PetscCall(SpaceRenumber(fresh, &numbering));
    if (request->interior) PetscCall(SpaceAddSides(fresh, request->interior, request->wanted + count));
    PetscCall(CacheSpace(dm, fresh, &lookup));
  }
  *space = SpaceRetain(lookup.space);
  PetscFunctionReturn(PETSC_SUCCESS);
}
