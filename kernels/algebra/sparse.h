/* Sparse matrices of blocks. Each result has one owner, which adds its terms in a fixed order, so nothing is atomic. */
#include "algebra/vectors.h"

/* Runs a statement in which `size` is a constant, if it is that of a scalar, a displacement or the rigid-body modes. */
#define SUMAC_WITH_SIZE(value, ...)                                                                                    \
  switch (value) {                                                                                                     \
    SUMAC_SIZE_CASE(case 1, 1, __VA_ARGS__)                                                                            \
    SUMAC_SIZE_CASE(case 3, 3, __VA_ARGS__)                                                                            \
    SUMAC_SIZE_CASE(case 6, 6, __VA_ARGS__)                                                                            \
    SUMAC_SIZE_CASE(default, value, __VA_ARGS__)                                                                       \
  }
#define SUMAC_SIZE_CASE(label, value, ...)                                                                             \
  label : {                                                                                                            \
    const int size = value;                                                                                            \
    __VA_ARGS__;                                                                                                       \
  } break;

typedef struct {
  const int *indices;
  double *values;
  int blocks, length; /* Of each of its rows. */
} SumacBlockRow;

SUMAC_INLINE SumacBlockRow sumac_block_row(const SumacSparseView *m, int row) {
  const long long first = m->starts[row];
  const int blocks = (int)(m->starts[row + 1] - first);
  const SumacBlockRow result = {m->indices + first, m->values + first * m->height * m->width, blocks,
                                blocks * m->width};
  return result;
}

/* Returns the place of a block column in a row, or -1. */
SUMAC_INLINE int sumac_find_block(SumacBlockRow row, int column) {
  int at = 0;
  for (int left = row.blocks; left > 1; left -= left / 2) at += row.indices[at + left / 2] <= column ? left / 2 : 0;
  return row.blocks > 0 && row.indices[at] == column ? at : -1;
}

SUMAC_INLINE const double *sumac_sparse_input(const SumacSparseApplyArguments *a, int column) {
  return column < a->matrix.owned_columns ? a->in + column : a->in_ghosts + (column - a->matrix.owned_columns);
}

SUMAC_INLINE void sumac_sparse_output(const SumacSparseApplyArguments *a, int row, double sum) {
  if (row >= a->matrix.owned_rows) {
    a->out_ghosts[row - a->matrix.owned_rows] = sum;
    return;
  }
  if (a->add) sum += a->out[row];
  a->out[row] = sum;
  if (a->relax.defect) sumac_relax_entry(&a->relax, false, row, sum);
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

SUMAC_INLINE double sumac_multiply_share(const SumacSparseApplyArguments *a, unsigned size, unsigned i,
                                         unsigned member) {
  const SumacBlockRow row = sumac_block_row(&a->matrix, i / a->matrix.height);
  const double *values = row.values + i % a->matrix.height * row.length;
  double sum = 0;
  SUMAC_PRAGMA(unroll 4)
  for (unsigned k = member; k < (unsigned)row.length; k += a->team)
    sum += values[k] * *sumac_sparse_input(a, row.indices[k / size] * size + k % size);
  return sum;
}

/* All threads of a warp take part in its shuffles, so the last warp is filled up. */
SUMAC_KERNEL(sumac_sparse_apply, SumacSparseApplyArguments, a) {
  SUMAC_EACH_ITEM (thread, (a.count * a.team + SUMAC_WARP - 1) / SUMAC_WARP * SUMAC_WARP) {
    const unsigned row = (unsigned)(thread / a.team), member = (unsigned)thread & (a.team - 1);
    double sum = 0;
    if (row < a.count) SUMAC_WITH_SIZE(a.matrix.width, sum = sumac_multiply_share(&a, size, row, member))
    for (int distance = a.team / 2; distance > 0; distance /= 2) sum += sumac_shuffle_down(sum, distance);
    if (row < a.count && member == 0) sumac_sparse_output(&a, row, sum);
  }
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

/* Adds the blocks from `first` up to `end`, in `height` rows, whose columns are all in the array `in`. The processor's
 * own prefetching loses track of short rows that are read side by side. */
SUMAC_INLINE void sumac_multiply_blocks(SumacBlockRow row, int height, int width, int first, int end, const double *in,
                                        double *sums) {
  enum { VALUES_AHEAD = 512 };
  if (height == 1 && width == 1) { /* One sum alone would wait for each multiply-add. */
    double parts[4] = {0};
    for (; first + 4 <= end; first += 4)
      SUMAC_UNROLLED (j, 4) parts[j] += row.values[first + j] * in[row.indices[first + j]];
    sums[0] += (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
  for (long long k = first; k < end; k++) {
    const double *x = in + (long long)row.indices[k] * width;
    if (height > 1) __builtin_prefetch(row.values + k * height * width + VALUES_AHEAD);
    SUMAC_UNROLLED (r, height) {
      const double *values = row.values + r * (long long)row.length + k * width;
      double of_block = values[0] * x[0];
      for (int c = 1; c < width; c++) of_block += values[c] * x[c];
      sums[r] += of_block;
    }
  }
}

/* It takes `at_once` of a block's rows together, so that they share their loads of the input. */
SUMAC_INLINE void sumac_multiply_rows(const SumacSparseApplyArguments *a, int height, int width, int at_once) {
  const SumacSparseView *m = &a->matrix;
  const int owned_blocks = m->owned_columns / width;
  for (int block = 0, i = 0; i < a->count; block++) {
    const long long first = m->starts[block];
    const int blocks = (int)(m->starts[block + 1] - first);
    SumacBlockRow row = {m->indices + first, m->values + first * height * width, blocks, blocks * width};
    int own = blocks;
    while (a->in_ghosts && own > 0 && row.indices[own - 1] >= owned_blocks) own--;
    for (int r = 0; r < height; r += at_once, row.values += at_once * (long long)row.length) {
      double sums[3] = {0};
      sumac_multiply_blocks(row, at_once, width, 0, own, a->in, sums);
      if (own < blocks) sumac_multiply_blocks(row, at_once, width, own, blocks, a->in_ghosts - m->owned_columns, sums);
      SUMAC_UNROLLED (k, at_once) sumac_sparse_output(a, i++, sums[k]);
    }
  }
}

/* gcc would gather the inputs into vectors, only to add them one by one. */
#ifndef __clang__
#pragma GCC push_options
#pragma GCC optimize("no-tree-vectorize", "fp-contract=fast")
#endif
SUMAC_KERNEL(sumac_sparse_apply, SumacSparseApplyArguments, a) {
  const int height = a.matrix.height, width = a.matrix.width;
  const SumacSparseApplyArguments plain = {.matrix = a.matrix, .in = a.in, .out = a.out, .count = a.count};
  if (height == 1 && width == 1 && !a.in_ghosts && !a.out_ghosts && !a.add)
    sumac_multiply_rows(&plain, 1, 1, 1); /* Short rows feel each test that the compiler cannot drop. */
  else if (height == 1 && width == 1)
    sumac_multiply_rows(&a, 1, 1, 1);
  else if (height == 2 && width == 2)
    sumac_multiply_rows(&a, 2, 2, 2);
  else if (height == 3 && width == 3)
    sumac_multiply_rows(&a, 3, 3, 3);
  else
    SUMAC_WITH_SIZE(width, sumac_multiply_rows(&a, height, size, 1))
}
#ifndef __clang__
#pragma GCC pop_options
#endif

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
