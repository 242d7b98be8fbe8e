/* Sparse matrices of blocks. Each result has one owner, which adds its terms in a fixed order, so nothing is atomic. */
#include "algebra/sparse_apply.h"
#include "algebra/vectors.h"

/* Returns the place of a block column in a row, or -1. */
SUMAC_INLINE int sumac_find_block(SumacBlockRow row, int column) {
  int at = 0;
  for (int left = row.blocks; left > 1; left -= left / 2) at += row.indices[at + left / 2] <= column ? left / 2 : 0;
  return row.blocks > 0 && row.indices[at] == column ? at : -1;
}

SUMAC_KERNEL(sumac_sparse_diagonal, SumacSparseApplyArguments, a) {
  SUMAC_EACH_ITEM (i, a.count) {
    const int block = (int)i / a.matrix.height, r = (int)i % a.matrix.height;
    const SumacBlockRow row = sumac_block_row(&a.matrix, block);
    const int at = sumac_find_block(row, block);
    sumac_sparse_output(&a, (int)i, at < 0 ? 0 : row.values[(long long)r * row.length + at * a.matrix.width + r]);
  }
}

SUMAC_KERNEL(sumac_sparse_shift, SumacSparseApplyArguments, a) {
  SUMAC_EACH_ITEM (i, a.count) {
    const int block = (int)i / a.matrix.height, r = (int)i % a.matrix.height;
    const SumacBlockRow row = sumac_block_row(&a.matrix, block);
    row.values[(long long)r * row.length + sumac_find_block(row, block) * a.matrix.width + r] += a.in[i];
  }
}

/* Where a value lies: its block, and its row and column in that. */
typedef struct {
  int row, column, r, c;
} SumacSparsePlace;

SUMAC_INLINE SumacSparsePlace sumac_locate_value(const SumacSparseView *m, long long value) {
  const long long block = value / (m->height * m->width);
  int at = 0;
  for (int left = m->num_block_rows; left > 1; left -= left / 2) at += m->starts[at + left / 2] <= block ? left / 2 : 0;
  const SumacBlockRow row = sumac_block_row(m, at);
  const int within = (int)(m->values + value - row.values), k = within % row.length;
  const SumacSparsePlace place = {at, row.indices[k / m->width], within / row.length, k % m->width};
  return place;
}

SUMAC_KERNEL(sumac_sparse_transpose, SumacSparseProductArguments, p) {
  SUMAC_EACH_ITEM (i, p.count) {
    const SumacSparsePlace to = sumac_locate_value(&p.result, i);
    const SumacBlockRow row = sumac_block_row(&p.left, to.column);
    p.result.values[i] = row.values[to.c * row.length + sumac_find_block(row, to.row) * p.left.width + to.r];
  }
}

/* Rows `from` up to `to` of one block row. */
SUMAC_INLINE void sumac_assemble_rows(const SumacSparseAssembleArguments *a, int size, int item, int from, int to) {
  const SumacBlockRow row = sumac_block_row(&a->matrix, a->rows[item]);
  const int length = size * a->column_nodes;
  for (int k = 0; !SUMAC_GPU && k < row.blocks; k++) a->places[row.indices[k]] = k;
  for (int s = a->starts[item]; s < a->starts[item + 1]; s++) {
    const long long element = a->sources[s] / a->row_nodes;
    const double *values = a->elements + (element * (size - 1) * a->row_nodes + a->sources[s]) * length;
    for (int node = 0; node < a->column_nodes; node++) {
      const int column = a->columns[element * a->column_nodes + node];
      if (column < 0) continue;
      double *block = row.values + (SUMAC_GPU ? sumac_find_block(row, column) : a->places[column]) * size;
      for (int r = from; r < to; r++)
        for (int c = 0; c < size; c++)
          block[r * row.length + c] += a->scale * values[r * a->row_nodes * length + c * a->column_nodes + node];
    }
  }
}

#if SUMAC_GPU

SUMAC_KERNEL(sumac_sparse_assemble, SumacSparseAssembleArguments, a) {
  const int size = a.matrix.height;
  SUMAC_EACH_ITEM (i, a.count * size)
    sumac_assemble_rows(&a, size, (int)(i / size), (int)(i % size), (int)(i % size) + 1);
}

/* A thread for each value, since the coarse levels have few rows and long ones. */
SUMAC_KERNEL(sumac_sparse_multiply, SumacSparseProductArguments, p) {
  const int inner = p.left.width;
  SUMAC_EACH_ITEM (i, p.count) {
    const SumacSparsePlace to = sumac_locate_value(&p.result, i);
    const SumacBlockRow left = sumac_block_row(&p.left, to.row);
    double sum = 0;
    for (int k = 0; k < left.blocks; k++) {
      const SumacBlockRow right = sumac_block_row(&p.right, left.indices[k]);
      const int at = sumac_find_block(right, to.column);
      for (int j = 0; at >= 0 && j < inner; j++)
        sum += left.values[to.r * left.length + k * inner + j] *
               right.values[j * right.length + at * p.right.width + to.c];
    }
    p.result.values[i] = sum;
  }
}

#else

SUMAC_KERNEL(sumac_sparse_assemble, SumacSparseAssembleArguments, a){
    SUMAC_WITH_SIZE(a.matrix.height, SUMAC_EACH_ITEM (i, a.count) sumac_assemble_rows(&a, size, (int)i, 0, size))}

SUMAC_INLINE void sumac_multiply_block_row(const SumacSparseProductArguments *p, int size, int row) {
  const SumacBlockRow left = sumac_block_row(&p->left, row), result = sumac_block_row(&p->result, row);
  const int inner = p->left.width, height = p->left.height;
  for (int k = 0; k < result.blocks; k++) p->places[result.indices[k]] = k * size;
  __builtin_memset(result.values, 0, sizeof(double) * height * result.length);
  for (int k = 0; k < left.blocks; k++) {
    const SumacBlockRow right = sumac_block_row(&p->right, left.indices[k]);
    for (int r = 0; r < height; r++) {
      for (int j = 0; j < inner; j++) {
        const double factor = left.values[r * left.length + k * inner + j];
        for (int b = 0; b < right.blocks; b++) {
          const double *restrict from = right.values + j * right.length + b * size;
          double *restrict to = result.values + r * result.length + p->places[right.indices[b]];
          for (int c = 0; c < size; c++) to[c] += factor * from[c];
        }
      }
    }
  }
}

SUMAC_KERNEL(sumac_sparse_multiply, SumacSparseProductArguments, p) {
  SUMAC_WITH_SIZE(p.result.width,
                  SUMAC_EACH_ITEM (row, p.result.num_block_rows) sumac_multiply_block_row(&p, size, (int)row))
}

#endif
