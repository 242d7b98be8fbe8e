#include "geometry/numbers.h"

#include <math.h>

/* `samples` holds the Jacobian as [reference coordinate][coordinate][point], the position as [coordinate][point], and
 * two work arrays. Each array is `room` long. */
struct SumacSampler {
  SumacGeometry geometry;
  SumacLineTable tables[3][2]; /* At the points, at -1 and at 1: values, then derivatives. */
  bool has_own_points;         /* Those of the geometry's basis. */
  int num_points;
  SumacSize room;
  SumacReal samples[];
};

enum { POSITION = 3, NODES = 12, WORK = 13, NUM_ARRAYS = 14 };

SumacStatus sumac_sampler_create(SumacGeometry geometry, const SumacSamples *points, SumacSampler **sampler) {
  const SumacTabulation *t = geometry->tabulation;
  SumacSize room = t ? t->num_nodes : sumac_power(SUMAC_MAX(points->count, geometry->nodes.count), geometry->cell_dim);
  for (int face = SUMAC_NONE; t && face < t->num_faces; face++)
    room = SUMAC_MAX(room, sumac_sheet(t, face)->num_points);
  SumacSampler *s = *sampler =
      sumac_host_allocate(geometry->device, 1, sizeof *s + (size_t)room * NUM_ARRAYS * sizeof(SumacReal));
  if (!s) return SUMAC_ERROR_MEMORY;
  s->geometry = geometry;
  s->room = room;
  s->has_own_points = t || sumac_samples_equal(points, &geometry->points);
  const SumacSamples places[3] = {*points, {1, {-1}}, {1, {1}}};
  for (int p = 0; p < 3 && !t; p++)
    for (int derivative = 0; derivative < 2; derivative++)
      sumac_lagrange(&geometry->nodes, &places[p], derivative, &s->tables[p][derivative]);
  return SUMAC_SUCCESS;
}

static SumacReal *array(SumacSampler *s, int number) { return s->samples + number * s->room; }

/* From the nodes' values of one coordinate to its derivative `by` a reference one, or to the POSITION. */
static void evaluate(SumacSampler *s, int face, int by, SumacReal *to) {
  const SumacTabulation *t = s->geometry->tabulation;
  const SumacReal *nodes = array(s, NODES);
  if (!t) {
    const SumacLineTable *tables[3];
    for (int d = 0; d < s->geometry->cell_dim; d++)
      tables[d] = &s->tables[face != SUMAC_NONE && face / 2 == d ? 1 + face % 2 : 0][d == by];
    sumac_tensor_apply(s->geometry->cell_dim, tables, nodes, to, array(s, WORK));
    return;
  }
  for (int q = 0; q < s->num_points; q++) {
    const SumacReal *row = sumac_sheet_row(t, face, q, 0, by == POSITION ? 0 : 1 + by);
    SumacReal sum = 0;
    for (int n = 0; n < t->num_nodes; n++) sum += row[n] * nodes[n];
    to[q] = sum;
  }
}

typedef enum { NO_POSITION, RELATIVE_POSITION, ABSOLUTE_POSITION } Position;

/* The first point alone serves a tabulated cell that is affine. */
static void sample(SumacSampler *s, SumacIndex cell, int face, bool only_first, Position position) {
  SumacGeometry g = s->geometry;
  s->num_points = only_first      ? 1
                  : g->tabulation ? sumac_sheet(g->tabulation, face)->num_points
                                  : sumac_power(s->tables[0][0].rows, g->cell_dim - (face != SUMAC_NONE));
  for (int i = 0; i < g->dim; i++) {
    const SumacReal origin = sumac_cell_nodes(g, cell, i, array(s, NODES));
    for (int by = 0; by < g->cell_dim; by++) evaluate(s, face, by, array(s, 3 * by + i));
    if (position != NO_POSITION) evaluate(s, face, POSITION, array(s, 3 * POSITION + i));
    for (int q = 0; position == ABSOLUTE_POSITION && q < s->num_points; q++) array(s, 3 * POSITION + i)[q] += origin;
  }
}

