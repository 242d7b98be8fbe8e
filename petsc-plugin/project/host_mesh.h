/** @file What the loops of this folder share. They run on the host over a rank's cells, overlap included, and nothing
 *  here communicates. A struct starts as zeros, and is destroyed even after a failure. */
#ifndef SUMAC_PLUGIN_PROJECT_HOST_MESH_H
#define SUMAC_PLUGIN_PROJECT_HOST_MESH_H

#include "project/project.h"
#include "space/space.h"

/** Spare numbers behind the arguments of an application's function, for one that reads or writes past them. */
enum { FUNCTION_SLACK = 16 };

/* placer.c */

/** How PETSc rounds when it finds a position. */
typedef struct {
  bool is_fused;       /* It was built to round a product and a sum once. */
  bool is_affine;      /* It steps from the image of `origin`, by the Jacobian there. */
  PetscReal origin[3]; /* In the reference cell. */
} Rounding;

/** Maps some points of the reference cell into one cell after another, by the same operations as PETSc. So a function
 *  that jumps at a point is on the same side of its jump. */
typedef struct {
  const PlexField *coordinates; /* Borrowed, with their values. */
  const PetscScalar *values;
  Rounding rounding;
  int count;          /* Of points. */
  int num_tabulated;  /* The points, or only the origin. */
  int num_rows;       /* Of one coordinate: its values at those, any derivatives as [point][direction], and padding. */
  int *slots;         /* [coordinate][term]: places among a cell's offsets, in the order of PETSc's sums. */
  PetscReal *weights; /* [coordinate][term][row] */
  PetscReal *steps;   /* [point][direction], from the origin. */
  PetscReal *terms;   /* [coordinate][term], of the cell at hand. */
  PetscReal *sums;    /* [coordinate][row] */
  PetscReal *positions; /* [point][coordinate] */
} Placer;

/** `coordinates` is not sealed. Determinants need a rounding that is not affine. */
PetscErrorCode PlacerCreate(const PlexField *coordinates, const PetscScalar values[], Rounding rounding, int count,
                            const PetscReal points[], bool with_determinants, Placer *placer);
PetscErrorCode PlacerDestroy(Placer *placer);

/** Fills in the positions. */
void PlacerVisit(const Placer *placer, PetscInt cell);

/** The same for only some points: the first takes a cell, and the second returns one position in it. */
void PlacerEnter(const Placer *placer, PetscInt cell);
const PetscReal *PlacerPlace(const Placer *placer, int point);

/** Returns det J in the cell that was visited last, which has the dimension of its space. */
PetscReal PlacerGetDeterminant(const Placer *placer, int point);

/* host_mesh.c */

/** A field on the cells of one shape, with the points at which its function is called. */
typedef struct {
  PlexField field; /* Not sealed. */
  Placer placer;
  int num_components;
  int *sources; /* Of each of a cell's offsets: its place among the function's results, [point][component]. */
  int *targets; /* The inverse, with -1 for a result that is not used. */
} HostField;

/** The mesh and the space that a DM keeps, unpacked for the length of one call. */
typedef struct {
  DM dm;
  Mesh *mesh;
  Space *space;
  PlexMesh cells; /* The mesh's, with the overlap. */
  PetscSection section;
  PetscInt num_fields;
  bool has_own_section; /* That of DMSumacSetUpSection(), which need not suit PETSc's own routines. */
  Rounding rounding;
  PlexField coordinates[PLEX_MAX_SHAPES];
  HostField *fields; /* By SpaceNumberField(), and filled in as they are asked for. */
} HostMesh;

/** Refuses a DM on which PETSc's loops do more than visit each cell with the DM's elements. */
PetscErrorCode HostMeshCheckDM(DM dm);

/** Gives the device in whose memory the DM's vectors are, or the CPU if the options ask for that. */
PetscErrorCode HostMeshGetDevice(DM dm, const PluginOptions *options, PluginDevice **device);

/** The DM has its local coordinates, and has passed HostMeshCheckDM(). */
PetscErrorCode HostMeshCreate(DM dm, const PluginOptions *options, HostMesh *host);
PetscErrorCode HostMeshDestroy(HostMesh *host);

/** Lends the coordinates of the cells of one shape, not sealed. */
PetscErrorCode HostMeshGetCoordinates(HostMesh *host, int shape, const PlexField **coordinates);

/** Copies a field of the space. */
PetscErrorCode HostMeshCopyField(HostMesh *host, PetscInt number, int shape, PlexField *field);

/** Prepares a field on all shapes. It refuses an element whose degrees of freedom are not values at points. */
PetscErrorCode HostMeshAddField(HostMesh *host, PetscInt number);

/** Returns a prepared field as a cell has it, or NULL if the cell lacks it. */
const HostField *HostMeshGetField(const HostMesh *host, PetscInt number, PetscInt cell);

/** Fails unless a vector is as long as the DM's local ones, which are `length` long. */
PetscErrorCode HostMeshCheckVector(PetscInt length, Vec local);

/** Says that PETSc does `what` instead, and why. On prisms and mixed meshes it cannot, and this fails. */
PetscErrorCode HostMeshFallBack(DM dm, const char what[], const PluginFailure *failure);

/* coordinate_field.c */

/** Makes the DM's coordinates ready as PETSc's projection does, which communicates only the first time. */
PetscErrorCode CoordinateFieldPrepare(DM dm);

/** PETSc projects by the DM's coordinate field. This refuses one that is not that of the coordinates, and sets the
 *  rounding. */
PetscErrorCode CoordinateFieldMatch(HostMesh *host);

/* entries.c */

/** Refuses a target for which PETSc would not loop over cells, or would not read the components as a set. */
PetscErrorCode EntriesCheckTarget(const HostMesh *host, const Target *target, PetscInt field);

/** Sets the flags of a field's entries on one point to whether the target takes them. */
PetscErrorCode EntriesMarkPoint(const HostMesh *host, const Target *target, PetscInt field, PetscInt point,
                                bool is_wanted[]);

/** The same on several points, and for all fields on the whole mesh. */
PetscErrorCode EntriesMarkPoints(const HostMesh *host, const Target *target, PetscInt field, IS points,
                                 bool is_wanted[]);
PetscErrorCode EntriesMarkAll(const HostMesh *host, const Target *target, bool is_wanted[]);

#endif
