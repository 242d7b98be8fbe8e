/** @file From DMPlex and PetscFE to the core's bases, restrictions and geometry.
 *
 *  The core's cell numbers are the DMPlex's. No function changes the DM. Unless it says "Collective", a function does
 *  not communicate and may fail on one rank alone. A struct starts as zeros, and is destroyed even after a failure. */
#ifndef SUMAC_PLUGIN_PLEX_H
#define SUMAC_PLUGIN_PLEX_H

#include "sys/device.h"

#include <petscdmplex.h>

/* shape.c */

/** A type of cell that Sumac takes. Boxes number their faces as the core does, and the others as their cones do. */
typedef struct {
  DMPolytopeType type;
  int dim, num_vertices, num_edges, num_faces;
  bool is_box;
  int cone[6]; /* The number of each face of the cone. */

  PetscReal vertices[8][3]; /* Of the reference cell, in the order of a closure. */
  int faces[5][3];          /* Unless it is a box: of each face its first vertex, the next and the last. */
} PlexShape;

/** A face of the reference cell, as the image of its own reference cell. */
typedef struct {
  PetscReal centre[3], axes[2][3], normal[3];
  PetscReal scale; /* Of measures. */
} PlexFace;

/** Returns NULL for a type that Sumac does not take. */
const PlexShape *PlexGetShape(DMPolytopeType type);
const PlexShape *PlexGetBox(int dim);
DMPolytopeType PlexShapeGetFaceType(const PlexShape *shape, int face);
PlexFace PlexShapeGetFace(const PlexShape *shape, int face);

/** Returns those of the Lagrange element. */
int PlexShapeCountNodes(const PlexShape *shape, int degree);

/** Of the leading `dim` rows and columns. The others must be zeros, and are changed. */
PetscReal PlexDeterminant(int dim, PetscReal matrix[3][3]);

/* mesh.c */

enum { PLEX_MAX_SHAPES = 3 };

typedef struct {
  DM dm;
  int dim, space_dim;
  int num_shapes;
  const PlexShape *shapes[PLEX_MAX_SHAPES]; /* Those that any rank has, and at least one. */
  SumacIndex num_cells;
  unsigned char *cell_shapes; /* Of each cell, as a place in `shapes`. */
  bool *owned;                /* Of each cell. The others are overlap, and another rank integrates them. */
  bool has_overlap;           /* On some rank. */
  bool with_overlap;          /* The caller's choice: as in PETSc's own loops, a rank takes all its cells. */
} PlexMesh;

static inline bool PlexMeshTakesCell(const PlexMesh *mesh, PetscInt cell) {
  return mesh->with_overlap || mesh->owned[cell];
}

/** Replaces a DMForest by the DMPlex on which PETSc integrates for it, and leaves any other DM, or NULL. The forest
 *  owns the result. Collective the first time. */
PetscErrorCode PlexFromForest(DM *dm);

/** Combines the values of each point of the mesh on all ranks that have it. `work` has room for as many. Collective. */
PetscErrorCode PlexCombineAcrossRanks(DM dm, MPI_Datatype type, MPI_Op op, void *values, void *work);

/** Makes the DM create its sections, coordinates and the like now, so that asking for them is local. Collective. */
PetscErrorCode PlexPrepare(DM dm);

/** Refuses, by name, a mesh that Sumac cannot take. Collective. */
PetscErrorCode PlexMeshCreate(DM dm, PlexMesh *mesh);

/** The same for what this rank sees by itself. It has the shapes of its own cells and of PlexGetSectionTypes(). */
PetscErrorCode PlexMeshCreateAlone(DM dm, PlexMesh *mesh);
PetscErrorCode PlexMeshDestroy(PlexMesh *mesh);

/** Refuses a DM that is not on the cells of `mesh`. */
PetscErrorCode PlexMeshCheckLayout(const PlexMesh *mesh, DM dm);

/* closure.c */

enum { PLEX_MAX_CLOSURE = 27 };

typedef struct {
  int count;
  PetscInt points[PLEX_MAX_CLOSURE][2]; /* Each with its orientation. */
} PlexClosure;

