/* Sorts cells by the cheapest way to get their Jacobian. */
#include "geometry/geometry.h"

#include "basis/basis.h"

#include <math.h>

/* A part of the map that is this small, against the cell's own size in that direction, is taken for rounding. */
#define NEGLIGIBLE 2e-13

SumacReal sumac_cell_nodes(SumacGeometry geometry, SumacIndex cell, int coordinate, SumacReal *nodes) {
  SumacRestriction r = geometry->restriction;
  const SumacReal origin = geometry->coordinates[sumac_restriction_entry(r, cell, coordinate, 0)];
  for (int n = 0; n < r->num_nodes; n++)
    nodes[n] = geometry->coordinates[sumac_restriction_entry(r, cell, coordinate, n)] - origin;
  return origin;
}

void sumac_cell_polynomial(SumacGeometry geometry, SumacIndex cell, SumacReal coefficients[3][27]) {
  const SumacTable *const tables[3] = {&geometry->to_powers, &geometry->to_powers, &geometry->to_powers};
  SumacReal nodes[SUMAC_MAX_CELL_NODES], result[3 * SUMAC_MAX_NODES * SUMAC_MAX_NODES], work[9 * SUMAC_MAX_NODES];
  for (int i = 0; i < geometry->dim; i++) {
    const SumacReal origin = sumac_cell_nodes(geometry, cell, i, nodes);
    sumac_tensor_apply(geometry->dim, tables, nodes, result, work);
    result[0] += origin;
    memcpy(coefficients[i], result, (size_t)sumac_power(geometry->to_powers.rows, geometry->dim) * sizeof *result);
  }
}

static SumacReal cofactor(int dim, SumacReal m[3][3], int row, int column) {
  const int r = (row + 1) % dim, s = (row + 2) % 3, c = (column + 1) % dim, d = (column + 2) % 3;
  if (dim == 3) return m[r][c] * m[s][d] - m[r][d] * m[s][c];
  return dim == 1 ? 1 : row == column ? m[r][c] : -m[r][c];
}

SumacReal sumac_determinant(int dim, SumacReal m[3][3]) {
  SumacReal det = 0;
  for (int i = 0; i < dim; i++) det += m[0][i] * cofactor(dim, m, 0, i);
  return det;
}

/* What classifying needs besides the geometry. */
typedef struct {
  SumacTable from_powers;
  SumacReal nodes[SUMAC_MAX_CELL_NODES], misfit[3][SUMAC_MAX_CELL_NODES], work[SUMAC_MAX_CELL_NODES];
  SumacReal inverse[3][3]; /* Of the Jacobian at the cell's centre, as [reference coordinate][coordinate]. */
} Classifier;

/* The length of a physical vector in the reference cell. */
static SumacReal reference_length(const Classifier *c, int dim, const SumacReal *vector, int stride) {
  SumacReal longest = 0;
  for (int d = 0; d < dim; d++) {
    SumacReal sum = 0;
    for (int i = 0; i < dim; i++) sum += c->inverse[d][i] * vector[(ptrdiff_t)i * stride];
    longest = SUMAC_MAX(longest, fabs(sum));
  }
  return longest;
}

static bool polynomial_fits(SumacGeometry g, SumacIndex cell, SumacReal coefficients[3][27], Classifier *c) {
  const SumacTable *const tables[3] = {&c->from_powers, &c->from_powers, &c->from_powers};
  for (int i = 0; i < g->dim; i++) {
    coefficients[i][0] = 0;
    sumac_cell_nodes(g, cell, i, c->nodes);
    sumac_tensor_apply(g->dim, tables, coefficients[i], c->misfit[i], c->work);
    for (int n = g->restriction->num_nodes - 1; n >= 0; n--) c->misfit[i][n] -= c->nodes[n] + c->misfit[i][0];
  }
  for (int n = 1; n < g->restriction->num_nodes; n++)
    if (reference_length(c, g->dim, &c->misfit[0][n], SUMAC_MAX_CELL_NODES) > NEGLIGIBLE) return false;
  return true;
}

/* J is the centre's Jacobian times 1 + E. The higher coefficients bound the norm of E, and below 1 det J keeps its
 * sign. */
