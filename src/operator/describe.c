/* How an operator runs, in words. */
#include "operator/operator.h"

static void describe_cells(const SumacPart *part, FILE *out) {
  static const char *const geometries[SUMAC_NUM_GEOMETRY_KINDS] = {"affine", "multilinear (recomputed)",
                                                                   "curved (quadratic, recomputed)", "curved (stored)"};
  fprintf(out, "  %d %s, geometry %s", part->count,
          part->description.face == SUMAC_NONE ? "cells"
          : part->outside_factors              ? "interior faces"
                                               : "faces",
          geometries[part->description.geometry]);
  if (part->tables)
    fprintf(out, ", %d points", sumac_count_term_points(part->description.term, part->description.face));
  if (part->tables && part->tables->is_condensed) fprintf(out, " condensed to %d", part->tables->num_points);
}

static SumacStatus describe_part(SumacDevice device, const SumacPart *part, FILE *out) {
  const SumacTarget *target = sumac_device_target(device);
  const SumacShape shape = sumac_kernel_shape(&part->description, target);
  if (part->term->points)
    fprintf(out, "  %" PRId64 " points, in %d pieces of cells", sumac_part_count_points(part), part->count);
  else
    describe_cells(part, out);
  fputs("; kernel: ", out);
  if (!sumac_target_is_gpu(target)) {
    fprintf(out, "%d cells in SIMD lanes\n", shape.cells);
    return SUMAC_SUCCESS;
  }
  fprintf(out, "%d cells, %d threads and %d bytes of shared memory a block", shape.cells, shape.threads,
          shape.shared_bytes);
  if (shape.is_patch) fputs(", which sums its patch", out);
  if (sumac_kernel_tiling(&part->description, target).in_tiles) fputs(", on tensor cores", out);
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
