/* A basis applied alone, with one launch for each direction. An operator fuses the same sums into its own kernel. */
#include "basis/basis.h"
#include "kernels/arguments.h"

/* What a basis keeps in the device's memory. The weights are a matrix of one column, applied to the constant 1. */
typedef struct {
  SumacTable value, derivative;
  SumacReal weights[SUMAC_MAX_POINTS], one;
} Tables;

/* One matrix in each direction, and where the arrays of successive items start. */
typedef struct {
  const SumacReal *matrices[3];
  int rows, columns;
  bool transposed;
  SumacSize from_stride, to_stride;
} Product;

static SumacStatus upload_tables(SumacBasis basis) {
  if (basis->tables.data) return SUMAC_SUCCESS;
  SUMAC_SCOPED Tables *tables = NULL;
  SUMAC_NEW(basis->device, 1, tables);
  sumac_lagrange(&basis->nodes, &basis->points, false, &tables->value);
  sumac_lagrange(&basis->nodes, &basis->points, true, &tables->derivative);
  memcpy(tables->weights, basis->weights.at, sizeof tables->weights);
  tables->one = 1;
  return sumac_buffer_upload(basis->device, sizeof *tables, tables, &basis->tables);
}

static SumacStatus apply_product(SumacBasis basis, Product p, SumacMode mode, SumacSize count, const SumacReal *from,
                                 SumacReal *to) {
  const SumacSize largest = sumac_power(SUMAC_MAX(p.rows, p.columns), basis->dim);
  const SumacSize chunk = SUMAC_MIN(count, sumac_divide_up(1 << 22, largest)); /* Bounds the work arrays. */
  SUMAC_TRY(sumac_buffer_reserve(basis->device, 2 * chunk * largest * (SumacSize)sizeof(SumacReal), &basis->work));
  for (SumacSize first = 0; first < count; first += chunk) {
    SumacContractArguments c = {.from = from + first * p.from_stride,
                                .from_item_stride = p.from_stride,
                                .rows = p.rows,
                                .columns = p.columns,
                                .row_stride = p.transposed ? 1 : p.columns,
                                .column_stride = p.transposed ? p.rows : 1};
    for (int d = 0; d < basis->dim; d++) {
      const bool last = d == basis->dim - 1;
      c.matrix = p.matrices[d];
      c.inner = sumac_power(p.rows, d);
      c.outer = sumac_power(p.columns, basis->dim - 1 - d);
      c.count = SUMAC_MIN(chunk, count - first) * c.outer * c.rows * c.inner;
      c.to = last ? to + first * p.to_stride : (SumacReal *)basis->work.data + d * chunk * largest;
      c.to_item_stride = last ? p.to_stride : largest;
      c.add = last && mode == SUMAC_ADD;
      SUMAC_TRY(sumac_arrays_run(basis->device, "sumac_contract", c.count, &c));
      c.from = c.to;
      c.from_item_stride = largest;
    }
  }
  return SUMAC_SUCCESS;
}

static SumacStatus prepare(SumacBasis basis, SumacSize count, bool has_arrays) {
  SUMAC_CHECK_ARGUMENT(count >= 0, basis->device, "a basis cannot be applied %" PRId64 " times", count);
  SUMAC_CHECK_ARGUMENT(count == 0 || has_arrays, basis->device, "an array for a basis is NULL");
  return upload_tables(basis);
}

static SumacStatus apply(SumacBasis basis, SumacEvaluation evaluation, bool transposed, SumacMode mode, SumacSize count,
                         const SumacReal *from, SumacReal *to) {
  SUMAC_CHECK_ARGUMENT(evaluation == SUMAC_VALUE || evaluation == SUMAC_GRADIENT, basis->device,
                       "a basis alone gives only values and gradients");
  SUMAC_TRY(prepare(basis, count, from && to));
  const Tables *tables = basis->tables.data;
  const int parts = evaluation == SUMAC_GRADIENT ? basis->dim : 1, p = basis->nodes.count, q = basis->points.count;
  const SumacSize nodes = sumac_power(p, basis->dim), points = sumac_power(q, basis->dim);
  for (int part = 0; part < parts && count > 0; part++) {
    Product product = transposed ? (Product){{0}, p, q, true, parts * points, nodes}
                                 : (Product){{0}, q, p, false, nodes, parts * points};
    for (int d = 0; d < basis->dim; d++)
      product.matrices[d] = evaluation == SUMAC_GRADIENT && d == part ? tables->derivative.at : tables->value.at;
    if (transposed)
      SUMAC_TRY(apply_product(basis, product, part > 0 ? SUMAC_ADD : mode, count, from + part * points, to));
    else
      SUMAC_TRY(apply_product(basis, product, mode, count, from, to + part * points));
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacBasisApply(SumacBasis basis, SumacEvaluation evaluation, SumacMode mode, SumacSize count,
                            const SumacReal *at_nodes, SumacReal *at_points) {
  return apply(basis, evaluation, false, mode, count, at_nodes, at_points);
}

SumacStatus SumacBasisApplyTranspose(SumacBasis basis, SumacEvaluation evaluation, SumacMode mode, SumacSize count,
                                     const SumacReal *at_points, SumacReal *at_nodes) {
  return apply(basis, evaluation, true, mode, count, at_points, at_nodes);
}

SumacStatus SumacBasisApplyWeights(SumacBasis basis, SumacMode mode, SumacSize count, SumacReal *at_points) {
  SUMAC_TRY(prepare(basis, count, at_points != NULL));
  const Tables *tables = basis->tables.data;
  const Product product = {.matrices = {tables->weights, tables->weights, tables->weights},
                           .rows = basis->points.count,
                           .columns = 1,
                           .to_stride = sumac_power(basis->points.count, basis->dim)};
  return apply_product(basis, product, mode, count, &tables->one, at_points);
}
