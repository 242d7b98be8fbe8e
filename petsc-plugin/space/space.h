/** @file A space is a kind of vector, and where each cell finds its fields in it.
 *
 *  A DM keeps its spaces, so all that is built on it shares their offsets and ghost exchanges. A space is sealed, and
 * no longer changes, once an operator has it. */
#ifndef SUMAC_PLUGIN_SPACE_SPACE_H
#define SUMAC_PLUGIN_SPACE_SPACE_H

#include "space/constraint.h"
#include "space/mesh.h"

/** A vector as long as a row, as x in y = Ax is, or as a column. */
typedef enum { SIDE_X, SIDE_Y } Side;

typedef struct {
  PetscInt references;
  PluginDevice *device;
  MPI_Comm comm;          /* Of global vectors. */
  Exchange *exchange;     /* NULL for local vectors, which hold their own ghosts, unless they need those of sides. */
  Constraint *constraint; /* NULL unless some rank has dependent entries. */
  PetscInt length;
  int num_shapes, num_fields;
  /* By SpaceNumberField(). Some may not exist, and a space of values at particles has none. Behind them come as many
   * again: each on both sides of the faces of `interior`, which may be NULL. */
  PlexField *fields;
  PlexInterior *interior;
  uint64_t layout; /* Of a DM's space: tells the sections and the elements that it was made for. */
  IS origin;       /* Of a space whose entries were chosen among another's: those. */
} Space;

/** A field of the DM is one field of a space for each shape of the mesh. */
static inline int SpaceNumberField(int num_shapes, PetscInt field, int shape) {
  return (int)field * num_shapes + shape;
}

static inline PlexField *SpaceGetSides(const Space *space, int field) {
  return &space->fields[space->num_fields + field];
}
static inline PlexField *SpaceEndOfSides(const Space *space) { return SpaceGetSides(space, space->num_fields); }

static inline SumacSize SpaceCountIndependent(const Space *space) {
  return (SumacSize)space->length + (space->exchange ? space->exchange->num_ghosts : 0);
}

/** To the core, dependent entries are ghosts too. */
static inline SumacSize SpaceCountWithGhosts(const Space *space) {
  return SpaceCountIndependent(space) + (space->constraint ? space->constraint->rows.count : 0);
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

/** What a space is to have. */
typedef struct {
  DM dm;                  /* The mesh's, or for local vectors another on the same cells. */
  bool is_local;          /* Its ghosts are then only the values of other ranks' sides. */
  PlexInterior *interior; /* NULL unless sides are wanted. */
  bool *wanted;           /* As `fields` of a space, with their sides. Those that any rank marks are taken. */
} SpaceRequest;

/** Begins a request for the DM's global vectors, with nothing wanted. */
PetscErrorCode SpaceRequestCreate(const PlexMesh *mesh, DM dm, SpaceRequest *request);
PetscErrorCode SpaceRequestDestroy(SpaceRequest *request);

/** Gives a space that has an exchange. Only the ghosts of the wanted fields travel. Collective. */
PetscErrorCode SpaceGet(const PlexMesh *mesh, PluginDevice *device, SpaceRequest *request, Space **space);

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

PetscErrorCode SpaceSeal(Space *space);
PetscErrorCode SpaceDestroy(Space **handle);

/** Returns the space's one field of the DM, on the first shape that has it, or NULL if it has several. */
const PlexField *SpaceGetOnlyField(const Space *space);

/** Gives the number of components if the vectors hold nothing but whole nodes, and otherwise 1. Collective. */
PetscErrorCode SpaceFindBlockSize(const Space *space, PetscInt *size);

/* renumber.c: all but the third are collective. */

/** Moves a new space to other vectors. */
PetscErrorCode SpaceRenumber(Space *space, const PlexNumbering *numbering);

/** Begins a numbering for vectors of that `length`, with room for `extra` more entries. Independent entries start with
 *  their present numbers, and the others with none. */
PetscErrorCode SpaceBeginNumbering(const Space *space, PetscInt length, SumacSize extra, PlexNumbering *numbering);

/** Once the independent entries have their numbers, gives the dependent ones their rows. */
PetscErrorCode SpaceCarryRows(const Space *space, PlexNumbering *numbering);

/** Shrinks the vectors of a new space to the rank's own entries `chosen`, in that order, and drops fields that have
 *  none. */
PetscErrorCode SpaceKeepEntries(Space *space, IS chosen);

/* sides.c */

/** Gives the `wanted` fields of a new space with no constraint their sides, and adds the ghosts of those. Collective.
 */
PetscErrorCode SpaceAddSides(Space *space, PlexInterior *interior, const bool wanted[]);

#endif