/** Gives what DMPlexGetTransitiveClosure() does, for a cell of that shape. */
PetscErrorCode PlexGetClosure(DM dm, const PlexShape *shape, PetscInt depth, PetscInt cell, PlexClosure *closure);

/* domain.c */

/** The points that have one of `values` in a label, or with no label all cells. */
typedef struct {
  char *label;
  DMLabel object; /* Referenced. It stands for the name, since a region's label need not be the DM's. */
  PetscInt num_values, *values;
  bool faces, are_interior; /* The second is for faces between two cells. */
} PlexSelection;

/** A rank's share of those points of a selection that are of one kind, by rising point number. */
typedef struct {
  int shape; /* Of the cells, as a place in the mesh's. */
  SumacIndex count, *cells;
  int *faces;       /* In each cell, by the shape's numbering, and all of one type. NULL for a domain of cells. */
  bool is_interior; /* Its cells are the first sides of a PlexInterior's faces. */
} PlexDomain;

/** One for each kind that any rank has, and at least one. Prisms have two kinds of face. */
typedef struct {
  int count;
  PlexDomain at[2 * PLEX_MAX_SHAPES];
} PlexDomains;

/** Collective. */
PetscErrorCode PlexDomainsCreate(const PlexMesh *mesh, const PlexSelection *selection, PlexDomains *domains);
PetscErrorCode PlexDomainsDestroy(PlexDomains *domains);
PetscErrorCode PlexDomainDestroy(PlexDomain *domain);

/** Gives the points with value number `i` of the selection, or NULL if this rank has none. The caller destroys them. */
PetscErrorCode PlexSelectionGetPoints(DM dm, const PlexSelection *selection, PetscInt i, IS *points);

/* element.c */

enum { PLEX_MAX_NODES = 17, PLEX_MAX_POINTS = 64 };

/** `num_components` copies of one element, whose own functions have `width` components. One of the two is 1. */
typedef struct {
  const PlexShape *shape;
  int degree, num_components, width, num_nodes;
  SumacMapping mapping;
  bool is_discontinuous;
  int line_size; /* The nodes of one direction of a tensor-product Lagrange element, and otherwise 0. */
  SumacReal line[PLEX_MAX_NODES];

  PetscFE fe;             /* Referenced, and the owner of the arrays. A tensor product may have none. */
  const int *slots;       /* Of each of its basis functions: component * num_nodes + node. */
  const PetscReal *nodes; /* [node][coordinate], where the element is nodal and no tensor product. */
} PlexElement;

/** Gives the PetscFE of a field, and refuses any other discretization. */
PetscErrorCode PlexGetFE(DM dm, PetscInt field, PetscFE *fe);
PetscErrorCode PlexGetCellTypeOfFE(PetscFE fe, DMPolytopeType *type);

/** `name` tells the user whose element it is if it is refused. */
PetscErrorCode PlexElementCreate(PetscFE fe, const char name[], PlexElement *element);

/** Gives the Lagrange element with PETSc's default nodes, for a field that no section stands behind. */
PetscErrorCode PlexElementCreateLagrange(const PlexShape *shape, int num_components, int degree, PlexElement *element);
PetscErrorCode PlexElementCopy(const PlexElement *from, PlexElement *to);
PetscErrorCode PlexElementDestroy(PlexElement *element);

/** Returns how many values `evaluation` of it has at a point, in a space of `dim` dimensions. */
static inline int PlexElementCountValues(const PlexElement *element, SumacEvaluation evaluation, int dim) {
  const int n = element->num_components * element->width;

  return evaluation == SUMAC_VALUE              ? n
         : evaluation == SUMAC_GRADIENT         ? n * dim
         : evaluation == SUMAC_CURL && dim == 3 ? 3
                                                : 1;
}

/** Whether its values are those at points. */
static inline bool PlexElementIsNodal(const PlexElement *element) { return element->line_size > 0 || element->nodes; }

/* mixed.c */

/** Gives the Lagrange element that continues `fe` on another type of cell or face. It belongs to `fe`. */
PetscErrorCode PlexContinueFE(PetscFE fe, const char name[], DMPolytopeType type, PetscFE *continued);

/** Gives the PetscFE of a field of `dm` on the mesh's shape number `shape`. */
PetscErrorCode PlexMeshGetFE(const PlexMesh *mesh, DM dm, PetscInt field, int shape, PetscFE *fe);

