#ifndef SUMAC_GEOMETRY_GEOMETRY_H
#define SUMAC_GEOMETRY_GEOMETRY_H

#include "codegen/description.h"
#include "geometry/jacobian.h"
#include "restriction/restriction.h"

#include <sumac/geometry.h>

/* What is known of a cell. Terms fill in the last two, and with a tabulated basis the kind too. */
typedef struct {
  unsigned char kind : 2; /* The cheapest SumacGeometryKind that is exact for the cell, to rounding. */
  bool is_sound : 1;      /* A bound shows det J to have the right sign all over it. */
  bool has_passed : 1;    /* det J has the right sign at the points of the geometry's own basis. */
  bool is_by_ghosts : 1;  /* In some operator it takes ghosts, so all operators run it with the cells that do. */
} SumacCellClass;

_Static_assert(SUMAC_NUM_GEOMETRY_KINDS <= 4, "a cell's class has two bits for its kind");

struct SumacGeometryData {
  int references;
  SumacDevice device;
  int cell_dim, dim;
  SumacRestriction restriction;
  SumacReal *coordinates;

  bool *mirrored;      /* Of each cell: its det J should be negative. NULL where nothing was said of it. */
  bool undoes_mirrors; /* Some cell is mirrored, and kernels treat it as if it were not. */

  SumacTabulation *tabulation; /* Of a tabulated basis. */
  bool is_linear;              /* Every function of that basis is. */
  SumacReal *curvatures;       /* If all are quadratic, their second derivatives as [d][e <= d][node]. Or else NULL. */

  SumacSamples nodes, points, weights;
  SumacCellClass *cells;
  SumacIndex *ranks; /* The place of each cell in an order of compact patches. NULL until that is asked for. */

  /* From values at the nodes to the coefficients of 1, ξ and, with more than two nodes, ξ². */
  SumacLineTable to_powers;

  SumacShared *buffers; /* The factors and the lists of items that operators have now. */
};

static inline SumacGeometry sumac_geometry_retain(SumacGeometry geometry) {
  geometry->references++;
  return geometry;
}

enum { SUMAC_MAX_CELL_NODES = SUMAC_MAX_NODES * SUMAC_MAX_NODES * SUMAC_MAX_NODES };

/* One coordinate of a cell's nodes, less that of the first, which is returned. That keeps the digits of a small cell
 * far from the origin. */
SumacReal sumac_cell_nodes(SumacGeometry geometry, SumacIndex cell, int coordinate, SumacReal *nodes);

/* The cell's map as `coefficients[coordinate][powers of the reference coordinates, the first fastest]`. */
void sumac_cell_polynomial(SumacGeometry geometry, SumacIndex cell, SumacReal coefficients[3][27]);

/* Fills in `ranks`. */
SumacStatus sumac_geometry_rank_cells(SumacGeometry geometry);

/* Whether two cells have the very same nodes, as all have in a mesh of reference cells. */
static inline bool sumac_cells_coincide(SumacGeometry geometry, SumacIndex a, SumacIndex b) {
  SumacRestriction r = geometry->restriction;
  return !r->is_strided && (!geometry->mirrored || geometry->mirrored[a] == geometry->mirrored[b]) &&
         memcmp(r->offsets + a * r->element_stride, r->offsets + b * r->element_stride,
                (size_t)r->element_stride * sizeof *r->offsets) == 0;
}

static inline bool sumac_geometry_has_cell(SumacGeometry geometry, SumacIndex cell) {
  return sumac_restriction_entry(geometry->restriction, cell, 0, 0) != SUMAC_NO_OFFSET;
}

/* The sign that the cell's det J should have. */
static inline int sumac_cell_orientation(SumacGeometry geometry, SumacIndex cell) {
  return geometry->mirrored && geometry->mirrored[cell] ? -1 : 1;
}

static inline int sumac_geometry_count_faces(SumacGeometry geometry) {
  return geometry->tabulation ? geometry->tabulation->num_faces : 2 * geometry->cell_dim;
}

#endif
