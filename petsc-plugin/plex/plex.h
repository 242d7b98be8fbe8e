/** @file From DMPlex and PetscFE to the core's bases, restrictions and geometry.
 *
 *  The core's cell numbers are the DMPlex's. No function changes the DM. Unless it says "Collective", a function does
 *  not communicate and may fail on one rank alone. A struct starts as zeros, and is destroyed even after a failure. */
#ifndef SUMAC_PLUGIN_PLEX_H
#define SUMAC_PLUGIN_PLEX_H

#include "plugin.h"

#include <petscdmplex.h>

/* mesh.c */

typedef struct {
  DM dm;
  int dim;
  SumacIndex num_cells;
  bool *owned;       /* Of each cell. The others are overlap, and another rank integrates them. */
  bool with_overlap; /* As in PETSc's own loops, a rank integrates all its cells. */
} PlexMesh;

/** Makes the DM create its sections, coordinates and the like now, so that asking for them is local. Collective. */
PetscErrorCode PlexPrepare(DM dm);

/** Refuses, by name, cells that Sumac cannot take. */
PetscErrorCode PlexCheckCells(DM dm);

/** Refuses, by name, a mesh that Sumac cannot take. Collective. */
PetscErrorCode PlexMeshCreate(DM dm, PlexMesh *mesh);
PetscErrorCode PlexMeshDestroy(PlexMesh *mesh);

/** Refuses a DM whose vectors are no plain nodal values on the cells of `mesh`. */
PetscErrorCode PlexMeshCheckLayout(const PlexMesh *mesh, DM dm);

/* closure.c */

enum { PLEX_MAX_CLOSURE = 27 };

typedef struct {
  int count;
  PetscInt points[PLEX_MAX_CLOSURE][2]; /* Each with its orientation. */
} PlexClosure;

/** Gives what DMPlexGetTransitiveClosure() does, for a cell that PlexCheckCells() takes. */
PetscErrorCode PlexGetClosure(DM dm, int dim, PetscInt depth, PetscInt cell, PlexClosure *closure);

/* domain.c */

/** The points that have one of `values` in a label, or with no label all cells. */
typedef struct {
  char *label;
  DMLabel object; /* Referenced. It stands for the name, since a region's label need not be the DM's. */
  PetscInt num_values, *values;
  bool faces;
} PlexSelection;

/** A rank's share of a selection, by rising point number. */
typedef struct {
  SumacIndex count, *cells;
  int *faces; /* In each cell, by the core's numbering. NULL for a domain of cells. */
} PlexDomain;

/** Collective. */
PetscErrorCode PlexDomainCreate(const PlexMesh *mesh, const PlexSelection *selection, PlexDomain *domain);
PetscErrorCode PlexDomainDestroy(PlexDomain *domain);

/** Gives the points with value number `i` of the selection, or NULL if this rank has none. The caller destroys them. */
PetscErrorCode PlexSelectionGetPoints(DM dm, const PlexSelection *selection, PetscInt i, IS *points);

/* element.c */

enum { PLEX_MAX_NODES = 17, PLEX_MAX_POINTS = 64 };

/** One direction of a tensor-product quadrature. */
typedef struct {
  int size;
  SumacReal points[PLEX_MAX_POINTS], weights[PLEX_MAX_POINTS];
} PlexRule;

/** A tensor-product Lagrange element. */
typedef struct {
  int dim, num_components, num_nodes;
  int line_size; /* The nodes of one direction. */
  SumacReal line[PLEX_MAX_NODES];
  int *slots; /* Of each of PETSc's basis functions: component * num_nodes + node. */
} PlexElement;

/** Gives the PetscFE of a field, and refuses any other discretization. */
PetscErrorCode PlexGetFE(DM dm, PetscInt field, PetscFE *fe);

PetscErrorCode PlexRuleFromField(DM dm, PetscInt field, PlexRule *rule);

/** Returns the rule with an element's nodes as points, each of weight 1. */
PlexRule PlexRuleOnNodes(const PlexElement *element);

/** Returns the number of points of a cell, or with one dimension less of a face. */
int PlexRuleCountPoints(const PlexRule *rule, int dim);

