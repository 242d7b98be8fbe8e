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
  PetscCall(PlexCoordinatesDestroy(&mesh->coordinates));
  PetscCall(PlexMeshDestroy(&mesh->cells));
  PetscCall(PetscFree(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReleaseCachedMesh(CompatContents contents) {
  return MeshDestroy(&(Mesh *){CompatContentsPointer(contents)});
}

static PetscErrorCode CacheNewMesh(DM dm, uint64_t key, Mesh **mesh) {
  PLUGIN_SCOPED_BY(MeshDestroy) Mesh *fresh = NULL;

  PetscFunctionBegin;
  PetscCall(PetscObjectCompose((PetscObject)dm, mesh_key, NULL));
  PetscCall(MeshCreateEmpty(&fresh));
  fresh->key = key;
  PetscCall(PlexMeshCreate(dm, &fresh->cells));
  PetscCall(PlexCoordinatesCreateOriented(&fresh->cells, &fresh->coordinates));
  PetscCall(PluginAttach((PetscObject)dm, mesh_key, fresh, ReleaseCachedMesh));
  *mesh = fresh;
  fresh = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshGet(DM dm, Mesh **mesh) {
  PetscMPIInt stale;
  uint64_t key = 0;
  Mesh *cached;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(dm));
  PetscCall(PlexMixCoordinates(&key, dm));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PluginMixIdentity(&key, sf));
  PetscCall(PluginGetAttached((PetscObject)dm, mesh_key, (void **)&cached));
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)dm), !cached || cached->key != key, &stale));
  if (!cached || stale >= 0) PetscCall(CacheNewMesh(dm, key, &cached));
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
