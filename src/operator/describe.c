/* What an operator costs, and how it runs. */
#include "codegen/matrices.h"
#include "codegen/points.h"
#include "operator/operator.h"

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

static SumacSize count_points(const SumacPart *part) {
  SumacSize count = 0;
  for (SumacIndex i = 0; i < part->count; i++) count += part->term->spans[i].count;
  return count;
}

static double part_flops(const SumacPart *part) {
  if (part->term->points) return (double)count_points(part) * sumac_point_flops(&part->description);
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

static void describe_cells(const SumacPart *part, FILE *out) {
  static const char *const geometries[SUMAC_NUM_GEOMETRY_KINDS] = {"affine", "multilinear (recomputed)",
                                                                   "curved (quadratic, recomputed)", "curved (stored)"};
  fprintf(out, "  %d %s, geometry %s", part->count, part->description.face == SUMAC_NONE ? "cells" : "faces",
          geometries[part->description.geometry]);
  if (part->tables)
    fprintf(out, ", %d points", sumac_count_term_points(part->description.term, part->description.face));
  if (part->tables && part->tables->is_condensed) fprintf(out, " condensed to %d", part->tables->num_points);
}

static SumacStatus describe_part(SumacDevice device, const SumacPart *part, FILE *out) {
  const SumacTarget *target = sumac_device_target(device);
  const SumacShape shape = sumac_kernel_shape(&part->description, target);
  if (part->term->points)
    fprintf(out, "  %" PRId64 " points, in %d pieces of cells", count_points(part), part->count);
  else
    describe_cells(part, out);
  fputs("; kernel: ", out);
  if (!sumac_target_is_gpu(target)) {
    fprintf(out, "%d cells in SIMD lanes\n", shape.cells);
    return SUMAC_SUCCESS;
  }
  fprintf(out, "%d cells, %d threads and %d bytes of shared memory a block", shape.cells, shape.threads,
          shape.shared_bytes);
  void *product = part->kernels[SUMAC_KERNEL_PRODUCT].function;
  if (product) {
    int registers, spilled_bytes;
    SUMAC_TRY(device->runtime->inspect(device, product, &registers, &spilled_bytes));
    fprintf(out, ", %d registers and %d spilled bytes a thread", registers, spilled_bytes);
  }
  fputs(shape.work_is_shared ? "\n" : " (slower: its work arrays only fit in global memory)\n", out);
  return SUMAC_SUCCESS;
}

static void describe_term(const SumacTermDescription *d, FILE *out) {
  static const char *const linearities[] = {"nonlinear", "linear", "symmetric"};
  int nodes = 0;
  for (const SumacFieldDescription *field = d->fields; field < d->fields + d->call.num_arguments; field++)
    nodes = SUMAC_MAX(nodes, field->tabulation ? field->tabulation->num_nodes : field->nodes.count);
  fprintf(out, "term %s: %s, %d nodes", d->call.name, linearities[d->linearity], nodes);
  if (d->at_points)
    fputs(d->rule ? ", at points\n" : " a direction, at points\n", out);
  else if (d->rule)
    fputs(", tabulated\n", out);
  else
    fprintf(out, " and %d points a direction\n", d->points.count);
}

SumacStatus SumacOperatorDescribe(SumacOperator op, char **text) {
  SUMAC_SCOPED_TEXT description = {0};
  *text = NULL;
  SUMAC_TRY(sumac_operator_fix(op));
  SUMAC_TRY(sumac_text_begin(op->device, &description));
  const SumacPart *part = op->parts;
  for (int t = 0; t < op->num_terms; t++) {
    describe_term(&op->terms[t]->description, description.stream);
    for (; part && part->term_number == t; part = part->next)
      SUMAC_TRY(describe_part(op->device, part, description.stream));
  }
  if (*op->device->cache_trouble)
    fprintf(description.stream, "slower set-up: trouble with the kernel cache at %s\n", op->device->cache_trouble);
  SUMAC_TRY(sumac_text_finish(op->device, &description));
  *text = sumac_text_take(&description);
  return SUMAC_SUCCESS;
}