/** `name` tells the user whose element it is if it is refused. */
PetscErrorCode PlexElementCreate(PetscFE fe, int dim, const char name[], PlexElement *element);
PetscErrorCode PlexElementDestroy(PlexElement *element);

/** Gives an element on Gauss-Lobatto nodes that no PetscFE stands behind. It needs no destroying. */
PetscErrorCode PlexElementCreateLobatto(int dim, int num_components, int degree, PlexElement *element);

/** Returns the value of a node's scalar function at a point of the reference cell. */
double PlexElementEvaluate(const PlexElement *element, int node, const PetscReal point[]);
PetscErrorCode PlexElementCreateBasis(const PlexElement *element, const PlexRule *rule, PluginDevice *device,
                                      SumacBasis *basis);

/* field.c */

/** Where each cell finds a field in a local vector. */
typedef struct {
  PlexElement element;
  SumacIndex num_cells;
  SumacSize length;    /* Of a local vector. */
  SumacIndex *offsets; /* [cell][component][node]; SUMAC_NO_OFFSET in a cell that is left out or lacks the field. */
} PlexField;

/** Describes a field of `dm`, which is the mesh's or another on the same cells, in the owned cells. */
PetscErrorCode PlexFieldCreate(const PlexMesh *mesh, DM dm, PetscInt number, PlexField *field);

/** Fills in a field that has its element, from the DM's local section, in the cells that are `wanted` or in all. */
PetscErrorCode PlexFieldFindOffsets(DM dm, PetscInt number, SumacIndex num_cells, const bool wanted[],
                                    PlexField *field);

/** Gives a field that has its element room for the offsets of `num_cells` cells. */
PetscErrorCode PlexFieldAllocate(SumacSize num_cells, SumacSize length, PlexField *field);
PetscErrorCode PlexFieldDestroy(PlexField *field);

/** Returns the number of offsets of one cell. */
static inline SumacSize PlexFieldCellSize(const PlexField *field) {
  return (SumacSize)field->element.num_components * field->element.num_nodes;
}

static inline SumacSize PlexFieldCountOffsets(const PlexField *field) {
  return field->num_cells * PlexFieldCellSize(field);
}

static inline bool PlexFieldCoversCell(const PlexField *field, SumacIndex cell) {
  return field->offsets[cell * PlexFieldCellSize(field)] != SUMAC_NO_OFFSET;
}

PetscErrorCode PlexFieldCreateRestriction(const PlexField *field, PluginDevice *device, SumacRestriction *restriction);

/* numbering.c */

/** A rank's entries of a global vector, and after them the ghosts that its cells need. */
typedef struct {
  PetscLayout layout;
  PetscInt num_ghosts, *ghosts; /* Their global indices, rising. */
  SumacIndex *entries;          /* Of each value of a local vector. SUMAC_NO_OFFSET if essential or not needed. */
} PlexNumbering;

/** Numbers what `fields` of the DM take. Some may be empty. Collective. */
PetscErrorCode PlexNumberingCreate(DM dm, int num_fields, const PlexField fields[], PlexNumbering *numbering);
PetscErrorCode PlexNumberingDestroy(PlexNumbering *numbering);

/** Turns offsets into a local vector into those of a global one with its ghosts. */
void PlexNumberingTranslate(const PlexNumbering *numbering, PlexField *field);

/* geometry.c */

/** The cells' coordinates, as they were at one moment. */
typedef struct {
  PlexField field;
  PetscScalar *values; /* The continuous ones, and after them those that cells have of their own. */
} PlexCoordinates;

PetscErrorCode PlexCoordinatesCreate(const PlexMesh *mesh, PlexCoordinates *coordinates);
PetscErrorCode PlexCoordinatesDestroy(PlexCoordinates *coordinates);

/** Gives the positions of an element's nodes as [cell][coordinate][node]. The caller frees them. */
PetscErrorCode PlexCoordinatesLocate(const PlexCoordinates *coordinates, const PlexElement *element,
                                     PetscScalar **positions);

/** `rule` serves the terms in which no field has a basis. */
PetscErrorCode PlexGeometryCreate(const PlexCoordinates *coordinates, const PlexRule *rule, PluginDevice *device,
                                  SumacGeometry *geometry);

#endif