static SumacJacobian get_jacobian(SumacSampler *s, SumacFrame frame, int point) {
  SumacJacobian jacobian = {frame.dim, s->geometry->dim, {{0}}};
  for (int d = 0; d < frame.dim; d++)
    for (int i = 0; i < jacobian.dim; i++)
      jacobian.at[d][i] = (d == 0 && frame.flipped ? -1 : 1) * array(s, 3 * frame.coordinate[d] + i)[point];
  return jacobian;
}

/* Whether the first point's Jacobian and position give those of all. */
static bool samples_are_affine(SumacSampler *s, int face, int orientation) {
  const int dim = s->geometry->cell_dim;
  const SumacReal *points = sumac_sheet(s->geometry->tabulation, face)->points;
  const SumacJacobian first = get_jacobian(s, sumac_plain_frame(dim, face), 0);
  SumacJacobian inverse;
  if (s->num_points > 1 && !sumac_invert(first, orientation, &inverse)) return false;
  for (int q = 1; q < s->num_points; q++) {
    for (int by = 0; by <= POSITION; by++) {
      SumacReal misfit[3] = {0};
      for (int i = 0; i < first.dim && (by < dim || by == POSITION); i++) {
        misfit[i] = array(s, 3 * by + i)[q] - array(s, 3 * by + i)[0];
        for (int d = 0; d < dim && by == POSITION; d++) misfit[i] -= first.at[d][i] * (points[q * dim + d] - points[d]);
      }
      if (sumac_reference_length(&inverse, misfit, 1) > SUMAC_NEGLIGIBLE) return false;
    }
  }
  return true;
}

SumacStatus sumac_check_cell(SumacSampler *sampler, SumacIndex cell, int face, SumacGeometryKind *kind) {
  SumacGeometry g = sampler->geometry;
  SUMAC_CHECK_ARGUMENT(sumac_geometry_has_cell(g, cell), g->device, "the coordinates of cell %d are missing", cell);
  SumacCellClass *class = &g->cells[cell];
  const bool at_own_points = face == SUMAC_NONE && sampler->has_own_points;
  *kind = class->kind;
  if (class->is_sound || (at_own_points && class->has_passed)) return SUMAC_SUCCESS;
  const int orientation = sumac_cell_orientation(g, cell);
  sample(sampler, cell, face, g->is_linear, g->tabulation && !g->is_linear ? RELATIVE_POSITION : NO_POSITION);
  for (int q = 0; q < sampler->num_points; q++) {
    const SumacJacobian jacobian = get_jacobian(sampler, sumac_plain_frame(g->cell_dim, face), q);
    const SumacReal det = sumac_determinant(jacobian), rounding = 1e-14 * sumac_jacobian_size(&jacobian);
    SUMAC_CHECK_ARGUMENT(orientation * det >= -rounding, g->device, "cell %d is inverted (det J = %.2g). %s", cell, det,
                         g->mirrored ? "It folds over itself or a neighbour, so untangle the mesh there"
                                     : "Check the mesh's vertex order, or use SumacGeometryCreateMirrored()");
    SUMAC_CHECK_ARGUMENT(fabs(det) > rounding && isnormal(det), g->device,
                         "cell %d is flat (det J = %.2g). Check the mesh for vertices that coincide", cell, det);
  }
  if (g->tabulation)
    *kind = samples_are_affine(sampler, face, orientation) ? SUMAC_GEOMETRY_AFFINE
            : g->curvatures && face == SUMAC_NONE          ? SUMAC_GEOMETRY_QUADRATIC
                                                           : SUMAC_GEOMETRY_STORED;
  if (!at_own_points) return SUMAC_SUCCESS;
  class->kind = *kind;
  class->has_passed = true;
  return SUMAC_SUCCESS;
}

static void stored_numbers(SumacSampler *s, const SumacKernelDescription *kernel, SumacIndex cell, SumacFrame frame,
                           int stride, SumacReal *numbers) {
  const bool with_position = sumac_term_takes(kernel->term, SUMAC_FIELD_POSITION), whole = sumac_needs_jacobian(kernel);
  const int dim = s->geometry->dim;
  sample(s, cell, frame.face, kernel->geometry != SUMAC_GEOMETRY_STORED,
         with_position ? ABSOLUTE_POSITION : NO_POSITION);
  const SumacSize step = (SumacSize)s->num_points * stride;
  for (int q = 0; q < s->num_points; q++) {
    const SumacJacobian jacobian = get_jacobian(s, frame, q);
    SumacReal *to = numbers + (SumacSize)q * stride;
    for (int k = 0; k < (whole ? frame.dim * dim : 1); k++, to += step)
      *to = whole ? jacobian.at[k / dim][k % dim] : sumac_determinant(jacobian);
    for (int i = 0; i < dim && with_position; i++, to += step) *to = array(s, 3 * POSITION + i)[q];
  }
}

