/* A basis applied alone, with one launch for each direction. An operator fuses the same sums into its own kernel. */
#include "basis/basis.h"
#include "kernels/arguments.h"

/* What a basis keeps in the device's memory. The weights are a matrix of one column, applied to the constant 1. */
typedef struct {
  SumacLineTable value, derivative;
  SumacReal weights[SUMAC_MAX_POINTS], one;
} Tables;

/* One matrix in each direction, and where the arrays of successive items start. */
typedef struct {
  const SumacReal *matrices[3];
  int dim; /* A tabulated basis has one direction. */
  int rows, columns;
  bool transposed;
  SumacSize from_stride, to_stride;
} Product;

/* A tabulated basis keeps the constant 1, its weights, and its values and its derivatives as matrices. */
typedef struct {
  SumacSize weights, evaluations[2], end;
} Places;

static Places places_of(const SumacTabulation *t) {
  const SumacSize points = sumac_sheet(t, SUMAC_NONE)->num_points, size = points * t->width * t->num_nodes;
  return (Places){1, {1 + points, 1 + points + size}, 1 + points + size * (1 + t->dim)};
}

static SumacStatus upload_tabulation(SumacBasis basis) {
  const SumacTabulation *t = basis->tabulation;
  const SumacSheet *sheet = sumac_sheet(t, SUMAC_NONE);
  const Places places = places_of(t);
  SUMAC_SCOPED SumacReal *numbers = NULL;
  SUMAC_NEW(basis->device, places.end, numbers);
  numbers[0] = 1;
  memcpy(numbers + places.weights, sheet->weights, (size_t)sheet->num_points * sizeof *numbers);
  SumacReal *next[2] = {numbers + places.evaluations[0], numbers + places.evaluations[1]};
  for (int c = 0; c < t->width; c++) {
    for (int jet = 0; jet <= t->dim; jet++) {
      for (int q = 0; q < sheet->num_points; q++, next[jet > 0] += t->num_nodes)
        memcpy(next[jet > 0], sumac_sheet_row(t, SUMAC_NONE, q, c, jet), (size_t)t->num_nodes * sizeof *numbers);
    }
  }
  return sumac_buffer_upload(basis->device, places.end * (SumacSize)sizeof *numbers, numbers, &basis->tables);
}

static SumacStatus upload_tables(SumacBasis basis) {
  if (basis->tables.data) return SUMAC_SUCCESS;
  if (basis->tabulation) return upload_tabulation(basis);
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
  const SumacSize largest = sumac_power(SUMAC_MAX(p.rows, p.columns), p.dim);
  const SumacSize chunk = SUMAC_MIN(count, sumac_divide_up(1 << 22, largest)); /* Bounds the work arrays. */
  SUMAC_TRY(sumac_buffer_reserve(basis->device, 2 * chunk * largest * (SumacSize)sizeof(SumacReal), &basis->work));
  for (SumacSize first = 0; first < count; first += chunk) {
    SumacContractArguments c = {.from = from + first * p.from_stride,
                                .from_item_stride = p.from_stride,
                                .rows = p.rows,
                                .columns = p.columns,
                                .row_stride = p.transposed ? 1 : p.columns,
                                .column_stride = p.transposed ? p.rows : 1};
    for (int d = 0; d < p.dim; d++) {
      const bool last = d == p.dim - 1;
      c.matrix = p.matrices[d];
      c.inner = sumac_power(p.rows, d);
      c.outer = sumac_power(p.columns, p.dim - 1 - d);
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

static SumacStatus prepare_basis(SumacBasis basis, SumacSize count, bool has_arrays) {
  SUMAC_CHECK_ARGUMENT(count >= 0, basis->device, "a basis cannot be applied %" PRId64 " times", count);
  SUMAC_CHECK_ARGUMENT(count == 0 || has_arrays, basis->device, "an array for a basis is NULL");
  return upload_tables(basis);
}

static SumacStatus apply_basis(SumacBasis basis, SumacEvaluation evaluation, bool transposed, SumacMode mode,
                               SumacSize count, const SumacReal *from, SumacReal *to) {
  SUMAC_CHECK_ARGUMENT(evaluation == SUMAC_VALUE || evaluation == SUMAC_GRADIENT, basis->device,
                       "a basis alone gives only values and gradients");
  SUMAC_TRY(prepare_basis(basis, count, from && to));
  const SumacTabulation *t = basis->tabulation;
  if (t) {
    const SumacReal *matrix = (const SumacReal *)basis->tables.data + places_of(t).evaluations[evaluation];
    const int values = sumac_sheet(t, SUMAC_NONE)->num_points * t->width * (evaluation == SUMAC_VALUE ? 1 : t->dim);
    const int rows = transposed ? t->num_nodes : values, columns = transposed ? values : t->num_nodes;
    return apply_product(basis, (Product){{matrix}, 1, rows, columns, transposed, columns, rows}, mode, count, from,
                         to);
  }
  const Tables *tables = basis->tables.data;
  const int parts = evaluation == SUMAC_GRADIENT ? basis->dim : 1, p = basis->nodes.count, q = basis->points.count;
  const SumacSize nodes = sumac_power(p, basis->dim), points = sumac_power(q, basis->dim);
  for (int part = 0; part < parts && count > 0; part++) {
    Product product = transposed ? (Product){{0}, basis->dim, p, q, true, parts * points, nodes}
                                 : (Product){{0}, basis->dim, q, p, false, nodes, parts * points};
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
  return apply_basis(basis, evaluation, false, mode, count, at_nodes, at_points);
}

SumacStatus SumacBasisApplyTranspose(SumacBasis basis, SumacEvaluation evaluation, SumacMode mode, SumacSize count,
                                     const SumacReal *at_points, SumacReal *at_nodes) {
  return apply_basis(basis, evaluation, true, mode, count, at_points, at_nodes);
}

SumacStatus SumacBasisApplyWeights(SumacBasis basis, SumacMode mode, SumacSize count, SumacReal *at_points) {
  SUMAC_TRY(prepare_basis(basis, count, at_points != NULL));
  if (basis->tabulation) {
    const SumacReal *one = basis->tables.data, *weights = one + places_of(basis->tabulation).weights;
    const int points = sumac_sheet(basis->tabulation, SUMAC_NONE)->num_points;
    return apply_product(basis, (Product){{weights}, 1, points, 1, false, 0, points}, mode, count, one, at_points);
  }
  const Tables *tables = basis->tables.data;
  const Product product = {.matrices = {tables->weights, tables->weights, tables->weights},
                           .dim = basis->dim,
                           .rows = basis->points.count,
                           .columns = 1,
                           .to_stride = sumac_power(basis->points.count, basis->dim)};
  return apply_product(basis, product, mode, count, &tables->one, at_points);
}
