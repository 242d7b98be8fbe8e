/** @file A space is a kind of vector, and where each cell finds its fields in it.
 *
 *  A DM keeps its spaces, so all that is built on it shares their offsets and ghost exchanges. A space is sealed, and
 * no longer changes, once an operator has it. */
#ifndef SUMAC_PLUGIN_SPACE_SPACE_H
#define SUMAC_PLUGIN_SPACE_SPACE_H

#include "space/exchange.h"
#include "space/mesh.h"

/** A vector as long as a row, as x in y = Ax is, or as a column. */
typedef enum { SIDE_X, SIDE_Y } Side;

typedef struct {
  PetscInt references;
  PluginDevice *device;
  MPI_Comm comm;      /* Of global vectors. */
  Exchange *exchange; /* NULL for local vectors, which hold their own ghosts. */
  PetscInt length;
  int num_shapes, num_fields;
  PlexField *fields; /* By SpaceNumberField(). Some may not exist. A space of values at particles has none. */
  uint64_t layout;   /* Of a DM's space: tells the sections and the elements that it was made for. */
  IS origin;         /* Of a space whose entries were chosen among another's: those. */
} Space;

/** A field of the DM is one field of a space for each shape of the mesh. */
static inline int SpaceNumberField(int num_shapes, PetscInt field, int shape) {
  return (int)field * num_shapes + shape;
}

static inline SumacSize SpaceCountWithGhosts(const Space *space) {
  return (SumacSize)space->length + (space->exchange ? space->exchange->num_ghosts : 0);
}

static inline Space *SpaceRetain(Space *space) {
  space->references++;
  return space;
}

/* cache.c: each gives a reference. */

/** Gives the space of the local vectors of `dm`, which is the mesh's or another on the same cells. */
PetscErrorCode SpaceGetLocal(const PlexMesh *mesh, DM dm, PluginDevice *device, Space **space);

/** Lends a field of that space, which is described when it is first asked for. */
PetscErrorCode SpaceGetLocalField(Space *space, const PlexMesh *mesh, DM dm, PetscInt number, int shape,
                                  const PlexField **field);

/** Gives the space of the global vectors of the mesh's DM, with the fields that any rank has marked as `wanted`. Only
 *  their ghosts travel. Collective. */
PetscErrorCode SpaceGetGlobal(const PlexMesh *mesh, PluginDevice *device, bool wanted[], Space **space);

/** Adds to a hash the DM's sections and elements. */
PetscErrorCode SpaceMixLayout(uint64_t *hash, DM dm, bool global);

/* space.c: destroy a new space even after a failure. */

/** Creates a space of vectors with no entries. */
PetscErrorCode SpaceCreateEmpty(PluginDevice *device, int num_shapes, int num_fields, Space **space);

/** Creates a space with no fields, and no ghosts. Collective. */
PetscErrorCode SpaceCreateOfParticles(PluginDevice *device, PetscLayout layout, Space **space);

/** Creates a space with the vectors of `model`, whose fields are left to the caller or copied. Collective. */
PetscErrorCode SpaceCreateLike(Space *model, Space **space);
PetscErrorCode SpaceCreateCopy(Space *model, Space **space);

/** Moves a new space to other vectors. Collective. */
PetscErrorCode SpaceRenumber(Space *space, const PlexNumbering *numbering);

/** Shrinks the vectors of a new space to the rank's own entries `chosen`, in that order, and drops fields that have
 *  none. Collective. */
PetscErrorCode SpaceKeepEntries(Space *space, IS chosen);
PetscErrorCode SpaceSeal(Space *space);
PetscErrorCode SpaceDestroy(Space **handle);

/** Returns the space's one field of the DM, on the first shape that has it, or NULL if it has several. */
const PlexField *SpaceGetOnlyField(const Space *space);

/** Gives the number of components if the vectors hold nothing but whole nodes, and otherwise 1. Collective. */
PetscErrorCode SpaceFindBlockSize(const Space *space, PetscInt *size);

#endif