/* They follow the numbers of the first point. See sumac_bend() in kernels/term/tables.h. */
static void second_derivatives(SumacSampler *s, const SumacKernelDescription *kernel, SumacIndex cell, int stride,
                               SumacReal *numbers) {
  SumacGeometry g = s->geometry;
  const int pairs = g->cell_dim * (g->cell_dim + 1) / 2, nodes = g->tabulation->num_nodes;
  numbers += (SumacSize)(sumac_count_geometry_numbers(kernel) - g->dim * pairs) * stride;
  for (int i = 0; i < g->dim; i++) {
    sumac_cell_nodes(g, cell, i, array(s, NODES));
    for (int pair = 0; pair < pairs; pair++, numbers += stride) {
      *numbers = 0;
      for (int n = 0; n < nodes; n++) *numbers += g->curvatures[pair * nodes + n] * array(s, NODES)[n];
    }
  }
}

/* The coefficient of the given powers of the frame's directions. */
static SumacReal coefficient(SumacGeometry geometry, const SumacReal *coefficients, SumacFrame frame,
                             const int powers[3]) {
  int index = 0;
  for (int d = 0; d < frame.dim && d < 3; d++)
    index += powers[d] * sumac_power(geometry->to_powers.rows, frame.coordinate[d]);
  return frame.flipped && powers[0] == 1 ? -coefficients[index] : coefficients[index];
}

void sumac_cell_numbers(SumacSampler *sampler, const SumacKernelDescription *kernel, SumacIndex cell, SumacFrame frame,
                        int stride, SumacReal *numbers) {
  if (sumac_numbers_are_sampled(kernel)) {
    stored_numbers(sampler, kernel, cell, frame, stride, numbers);
    if (kernel->geometry == SUMAC_GEOMETRY_QUADRATIC) second_derivatives(sampler, kernel, cell, stride, numbers);
    return;
  }
  const bool affine = kernel->geometry == SUMAC_GEOMETRY_AFFINE;
  const int n = kernel->geometry == SUMAC_GEOMETRY_QUADRATIC ? 3 : 2,
            count = affine ? frame.dim + 1 : sumac_power(n, frame.dim);
  SumacReal coefficients[3][27];
  sumac_cell_polynomial(sampler->geometry, cell, coefficients);
  for (int m = 0; m < count; m++) {
    const int powers[3] = {affine ? m == 1 : m % n, affine ? m == 2 : m / n % n, affine ? m == 3 : m / n / n};
    for (int i = 0; i < sampler->geometry->dim; i++)
      numbers[(SumacSize)(i * count + m) * stride] = coefficient(sampler->geometry, coefficients[i], frame, powers);
  }
}

SumacStatus sumac_geometry_modes(SumacGeometry geometry, SumacModes *modes) {
  SUMAC_CHECK_ARGUMENT(!geometry->tabulation || geometry->tabulation->in_modes, geometry->device,
                       "the geometry's basis is known only at its own points. Call SumacBasisSetPolynomials()");
  *modes = sumac_modes(geometry->cell_dim, &geometry->nodes, geometry->tabulation);
  return SUMAC_SUCCESS;
}

void sumac_cell_in_modes(SumacGeometry geometry, const SumacModes *modes, SumacIndex cell, SumacReal *work,
                         SumacReal *numbers) {
  for (int i = 0; i < geometry->dim; i++) {
    SumacReal *own = numbers + (SumacSize)i * modes->count;
    numbers[geometry->dim * modes->count + i] = sumac_cell_nodes(geometry, cell, i, modes->matrix ? work : own);
    for (int m = 0; modes->matrix && m < modes->count; m++) {
      own[m] = 0;
      for (int n = 0; n < geometry->restriction->num_nodes; n++)
        own[m] += modes->matrix[n * modes->count + m] * work[n];
    }
  }
}
