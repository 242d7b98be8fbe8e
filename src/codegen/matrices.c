#include "codegen/matrices.h"

#include <math.h>

static bool holds_products(const SumacKernelDescription *kernel, int space) {
  return kernel->kind == SUMAC_KERNEL_DIAGONAL && sumac_writes_space(kernel, space);
}

/* A field at the points, and any field on an axis that the cell lacks, has the points as its nodes. */
static SumacSamples axis_nodes(const SumacKernelDescription *kernel, int space, int axis) {
  const SumacSamples *nodes = &kernel->term->fields[space].nodes;
  const bool absent = sumac_direction(kernel->term->cell_dim, axis) == SUMAC_NONE;
  return nodes->count == 0 || absent ? sumac_axis_points(kernel, axis) : *nodes;
}

static bool takes_modes(const SumacKernelDescription *kernel, int space, int axis) {
  return kernel->term->has_modes && kernel->term->fields[space].nodes.count > 0 &&
         sumac_direction(kernel->term->cell_dim, axis) != SUMAC_NONE;
}

SumacMatrix sumac_matrix_form(const SumacKernelDescription *kernel, int space, int axis, bool derivative) {
  const SumacSamples nodes = axis_nodes(kernel, space, axis), points = sumac_axis_points(kernel, axis);
  const bool written = sumac_writes_space(kernel, space);
  SumacMatrix form = {SUMAC_MATRIX_DENSE, written ? nodes.count : points.count, written ? points.count : nodes.count,
                      0};
  const bool unused = derivative && !kernel->term->fields[space].derivatives;
  const bool plain = !holds_products(kernel, space) && !takes_modes(kernel, space, axis);
  if (unused || (plain && !derivative && sumac_samples_equal(&nodes, &points)))
    form.kind = SUMAC_MATRIX_IDENTITY;
  else if (plain && sumac_samples_symmetric(&nodes) && sumac_samples_symmetric(&points))
    form.kind = derivative ? SUMAC_MATRIX_ODD : SUMAC_MATRIX_EVEN;
  return form;
}

int sumac_matrix_count_numbers(const SumacKernelDescription *kernel, int space, SumacMatrix form) {
  return form.kind == SUMAC_MATRIX_IDENTITY ? 0 : form.rows * form.columns * (holds_products(kernel, space) ? 2 : 1);
}

/* A space's polynomials at the points of an axis. */
typedef struct {
  SumacSamples nodes, points;
  bool derivative, transposed;
  const SumacReal *modes; /* In their place, or NULL. */
} Polynomials;

static SumacReal entry(Polynomials const *p, int row, int column) {
  const int point = p->transposed ? column : row, node = p->transposed ? row : column;
  if (p->modes) return p->modes[point * p->nodes.count + node];
  return sumac_lagrange_at(&p->nodes, node, p->points.at[point], p->derivative);
}

/* Entry i of a folded line of n is the sum or the difference of entry j and its mirror, which this returns. */
static int mirror_of(int n, int i, int *j, SumacReal *sign) {
  *sign = i < (n + 1) / 2 ? 1 : -1;
  *j = i < (n + 1) / 2 ? i : i - (n + 1) / 2;
  return n - 1 - *j;
}

static SumacReal folded_entry(const Polynomials *p, SumacMatrix form, int row, int column) {
  int i, j;
  SumacReal row_sign, column_sign;
  const int k = mirror_of(form.rows, row, &i, &row_sign), l = mirror_of(form.columns, column, &j, &column_sign);
  return (entry(p, i, j) + column_sign * entry(p, i, l) + row_sign * (entry(p, k, j) + column_sign * entry(p, k, l))) /
         4;
}

void sumac_write_matrix(const SumacKernelDescription *kernel, int space, int axis, bool derivative, FILE *out) {
  const SumacMatrix form = sumac_matrix_form(kernel, space, axis, derivative);
  const Polynomials own = {axis_nodes(kernel, space, axis), sumac_axis_points(kernel, axis), derivative,
                           sumac_writes_space(kernel, space),
                           takes_modes(kernel, space, axis) ? kernel->term->modes : NULL};
  const int trial_space = holds_products(kernel, space) ? kernel->term->fields[space].trial : SUMAC_NONE;
  Polynomials trial = own;
  if (trial_space != SUMAC_NONE) trial.nodes = axis_nodes(kernel, trial_space, axis);
  for (int n = 0; n < sumac_matrix_count_numbers(kernel, space, form); n++) {
    const int row = n / form.columns % form.rows, column = n % form.columns;
    trial.derivative = n >= form.rows * form.columns;
    if (form.kind != SUMAC_MATRIX_DENSE)
      sumac_write_list_entry(folded_entry(&own, form, row, column), out);
    else
      sumac_write_list_entry(entry(&own, row, column) * (trial_space == SUMAC_NONE ? 1 : entry(&trial, row, column)),
                             out);
  }
  if (form.kind != SUMAC_MATRIX_IDENTITY) fputc('\n', out);
}