/* rule.c */

/** A quadrature: the tensor product of `size` points, or with none any other, which is borrowed. */
typedef struct {
  const PlexShape *shape;
  int size;
  SumacReal points[PLEX_MAX_POINTS], weights[PLEX_MAX_POINTS];
  PetscQuadrature cell, face; /* The second may be NULL. */
  int num_points, num_face_points;
} PlexRule;

PetscErrorCode PlexRuleFromQuadrature(const PlexShape *shape, PetscQuadrature cell, PetscQuadrature face,
                                      PlexRule *rule);
PetscErrorCode PlexRuleFromField(const PlexMesh *mesh, DM dm, PetscInt field, int shape, PlexRule *rule);

/** Returns the rule with a tensor-product element's nodes as points, each of weight 1. */
PlexRule PlexRuleOnNodes(const PlexElement *element);

/** Returns the number of points of the cell, or of each of its faces. */
int PlexRuleCountPoints(const PlexRule *rule, bool on_face);

/** Adds the points and the weights to a hash. */
PetscErrorCode PlexMixRule(uint64_t *hash, const PlexRule *rule);

/** Tells whether two rules have the same points and weights in the cell. */
PetscErrorCode PlexRulesAgree(const PlexRule *a, const PlexRule *b, bool *agree);

/** A rule's points in the reference cell. Those of a tensor product come in the core's order. */
typedef struct {
  int count;
  PetscReal *places, *weights;
} PlexPoints;

/** `face` is -1 for the cell. */
PetscErrorCode PlexPointsCreate(const PlexRule *rule, int face, PlexPoints *points);
PetscErrorCode PlexPointsDestroy(PlexPoints *points);

/* basis.c */

/** Returns a tensor product's function at a point, or with `by` >= 0 its derivative by that coordinate. */
double PlexElementEvaluate(const PlexElement *element, int node, const PetscReal point[], int by);

/** Gives a nodal element's nodes as [node][coordinate]. The caller frees them. */
PetscErrorCode PlexElementGetNodes(const PlexElement *element, PetscReal **nodes);

/** Gives the arrays of a SumacTable. `gradients` may be NULL. The caller frees them. */
PetscErrorCode PlexElementTabulate(const PlexElement *element, int count, const PetscReal points[], PetscReal **values,
                                   PetscReal **gradients);

/** The first needs an element and a rule that are tensor products. The last serves at any point, and ignores the rule.
 */
typedef enum { PLEX_TENSOR, PLEX_TABULATED, PLEX_TABULATED_WITH_FACES, PLEX_ANYWHERE } PlexBasisKind;

/** Destroy the result even on failure. */
PetscErrorCode PlexElementCreateBasis(const PlexElement *element, const PlexRule *rule, PlexBasisKind kind,
                                      PluginDevice *device, SumacBasis *basis);

/** Creates the tabulated basis that is dual to the element's, in the inner product of the rule on the reference cell.
 * It has only values. Destroy it even on failure. */
PetscErrorCode PlexElementCreateDualBasis(const PlexElement *element, const PlexRule *rule, PluginDevice *device,
                                          SumacBasis *basis);

/** Gives those functions along a line, as `values[point][node]`, for a tensor product with as many points as nodes. */
PetscErrorCode PlexElementTabulateDualLine(const PlexElement *element, const PlexRule *rule, SumacReal values[]);

/* boundary.c */

/** An application's function of time and position. */
typedef PetscErrorCode PlexFunctionFn(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt num_components,
                                      PetscScalar u[], void *context);

typedef struct {
  PetscWeakForm form;
  DMBoundaryConditionType type;
  const char *name;
  DMLabel label;
  PetscInt num_values, field, num_components;
  const PetscInt *values, *components;
  PlexFunctionFn *function, *rate; /* The second is the derivative in time. */
  void *context;
} PlexBoundary;

PetscErrorCode PlexCountBoundaries(DM dm, PetscInt *count);
PetscErrorCode PlexGetBoundary(DM dm, PetscInt number, PlexBoundary *boundary);
PetscErrorCode PlexBoundaryHasPoint(const PlexBoundary *boundary, PetscInt point, bool *has);