static SumacCellClass classify(SumacGeometry g, SumacIndex cell, Classifier *c) {
  const int dim = g->dim, powers = g->to_powers.rows;
  const SumacCellClass general = {powers == 2 ? SUMAC_GEOMETRY_MULTILINEAR : SUMAC_GEOMETRY_STORED, false};
  SumacReal coefficients[3][27], centre[3][3], volume = 1;
  sumac_cell_polynomial(g, cell, coefficients);
  for (int d = 0; d < dim; d++) {
    SumacReal edge = 0;
    for (int i = 0; i < dim; i++) edge += fabs(centre[d][i] = coefficients[i][sumac_power(powers, d)]);
    volume *= edge;
  }
  const SumacReal det = sumac_determinant(dim, centre);
  if (!(det > 1e-8 * volume)) return general;
  for (int d = 0; d < dim; d++)
    for (int i = 0; i < dim; i++) c->inverse[d][i] = cofactor(dim, centre, d, i) / det;

  SumacGeometryKind kind = SUMAC_GEOMETRY_AFFINE;
  SumacReal bound = 0;
  for (int m = 0; m < sumac_power(powers, dim); m++) {
    const int x = m % powers, y = m / powers % powers, z = m / powers / powers;
    const SumacReal length = x + y + z < 2 ? 0 : reference_length(c, dim, &coefficients[0][m], 27);
    const SumacGeometryKind needed = x < 2 && y < 2 && z < 2 ? SUMAC_GEOMETRY_MULTILINEAR : SUMAC_GEOMETRY_QUADRATIC;
    if (length > NEGLIGIBLE) kind = SUMAC_MAX(kind, needed);
    bound += (x + y + z) * length;
  }
  if (g->nodes.count > 3 && !polynomial_fits(g, cell, coefficients, c)) return general;
  return (SumacCellClass){kind, bound < 0.999};
}

static void make_tables(SumacGeometry g, SumacTable *from_powers) {
  const int count = g->nodes.count, powers = SUMAC_MIN(count, 3);
  g->to_powers.rows = from_powers->columns = powers;
  g->to_powers.columns = from_powers->rows = count;
  for (int n = 0; n < count; n++) {
    const SumacReal left = sumac_lagrange_at(&g->nodes, n, -1, false),
                    right = sumac_lagrange_at(&g->nodes, n, 1, false);
    const SumacReal middle = sumac_lagrange_at(&g->nodes, n, 0, false);
    const SumacReal coefficients[3] = {middle, (right - left) / 2, (right + left) / 2 - middle};
    for (int k = 0; k < powers; k++) {
      g->to_powers.at[k * count + n] = coefficients[k];
      from_powers->at[n * powers + k] = pow(g->nodes.at[n], k);
    }
  }
}

static SumacStatus take_cells(SumacGeometry g, const SumacReal *coordinates) {
  SumacRestriction r = g->restriction;
  SUMAC_SCOPED Classifier *classifier = NULL;
  SUMAC_NEW(g->device, 1, classifier);
  SUMAC_NEW(g->device, r->num_elements, g->cells);
  SUMAC_NEW(g->device, r->length, g->coordinates);
  if (r->num_elements > 0) memcpy(g->coordinates, coordinates, (size_t)r->length * sizeof *coordinates);
  make_tables(g, &classifier->from_powers);
  for (SumacIndex cell = 0; cell < r->num_elements; cell++) {
    for (int i = 0; i < g->dim; i++) {
      for (int n = 0; n < r->num_nodes; n++) {
        const SumacSize entry = sumac_restriction_entry(r, cell, i, n);
        SUMAC_CHECK_ARGUMENT(entry >= 0 && isfinite(coordinates[entry]), g->device,
                             "cell %d has a coordinate that is %s", cell, entry < 0 ? "missing" : "not finite");
      }
    }
    g->cells[cell] = classify(g, cell, classifier);
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacGeometryCreate(SumacRestriction restriction, SumacBasis basis, const SumacReal *coordinates,
                                SumacGeometry *geometry) {
  SumacDevice device = restriction->device;
  *geometry = NULL;
  SUMAC_CHECK_ARGUMENT(basis && basis->nodes.count > 1, device, "coordinates need a basis of degree 1 or more");
  SUMAC_CHECK_ARGUMENT(coordinates || restriction->num_elements == 0, device, "the coordinates are NULL");
  SUMAC_CHECK(restriction->num_components == basis->dim, device,
              restriction->num_components > basis->dim ? SUMAC_ERROR_UNSUPPORTED : SUMAC_ERROR_ARGUMENT,
              "cells of dimension %d have %d coordinates. Embedded curves and surfaces are not supported", basis->dim,
              restriction->num_components);
  SUMAC_CHECK_ARGUMENT(restriction->num_nodes == sumac_power(basis->nodes.count, basis->dim), device,
                       "the coordinates' restriction has %d nodes in an element, but their basis has %d",
                       restriction->num_nodes, sumac_power(basis->nodes.count, basis->dim));
  SumacGeometry g;
  SUMAC_NEW(device, 1, g);
  g->references = 1;
  g->device = sumac_device_retain(device);
  g->restriction = sumac_restriction_retain(restriction);
  g->dim = basis->dim;
  g->nodes = basis->nodes;
  g->points = basis->points;
  g->weights = basis->weights;
  const SumacStatus status = take_cells(g, coordinates);
  if (status != SUMAC_SUCCESS) SumacGeometryDestroy(&g);
  *geometry = g;
  return status;
}

void SumacGeometryDestroy(SumacGeometry *geometry) {
  SumacGeometry g = *geometry;
  *geometry = NULL;
  if (!g || --g->references > 0) return;
  SumacRestrictionDestroy(&g->restriction);
  SumacDeviceDestroy(&g->device);
  free(g->coordinates);
  free(g->cells);
  free(g);
}
