#include "geometry/numbers.h"

#include <math.h>

/* `samples` holds the Jacobian as [reference coordinate][coordinate][point], the position as [coordinate][point], and
 * two work arrays. Each array is `room` long. */
struct SumacSampler {
  SumacGeometry geometry;
  SumacTable tables[3][2]; /* At the points, at -1 and at 1: values, then derivatives. */
  int num_points;
  SumacSize room;
  SumacReal samples[];
};

enum { POSITION = 3, NODES = 12, WORK = 13, NUM_ARRAYS = 14 };

SumacStatus sumac_sampler_create(SumacGeometry geometry, const SumacSamples *points, SumacSampler **sampler) {
  const SumacSize room = sumac_power(SUMAC_MAX(points->count, geometry->nodes.count), geometry->dim);
  SumacSampler *s = *sampler =
      sumac_host_allocate(geometry->device, 1, sizeof *s + (size_t)room * NUM_ARRAYS * sizeof(SumacReal));
  if (!s) return SUMAC_ERROR_MEMORY;
  s->geometry = geometry;
  s->room = room;
  const SumacSamples places[3] = {*points, {1, {-1}}, {1, {1}}};
  for (int p = 0; p < 3; p++)
    for (int derivative = 0; derivative < 2; derivative++)
      sumac_lagrange(&geometry->nodes, &places[p], derivative, &s->tables[p][derivative]);
  return SUMAC_SUCCESS;
}

static SumacReal *array(SumacSampler *s, int number) { return s->samples + number * s->room; }

static void sample(SumacSampler *s, SumacIndex cell, int face, bool with_position) {
  const int dim = s->geometry->dim;
  s->num_points = sumac_power(s->tables[0][0].rows, dim - (face != SUMAC_NONE));
  for (int i = 0; i < dim; i++) {
    const SumacReal origin = sumac_cell_nodes(s->geometry, cell, i, array(s, NODES));
    for (int by = 0; by <= POSITION; by++) {
      if (by >= dim && !(by == POSITION && with_position)) continue;
      const SumacTable *tables[3];
      for (int d = 0; d < dim; d++)
        tables[d] = &s->tables[face != SUMAC_NONE && face / 2 == d ? 1 + face % 2 : 0][d == by];
      sumac_tensor_apply(dim, tables, array(s, NODES), array(s, 3 * by + i), array(s, WORK));
    }
    for (int q = 0; with_position && q < s->num_points; q++) array(s, 3 * POSITION + i)[q] += origin;
  }
}

static void get_jacobian(SumacSampler *s, SumacFrame frame, int point, SumacReal jacobian[3][3]) {
  for (int d = 0; d < frame.dim; d++)
    for (int i = 0; i < frame.dim; i++)
      jacobian[d][i] = (d == 0 && frame.flipped ? -1 : 1) * array(s, 3 * frame.coordinate[d] + i)[point];
}

SumacStatus sumac_check_cell(SumacSampler *sampler, SumacIndex cell, int face) {
  SumacGeometry geometry = sampler->geometry;
  if (geometry->cells[cell].is_sound) return SUMAC_SUCCESS;
  const SumacFrame reference = {.dim = geometry->dim, .coordinate = {0, 1, 2}};
  sample(sampler, cell, face, false);
  for (int q = 0; q < sampler->num_points; q++) {
    SumacReal jacobian[3][3] = {{0}}, rounding = 1e-14;
    get_jacobian(sampler, reference, q, jacobian);
    for (int d = 0; d < geometry->dim; d++)
      rounding *= fabs(jacobian[d][0]) + fabs(jacobian[d][1]) + fabs(jacobian[d][2]);
    const SumacReal det = sumac_determinant(geometry->dim, jacobian);
    SUMAC_CHECK_ARGUMENT(det >= -rounding, geometry->device,
                         "cell %d is inverted (det J = %.2g). Check the mesh's vertex order", cell, det);
    SUMAC_CHECK_ARGUMENT(det > rounding && isnormal(det), geometry->device,
                         "cell %d is flat (det J = %.2g). Check the mesh for vertices that coincide", cell, det);
  }
  return SUMAC_SUCCESS;
}

static void stored_numbers(SumacSampler *s, const SumacKernelDescription *kernel, SumacIndex cell, SumacFrame frame,
                           int stride, SumacReal *numbers) {
  const bool with_position = sumac_term_takes(kernel->term, SUMAC_FIELD_POSITION), whole = sumac_needs_jacobian(kernel);
  const int dim = frame.dim;
  sample(s, cell, frame.face, with_position);
  const SumacSize step = (SumacSize)s->num_points * stride;
  for (int q = 0; q < s->num_points; q++) {
    SumacReal jacobian[3][3] = {0}, *to = numbers + (SumacSize)q * stride;
    get_jacobian(s, frame, q, jacobian);
    for (int k = 0; k < (whole ? dim * dim : 1); k++, to += step)
      *to = whole ? jacobian[k / dim][k % dim] : sumac_determinant(dim, jacobian);
    for (int i = 0; i < dim && with_position; i++, to += step) *to = array(s, 3 * POSITION + i)[q];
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
  if (kernel->geometry == SUMAC_GEOMETRY_STORED) {
    stored_numbers(sampler, kernel, cell, frame, stride, numbers);
    return;
  }
  const bool affine = kernel->geometry == SUMAC_GEOMETRY_AFFINE;
  const int n = kernel->geometry == SUMAC_GEOMETRY_QUADRATIC ? 3 : 2,
            count = affine ? frame.dim + 1 : sumac_power(n, frame.dim);
  SumacReal coefficients[3][27];
  sumac_cell_polynomial(sampler->geometry, cell, coefficients);
  for (int m = 0; m < count; m++) {
    const int powers[3] = {affine ? m == 1 : m % n, affine ? m == 2 : m / n % n, affine ? m == 3 : m / n / n};
    for (int i = 0; i < frame.dim; i++)
      numbers[(SumacSize)(i * count + m) * stride] = coefficient(sampler->geometry, coefficients[i], frame, powers);
  }
}