/** Returns a bit for each component that the boundary is for. */
uint64_t PlexBoundaryGetComponents(const PlexBoundary *boundary);

/* section.c */

/** Gives the DM the local section of DMSumacSetUpSection(). Collective. */
PetscErrorCode PlexSetUpSection(DM dm);

/** If the DM has such a section, gives a bit for each type of cell that any rank has. Otherwise gives 0. */
PetscErrorCode PlexGetSectionTypes(DM dm, unsigned *types);

/* field.c */

/** Where each cell of one shape finds a field in a local vector. */
typedef struct {
  PlexElement element;
  SumacIndex num_cells;
  SumacSize length;    /* Of a local vector. */
  SumacIndex *offsets; /* [cell][component][node]; SUMAC_NO_OFFSET in a cell that is left out or lacks the field. */
  bool *negated;       /* Of each offset, where the element has a Piola map. */
  bool *is_absent;     /* Of each cell: it is left out or lacks the field. NULL if there is none such. */
  SumacRestriction restriction; /* Once the field is sealed, this holds the offsets and their signs in its place. */
  PluginDevice *device;         /* The restriction's. */
} PlexField;

/** Describes a field of `dm`, which is the mesh's or another on the same cells, in the cells that the mesh takes. */
PetscErrorCode PlexFieldCreate(const PlexMesh *mesh, DM dm, PetscInt number, int shape, PlexField *field);

/** Fills in a field that has its element, from the DM's local section, in the cells that the mesh takes or in all. */
PetscErrorCode PlexFieldFindOffsets(const PlexMesh *mesh, DM dm, PetscInt number, bool in_all_cells, PlexField *field);

/** Gives a field that has its element room for the offsets of `num_cells` cells. */
PetscErrorCode PlexFieldAllocate(SumacSize num_cells, SumacSize length, PlexField *field);

/** Gives the field its restriction, unless it has one or does not exist, and frees the offsets. */
PetscErrorCode PlexFieldSeal(PlexField *field, PluginDevice *device);

/** The copy is not sealed, so its offsets can be read and changed. A field that does not exist stays so. */
PetscErrorCode PlexFieldCopy(const PlexField *from, PlexField *to);
PetscErrorCode PlexFieldDestroy(PlexField *field);

static inline bool PlexFieldExists(const PlexField *field) { return field->element.num_nodes > 0; }

/** Returns the number of offsets of one cell. */
static inline SumacSize PlexFieldCellSize(const PlexField *field) {
  return (SumacSize)field->element.num_components * field->element.num_nodes;
}

static inline SumacSize PlexFieldCountOffsets(const PlexField *field) {
  return field->num_cells * PlexFieldCellSize(field);
}

static inline bool PlexFieldCoversCell(const PlexField *field, SumacIndex cell) {
  return !field->is_absent || !field->is_absent[cell];
}

/* interior.c */

/** One of a face's two cells. */
typedef struct {
  SumacIndex cell; /* Negative for that of another rank. */
  int turn;        /* How it is turned so that the face becomes its face 0. */
} PlexSide;

/** The faces between two cells that a rank integrates. */
typedef struct {
  PetscInt references;
  const PlexShape *shape;
  SumacIndex count, num_remote, num_lent;
  PetscInt *points;
  PlexSide *sides; /* [face][side]. Only the second can be another rank's. */
  PlexSide *lent;  /* Those that other ranks may need. */
  PetscSF sf;      /* From the remote sides to the lent ones. */
} PlexInterior;

static inline SumacSize PlexSideGetRemote(PlexSide side) { return -1 - side.cell; }
bool PlexSideIsMirrored(const PlexShape *shape, PlexSide side);

/** Collective. */
PetscErrorCode PlexInteriorCreate(const PlexMesh *mesh, PlexInterior **interior);
PetscErrorCode PlexInteriorDestroy(PlexInterior **handle);

/** Gives a field that is not sealed on the turned cells: `sides` has a cell for each face, with the components
 * [component][side]. The values of remote sides count on from `first_remote`. `lent` gets the offsets of the lent ones,
 * and the caller frees it. */
