/** @file A mesh with its coordinates at one moment. All the terms, blocks and levels on it share its geometries. */
#ifndef SUMAC_PLUGIN_SPACE_MESH_H
#define SUMAC_PLUGIN_SPACE_MESH_H

#include "space/plex/plex.h"

typedef struct MeshGeometry MeshGeometry;

typedef struct Mesh {
  PetscInt references;
  uint64_t key;   /* Of the DM's coordinates. */
  PlexMesh cells; /* Its DM may be gone by now. Empty in a mesh that no DM stands behind. */
  bool is_alone;  /* Only MeshGetAlone() has had it: the ranks have agreed on neither shapes nor orientations. */
  PlexCoordinates coordinates;
  MeshGeometry *geometries;
  PlexInterior *interior; /* NULL until MeshAddSides(). */
  struct Mesh *sides[2];  /* Each has a turned cell for each of those faces. */
} Mesh;

/** Gives a reference to the DM's mesh, which the DM keeps until its coordinates change. Collective. */
PetscErrorCode MeshGet(DM dm, Mesh **mesh);

/** The same with no communication, once the DM has its local coordinates. The mesh gives positions, but no geometry.
 *  A later MeshGet() goes on from it. */
PetscErrorCode MeshGetAlone(DM dm, Mesh **mesh);

/** Creates a mesh whose coordinates are left to the caller. */
PetscErrorCode MeshCreateEmpty(Mesh **mesh);
PetscErrorCode MeshDestroy(Mesh **handle);

/** Gives a DM's mesh its interior faces, unless it has them. Collective. */
PetscErrorCode MeshAddSides(Mesh *mesh);

/** Lends the geometry of the cells of the rule's shape. With `at_any_points`, one for another rule may serve. */
PetscErrorCode MeshGetGeometry(Mesh *mesh, PluginDevice *device, const PlexRule *rule, PlexBasisKind kind,
                               bool at_any_points, bool signed_measure, SumacGeometry *geometry);

#endif
