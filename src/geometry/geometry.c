/* Sorts cells by the cheapest way to get their Jacobian. */
#include "geometry/geometry.h"

#include "basis/basis.h"
#include "restriction/packed.h"

#include <math.h>

SumacReal sumac_cell_nodes(SumacGeometry geometry, SumacIndex cell, int coordinate, SumacReal *nodes) {
  SumacRestriction r = geometry->restriction;
  const SumacReal origin = geometry->coordinates[sumac_restriction_entry(r, cell, coordinate, 0)];
  for (int n = 0; n < r->num_nodes; n++)
    nodes[n] = geometry->coordinates[sumac_restriction_entry(r, cell, coordinate, n)] - origin;
  return origin;
}

void sumac_cell_polynomial(SumacGeometry geometry, SumacIndex cell, SumacReal coefficients[3][27]) {
  const SumacLineTable *const tables[3] = {&geometry->to_powers, &geometry->to_powers, &geometry->to_powers};
  SumacReal nodes[SUMAC_MAX_CELL_NODES], result[3 * SUMAC_MAX_NODES * SUMAC_MAX_NODES], work[9 * SUMAC_MAX_NODES];
  for (int i = 0; i < geometry->dim; i++) {
    const SumacReal origin = sumac_cell_nodes(geometry, cell, i, nodes);
    sumac_tensor_apply(geometry->cell_dim, tables, nodes, result, work);
    result[0] += origin;
    memcpy(coefficients[i], result, (size_t)sumac_power(geometry->to_powers.rows, geometry->cell_dim) * sizeof *result);
  }
}

/* What classifying needs besides the geometry. */
typedef struct {
  SumacLineTable from_powers;
  SumacReal nodes[SUMAC_MAX_CELL_NODES], misfit[3][SUMAC_MAX_CELL_NODES], work[SUMAC_MAX_CELL_NODES];
  SumacJacobian inverse; /* At the cell's centre. */
} Classifier;

static bool polynomial_fits(SumacGeometry g, SumacIndex cell, SumacReal coefficients[3][27], Classifier *c) {
  const SumacLineTable *const tables[3] = {&c->from_powers, &c->from_powers, &c->from_powers};
  for (int i = 0; i < g->dim; i++) {
    coefficients[i][0] = 0;
    sumac_cell_nodes(g, cell, i, c->nodes);
    sumac_tensor_apply(g->cell_dim, tables, coefficients[i], c->misfit[i], c->work);
    for (int n = g->restriction->num_nodes - 1; n >= 0; n--) c->misfit[i][n] -= c->nodes[n] + c->misfit[i][0];
  }
  for (int n = 1; n < g->restriction->num_nodes; n++)
    if (sumac_reference_length(&c->inverse, &c->misfit[0][n], SUMAC_MAX_CELL_NODES) > SUMAC_NEGLIGIBLE) return false;
  return true;
}

/* J is the centre's Jacobian times 1 + E. The higher coefficients bound the norm of E, and below 1 det J keeps its
 * sign. */
static SumacCellClass classify(SumacGeometry g, SumacIndex cell, Classifier *c) {
  const int dim = g->cell_dim, powers = g->to_powers.rows;
  const SumacCellClass general = {.kind = powers == 2 ? SUMAC_GEOMETRY_MULTILINEAR : SUMAC_GEOMETRY_STORED};
  SumacJacobian centre = {dim, g->dim, {{0}}};
  SumacReal coefficients[3][27];
  sumac_cell_polynomial(g, cell, coefficients);
  for (int d = 0; d < dim; d++)
    for (int i = 0; i < g->dim; i++) centre.at[d][i] = coefficients[i][sumac_power(powers, d)];
  if (!sumac_invert(centre, sumac_cell_orientation(g, cell), &c->inverse)) return general;

  SumacGeometryKind kind = SUMAC_GEOMETRY_AFFINE;
  SumacReal bound = 0;
  for (int m = 0; m < sumac_power(powers, dim); m++) {
    const int x = m % powers, y = m / powers % powers, z = m / powers / powers;
    const SumacReal length = x + y + z < 2 ? 0 : sumac_reference_length(&c->inverse, &coefficients[0][m], 27);
    const SumacGeometryKind needed = x < 2 && y < 2 && z < 2 ? SUMAC_GEOMETRY_MULTILINEAR : SUMAC_GEOMETRY_QUADRATIC;
    if (length > SUMAC_NEGLIGIBLE) kind = SUMAC_MAX(kind, needed);
    bound += (x + y + z) * length;
  }
  if (g->nodes.count > 3 && !polynomial_fits(g, cell, coefficients, c)) return general;
  return (SumacCellClass){.kind = kind, .is_sound = bound < 0.999};
}