PetscErrorCode PlexInteriorTakeSides(const PlexInterior *interior, const PlexField *field, const char name[],
                                     SumacSize first_remote, PlexField *sides, SumacIndex **lent);

/** Sends `size` numbers for each lent side. Collective. */
PetscErrorCode PlexInteriorFetch(const PlexInterior *interior, SumacSize size, const PetscReal lent[],
                                 PetscReal remote[]);

/* numbering.c */

typedef struct {
  PetscInt column;
  PetscReal weight;
} PlexRowTerm;

/** Values that are sums of others, such as those of hanging nodes. */
typedef struct {
  bool are_pointwise; /* Each has all the components of its own node as columns, as under a basis transform. */
  PetscInt count, *starts, room_for_rows, room_for_terms;
  PlexRowTerm *terms;
} PlexRows;

static inline PlexRowTerm *PlexRowBegin(const PlexRows *rows, PetscInt row) { return rows->terms + rows->starts[row]; }

/** A term goes to the last row, unless its column is negative. */
PetscErrorCode PlexRowsAddRow(PlexRows *rows);
PetscErrorCode PlexRowsAddTerm(PlexRows *rows, PetscInt column, PetscReal weight);
PetscErrorCode PlexRowsDestroy(PlexRows *rows);

/** Where each of a rank's values comes from in a global vector. */
typedef struct {
  PetscLayout layout;
  PetscInt count, *numbers; /* Each is a global index, or -1 for none, or that of a row. */
  PlexRows rows;            /* Their columns are global indices. */
} PlexNumbering;

/** It is its own inverse, and gives a negative row for any other number. */
static inline PetscInt PlexNumberOfRow(PetscInt row) { return -2 - row; }

/** Tells whether the DM has anchors or a basis transform. */
PetscErrorCode PlexIsConstrained(DM dm, bool *is);

/** Numbers the values of the DM's local vectors. Collective. */
PetscErrorCode PlexNumberingCreate(DM dm, PlexNumbering *numbering);
PetscErrorCode PlexNumberingDestroy(PlexNumbering *numbering);

/* geometry.c */

/** The cells' coordinates, as they were at one moment. */
typedef struct {
  PlexField fields[PLEX_MAX_SHAPES]; /* By the mesh's shapes. */
  PetscScalar *values;               /* The continuous ones, and after them those that cells have of their own. */
  bool *mirrored; /* Of each cell: its det J should be negative. See PlexCoordinatesCreateOriented(). */
} PlexCoordinates;

/** Gives positions alone. A geometry needs PlexCoordinatesCreateOriented(). */
PetscErrorCode PlexCoordinatesCreate(const PlexMesh *mesh, PlexCoordinates *coordinates);
PetscErrorCode PlexCoordinatesDestroy(PlexCoordinates *coordinates);

/** Adds to a hash which coordinates the DM has, and their state. */
PetscErrorCode PlexMixCoordinates(uint64_t *hash, DM dm);

const PlexField *PlexCoordinatesGetField(const PlexCoordinates *coordinates, const PlexShape *shape);

/** Gives the positions of a nodal element's nodes as [cell][coordinate][node]. The caller frees them. */
PetscErrorCode PlexCoordinatesLocate(const PlexCoordinates *coordinates, const PlexElement *element,
                                     PetscScalar **positions);

/** Gives the first cell of a domain whose Jacobian is not constant, or -1. */
PetscErrorCode PlexCoordinatesFindCurvedCell(const PlexCoordinates *coordinates, const PlexDomain *domain,
                                             SumacIndex *cell);

/** Describes the cells of the rule's shape, and seals their field. With `signed_measure`, a mirrored cell has a
 * negative volume. */
PetscErrorCode PlexGeometryCreate(PlexCoordinates *coordinates, const PlexRule *rule, PlexBasisKind kind,
                                  bool signed_measure, PluginDevice *device, SumacGeometry *geometry);

/* orientation.c */

/** Gives the coordinates, unless it is handed those of PlexCoordinatesCreate(), and finds which cells are mirrored. One
 *  that lies folded over its neighbours is given the orientation that it should have, so the core names it in any term
 *  that has it. Collective. */
PetscErrorCode PlexCoordinatesCreateOriented(const PlexMesh *mesh, PlexCoordinates *coordinates);

#endif
