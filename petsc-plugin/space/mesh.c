#include "space/mesh.h"

static const char mesh_key[] = "SumacMesh";

struct MeshGeometry {
  uint64_t key, rule_key;
  SumacGeometry core;
  MeshGeometry *next;
};

PetscErrorCode MeshCreateEmpty(Mesh **mesh) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, mesh));
  (*mesh)->references = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NOLINTNEXTLINE(misc-no-recursion): a side has no sides. */
PetscErrorCode MeshDestroy(Mesh **handle) {
  Mesh *mesh = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!mesh || --mesh->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  while (mesh->geometries) {
    MeshGeometry *geometry = mesh->geometries;

    mesh->geometries = geometry->next;
    SumacGeometryDestroy(&geometry->core);
    PetscCall(PetscFree(geometry));
  }
  for (int side = 0; side < 2; side++) PetscCall(MeshDestroy(&mesh->sides[side]));
  PetscCall(PlexInteriorDestroy(&mesh->interior));
  PetscCall(PlexCoordinatesDestroy(&mesh->coordinates));
  PetscCall(PlexMeshDestroy(&mesh->cells));
  PetscCall(PetscFree(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReleaseCachedMesh(CompatContents contents) {
  return MeshDestroy(&(Mesh *){CompatContentsPointer(contents)});
}

static PetscErrorCode LookUpMesh(DM dm, uint64_t *key, Mesh **current) {
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(PlexMixCoordinates(key, dm));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PluginMixIdentity(key, sf));
  PetscCall(PluginGetAttached((PetscObject)dm, mesh_key, (void **)current));
  if (*current && (*current)->key != *key) *current = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void InheritCoordinates(Mesh *old, Mesh *fresh) {
  bool is_alike = old && old->is_alone && old->references == 1;

  for (int shape = 0; is_alike && shape < PLEX_MAX_SHAPES; shape++)
    is_alike = old->cells.shapes[shape] == fresh->cells.shapes[shape];
  if (!is_alike) return;
  fresh->coordinates = old->coordinates;
  old->coordinates = (PlexCoordinates){0};
}

/* `*mesh` comes as the DM's current one, or as NULL. */
static PetscErrorCode CacheNewMesh(DM dm, uint64_t key, bool alone, Mesh **mesh) {
  PLUGIN_SCOPED_BY(MeshDestroy) Mesh *fresh = NULL;

  PetscFunctionBegin;
  PetscCall(MeshCreateEmpty(&fresh));
  fresh->key = key;
  fresh->is_alone = alone;
  PetscCall((alone ? PlexMeshCreateAlone : PlexMeshCreate)(dm, &fresh->cells));
  InheritCoordinates(*mesh, fresh);
  PetscCall(PetscObjectCompose((PetscObject)dm, mesh_key, NULL));
  PetscCall((alone ? PlexCoordinatesCreate : PlexCoordinatesCreateOriented)(&fresh->cells, &fresh->coordinates));
  PetscCall(PluginAttach((PetscObject)dm, mesh_key, fresh, ReleaseCachedMesh));
  *mesh = fresh;
  fresh = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshGet(DM dm, Mesh **mesh) {
  Mesh *cached = NULL;
  PetscMPIInt stale;
  uint64_t key = 0;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(dm));
  PetscCall(LookUpMesh(dm, &key, &cached));
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)dm), !cached || cached->is_alone, &stale));
  if (!cached || stale >= 0) PetscCall(CacheNewMesh(dm, key, false, &cached));
  cached->references++;
  *mesh = cached;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshGetAlone(DM dm, Mesh **mesh) {
  Mesh *cached = NULL;
  uint64_t key = 0;

  PetscFunctionBegin;
  PetscCall(LookUpMesh(dm, &key, &cached));
  if (!cached) PetscCall(CacheNewMesh(dm, key, true, &cached));
  cached->references++;
  *mesh = cached;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshGetGeometry(Mesh *mesh, PluginDevice *device, const PlexRule *rule, PlexBasisKind kind,
                               bool at_any_points, bool signed_measure, SumacGeometry *geometry) {
  PLUGIN_SCOPED_BY(SumacGeometryDestroy) SumacGeometry fresh = NULL;
  const int64_t traits[] = {device->backend, rule->shape->type, kind, signed_measure};
  MeshGeometry **link = &mesh->geometries;
  uint64_t key = 0, rule_key = 0;

  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(traits); i++) PluginMix(&key, traits[i] + 1);
  PetscCall(PlexMixRule(&rule_key, rule));
  while (*link && ((*link)->key != key || (!at_any_points && (*link)->rule_key != rule_key))) link = &(*link)->next;
  if (!*link) {
    PetscCall(PlexGeometryCreate(&mesh->coordinates, rule, kind, signed_measure, device, &fresh));
    PetscCall(PluginCallocSmall(1, link));
    **link = (MeshGeometry){key, rule_key, fresh, NULL};
    fresh = NULL;
  }
  *geometry = (*link)->core;
  PetscFunctionReturn(PETSC_SUCCESS);
}
