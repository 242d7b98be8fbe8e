/* What an operator's product costs, matrix-free and assembled. */
#include "codegen/matrices.h"
#include "codegen/points.h"
#include "operator/operator.h"

#include <math.h>
#include <sumac/private/sparse.h>

static double line_flops(SumacMatrix m) {
  if (m.kind == SUMAC_MATRIX_IDENTITY) return 0;
  return m.kind == SUMAC_MATRIX_DENSE ? 2.0 * m.rows * m.columns : (double)m.rows * m.columns + m.columns;
}

/* On each axis the derivatives that have branched off so far are interpolated, and one more branches off. */
static double contraction_flops(const SumacKernelDescription *kernel, int space) {
  const SumacFieldDescription *field = &kernel->term->fields[space];
  double flops = 0, lines = sumac_count_nodes(kernel, space);
  if (kernel->tables)
    return field->tabulation
               ? 2 * lines * field->components * sumac_table_rows(kernel->term, space) * sumac_count_points(kernel)
               : 0;
  for (int axis = 0; axis < 3; axis++) {
    const int direction = sumac_direction(kernel->term->cell_dim, axis);
    if (direction == SUMAC_NONE) continue;
    const int interpolated = (axis < 2 || field->values) + field->derivatives * direction;
    lines /= sumac_axis_nodes(kernel, space, axis);
    flops += lines * (interpolated * line_flops(sumac_matrix_form(kernel, space, axis, false)) +
                      line_flops(sumac_matrix_form(kernel, space, axis, true)));
    lines *= sumac_axis_points(kernel, axis).count;
  }
  return field->components * flops;
}

static double item_flops(const SumacKernelDescription *kernel) {
  static const double jacobian_in_3d[SUMAC_NUM_GEOMETRY_KINDS] = {0, 44, 62, 32};
  const SumacTermDescription *d = kernel->term;
  const double dim = d->cell_dim;
  double flops = 0, at_a_point = jacobian_in_3d[kernel->geometry] * dim * dim * dim / 27;
  for (int f = 0; f < d->call.num_arguments; f++) {
    if (d->fields[f].space == f) flops += contraction_flops(kernel, f);
    if (d->fields[f].space != SUMAC_NONE)
      at_a_point +=
          d->fields[f].components * d->fields[f].width * (d->fields[f].kind == SUMAC_FIELD_VALUE ? 1 : 2 * dim * dim);
  }
  return flops + at_a_point * sumac_count_points(kernel);
}

SumacSize sumac_part_count_points(const SumacPart *part) {
  SumacSize count = 0;
  for (SumacIndex i = 0; i < part->count; i++) count += part->term->spans[i].count;
  return count;
}

static double part_flops(const SumacPart *part) {
  if (part->term->points) return (double)sumac_part_count_points(part) * sumac_point_flops(&part->description);
  return part->count * item_flops(&part->description);
}

SumacStatus SumacOperatorGetCost(SumacOperator op, double *flops, SumacSize *bytes) {
  SUMAC_TRY(sumac_operator_fix(op));
  double all_flops = 0;
  for (const SumacPart *part = op->parts; flops && part; part = part->next) all_flops += part_flops(part);
  if (flops) *flops = all_flops;
  if (bytes) *bytes = sumac_operator_count_bytes(op);
  return SUMAC_SUCCESS;
}

/* Nanoseconds for each of these. The CPU's are fitted to `products`, on one core of a node whose cores all draw on its
 * memory, and the GPU's to products on an H200. */
typedef struct {
  double flop;
  double node_value; /* To gather or to scatter. */
  double stored_value;
  double byte; /* To stream from memory. */
} Prices;

static Prices find_prices(const SumacTarget *target) {
  if (sumac_target_is_gpu(target))
    return (Prices){.flop = 1 / 16e3, .node_value = 3e-3, .stored_value = 3e-3, .byte = 1 / 3e3};
  return (Prices){.flop = 1 / (5.0 * target->lanes), .node_value = 0.7, .stored_value = 1, .byte = 1 / 20.0};
}