static void make_power_tables(SumacGeometry g, SumacLineTable *from_powers) {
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

static SumacStatus classify_cells(SumacGeometry g) {
  SUMAC_SCOPED Classifier *classifier = NULL;
  SUMAC_NEW(g->device, 1, classifier);
  make_power_tables(g, &classifier->from_powers);
  for (SumacIndex cell = 0; cell < g->restriction->num_elements; cell++)
    if (sumac_geometry_has_cell(g, cell))
      g->cells[cell] =
          cell > 0 && sumac_cells_coincide(g, cell, cell - 1) ? g->cells[cell - 1] : classify(g, cell, classifier);
  return SUMAC_SUCCESS;
}

/* The functions sum to 1, so there can be only as many linear ones as a simplex has vertices. */
static bool is_linear(const SumacTabulation *t) {
  bool linear = t->num_nodes == t->dim + 1;
  for (int face = SUMAC_NONE; linear && face < t->num_faces; face++)
    for (int q = 0; q < sumac_sheet(t, face)->num_points; q++)
      linear &= sumac_numbers_equal(t->dim * t->num_nodes, sumac_sheet_row(t, face, q, 0, 1),
                                    sumac_sheet_row(t, face, 0, 0, 1));
  return linear;
}

/* Fits a function's derivative by coordinate d, over the cell's points, by least squares. `inverse` is that of the
 * normal equations. Returns whether the fit is exact. */
static bool fit_slopes(const SumacTabulation *t, const SumacJacobian *inverse, int node, int d, SumacReal slopes[3]) {
  const SumacSheet *sheet = sumac_sheet(t, SUMAC_NONE);
  for (int pass = 0; pass < 2; pass++) {
    for (int q = 0; q < sheet->num_points; q++) {
      SumacReal change =
          sumac_sheet_row(t, SUMAC_NONE, q, 0, 1 + d)[node] - sumac_sheet_row(t, SUMAC_NONE, 0, 0, 1 + d)[node];
      for (int e = 0; e < t->dim; e++) {
        const SumacReal step = sheet->points[q * t->dim + e] - sheet->points[e];
        for (int f = 0; pass == 0 && f < t->dim; f++) slopes[f] += inverse->at[f][e] * step * change;
        if (pass == 1) change -= slopes[e] * step;
      }
      if (pass == 1 && fabs(change) > SUMAC_NEGLIGIBLE) return false;
    }
  }
  return true;
}

/* Leaves none unless the points show that the Jacobian is linear, with symmetric slopes. */
static SumacStatus find_curvatures(SumacGeometry g) {
  const SumacTabulation *t = g->tabulation;
  const SumacSheet *sheet = sumac_sheet(t, SUMAC_NONE);
  const int dim = t->dim, nodes = t->num_nodes;
  SumacJacobian moments = {dim, dim, {{0}}}, inverse;
  for (const SumacReal *x = sheet->points; x < sheet->points + (SumacSize)sheet->num_points * dim; x += dim)
    for (int k = 0; k < dim * dim; k++)
      moments.at[k / dim][k % dim] += (x[k / dim] - sheet->points[k / dim]) * (x[k % dim] - sheet->points[k % dim]);
  if (nodes != (dim + 1) * (dim + 2) / 2 || !sumac_invert(moments, 1, &inverse)) return SUMAC_SUCCESS;
  SUMAC_SCOPED SumacReal *curvatures = NULL;
  SUMAC_NEW(g->device, nodes * dim * (dim + 1) / 2, curvatures);
  for (int node = 0; node < nodes; node++) {
    SumacReal slopes[3][3] = {{0}};
    for (int d = 0, pair = 0; d < dim; d++) {
      if (!fit_slopes(t, &inverse, node, d, slopes[d])) return SUMAC_SUCCESS;
      for (int e = 0; e <= d; e++) {
        if (fabs(slopes[d][e] - slopes[e][d]) > SUMAC_NEGLIGIBLE) return SUMAC_SUCCESS;
        curvatures[pair++ * nodes + node] = slopes[d][e];
      }
    }
  }
  g->curvatures = curvatures;
  curvatures = NULL;
  return SUMAC_SUCCESS;
}

static SumacStatus take_orientations(SumacGeometry g, const bool *mirrored, bool signed_measure) {
  if (!mirrored || g->cell_dim < g->dim) return SUMAC_SUCCESS;
  SUMAC_NEW(g->device, g->restriction->num_elements, g->mirrored);
  for (SumacIndex cell = 0; cell < g->restriction->num_elements; cell++) {
    g->mirrored[cell] = mirrored[cell] && sumac_geometry_has_cell(g, cell);
    g->undoes_mirrors |= g->mirrored[cell] && !signed_measure;
  }
  return SUMAC_SUCCESS;
}

static SumacStatus take_cells(SumacGeometry g, const SumacReal *coordinates) {
  SumacRestriction r = g->restriction;
  SUMAC_NEW(g->device, r->length, g->coordinates);
  if (r->num_elements > 0) memcpy(g->coordinates, coordinates, (size_t)r->length * sizeof *coordinates);
  for (SumacIndex cell = 0; cell < r->num_elements; cell++) {
    const bool is_there = sumac_geometry_has_cell(g, cell);
    for (int i = 0; i < g->dim; i++) {
      for (int n = 0; n < r->num_nodes; n++) {
        const SumacSize entry = sumac_restriction_entry(r, cell, i, n);
        SUMAC_CHECK_ARGUMENT((entry >= 0) == is_there, g->device, "cell %d has a coordinate that is missing", cell);
        SUMAC_CHECK_ARGUMENT(!is_there || isfinite(coordinates[entry]), g->device,
                             "cell %d has a coordinate that is not finite", cell);
      }
    }
  }
  SUMAC_NEW(g->device, r->num_elements, g->cells);
  if (!g->tabulation) return classify_cells(g);
  g->is_linear = is_linear(g->tabulation);
  return find_curvatures(g);
}

/* A cell's coordinates are taken less those of its first node, which is right only if the functions sum to 1. */
static bool is_nodal(const SumacTabulation *t) {
  SumacReal sum = 0;
  for (int n = 0; n < t->num_nodes; n++) sum += sumac_sheet_row(t, SUMAC_NONE, 0, 0, 0)[n];
  return t->width == 1 && t->num_nodes > t->dim && fabs(sum - 1) < 1e-9;
}

SumacStatus SumacGeometryCreate(SumacRestriction restriction, SumacBasis basis, const SumacReal *coordinates,
                                SumacGeometry *geometry) {
  return SumacGeometryCreateMirrored(restriction, basis, coordinates, NULL, false, geometry);
}

SumacStatus SumacGeometryCreateMirrored(SumacRestriction restriction, SumacBasis basis, const SumacReal *coordinates,
                                        const bool *mirrored, bool signed_measure, SumacGeometry *geometry) {
  SumacDevice device = restriction->device;
  *geometry = NULL;
  SUMAC_CHECK_ARGUMENT(basis && (basis->tabulation ? is_nodal(basis->tabulation) : basis->nodes.count > 1), device,
                       "coordinates need a basis of degree 1 or more, whose functions are scalar and sum to 1");
  SUMAC_CHECK_ARGUMENT(coordinates || restriction->num_elements == 0, device, "the coordinates are NULL");
  SUMAC_CHECK_ARGUMENT(!restriction->negated, device, "the coordinates' restriction cannot have signs");
  SUMAC_CHECK(restriction->num_components >= basis->dim && restriction->num_components <= 3, device,
              restriction->num_components > 3 ? SUMAC_ERROR_UNSUPPORTED : SUMAC_ERROR_ARGUMENT,
              "cells of dimension %d have %d coordinates, and can have %d to 3", basis->dim,
              restriction->num_components, basis->dim);
  SUMAC_CHECK_ARGUMENT(restriction->num_nodes == sumac_basis_count_nodes(basis), device,
                       "the coordinates' restriction has %d nodes in an element, but their basis has %d",
                       restriction->num_nodes, sumac_basis_count_nodes(basis));
  SUMAC_TRY(sumac_restriction_restore_offsets(restriction));
  restriction->stays_on_host = true;
  SumacGeometry g;
  SUMAC_NEW(device, 1, g);
  g->references = 1;
  g->device = sumac_device_retain(device);
  g->restriction = sumac_restriction_retain(restriction);
  g->cell_dim = basis->dim;
  g->dim = restriction->num_components;
  g->tabulation = sumac_tabulation_retain(basis->tabulation);
  g->nodes = basis->nodes;
  g->points = basis->points;
  g->weights = basis->weights;
  SumacStatus status = take_orientations(g, mirrored, signed_measure);
  if (status == SUMAC_SUCCESS) status = take_cells(g, coordinates);
  if (status != SUMAC_SUCCESS) SumacGeometryDestroy(&g);
  *geometry = g;
  return status;
}

void SumacGeometryDestroy(SumacGeometry *geometry) {
  SumacGeometry g = *geometry;
  *geometry = NULL;
  if (!g || --g->references > 0) return;
  sumac_shared_clear(&g->buffers);
  SumacRestrictionDestroy(&g->restriction);
  sumac_tabulation_release(&g->tabulation);
  SumacDeviceDestroy(&g->device);
  free(g->coordinates);
  free(g->mirrored);
  free(g->cells);
  free(g->ranks);
  free(g->curvatures);
  free(g);
}