/* A QFunction is taken to cost as much as a dense matrix from its inputs to its outputs. */
static double predict_matrix_free(const SumacPart *part, Prices prices) {
  const SumacKernelDescription *kernel = &part->description;
  const SumacTermDescription *d = kernel->term;
  const double points = sumac_count_points(kernel);
  double node_values = 0, stored_values = 0;
  for (int f = 0; f < d->call.num_arguments; f++) {
    if (d->fields[f].space == f) node_values += d->fields[f].components * sumac_count_nodes(kernel, f);
    if (d->fields[f].kind == SUMAC_FIELD_STORED) stored_values += d->call.arguments[f].size * points;
  }
  const double physics = 2 * points * sumac_call_count_values(&d->call, SUMAC_ROLE_INPUT) *
                         sumac_call_count_values(&d->call, SUMAC_ROLE_OUTPUT);
  return part->count *
         (prices.flop * (item_flops(kernel) + physics) + prices.node_value * node_values +
          prices.stored_value * stored_values + prices.byte * sizeof(SumacReal) * sumac_count_geometry_numbers(kernel));
}

/* Neighbours share the rows and columns of their common nodes, so the matrix has only this part of the element
 * matrices' entries. It is exact for continuous elements on a box, and a fit for triangles and tetrahedra. */
static double count_distinct_entries(const SumacPart *part) {
  const SumacKernelDescription *kernel = &part->description;
  const SumacTermDescription *d = kernel->term;
  const double entries =
      (double)part->count * sumac_count_dofs(kernel, SUMAC_ROLE_INPUT) * sumac_count_dofs(kernel, SUMAC_ROLE_OUTPUT);
  if (d->has_outside) return entries / 2; /* Those between its two cells. */
  double nodes = 2, along_line = 2;
  for (int f = 0; f < d->call.num_arguments; f++) {
    if (sumac_role(d, f) > SUMAC_ROLE_OUTPUT || d->fields[f].space != f) continue;
    nodes = fmax(nodes, sumac_count_nodes(kernel, f));
    along_line = fmax(along_line, d->fields[f].nodes.count);
  }
  const double distinct =
      d->rule ? nodes / (nodes + (d->cell_dim == 3 ? 17 : 3.7)) : pow(1 - 1 / (along_line * along_line), d->cell_dim);
  return distinct * entries;
}

/* Terms with element matrices of one shape and number are taken to lie on the same cells, and the boundary to add
 * nothing. */
static bool repeats_entries(SumacOperator op, const SumacPart *part) {
  const bool is_boundary = part->description.face != SUMAC_NONE && !part->outside_factors;
  for (const SumacPart *other = op->parts; other != part; other = other->next) {
    bool is_alike = other->count == part->count && other->term != part->term;
    for (SumacRole role = SUMAC_ROLE_INPUT; role <= SUMAC_ROLE_OUTPUT; role++)
      is_alike &= sumac_count_dofs(&other->description, role) == sumac_count_dofs(&part->description, role);
    if (is_alike || (is_boundary && other->description.face == SUMAC_NONE)) return true;
  }
  return false;
}

SumacStatus SumacOperatorPredictTimes(SumacOperator op, int block_size, SumacProductTimes *times) {
  const Prices prices = find_prices(sumac_device_target(op->device));
  const double entry_bytes = sizeof(SumacReal) + (double)sizeof(SumacIndex) / (block_size * block_size);
  const double row_bytes = 3 * sizeof(SumacReal);
  SUMAC_TRY(sumac_operator_fix(op));
  *times = (SumacProductTimes){.assembled = prices.byte * row_bytes * (double)op->extents[SUMAC_Y].length};
  for (const SumacPart *part = op->parts; part; part = part->next) {
    times->matrix_free += predict_matrix_free(part, prices);
    if (!repeats_entries(op, part)) times->assembled += prices.byte * entry_bytes * count_distinct_entries(part);
  }
  return SUMAC_SUCCESS;
}
