/* The product of a sparse matrix with a vector. With SUMAC_IN_SINGLE the matrix has floats, and all else stays double.
 */
#include "algebra/relax.h"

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
  SumacReal *values;
  int blocks, length; /* Of each of its rows. */
} SumacBlockRow;

SUMAC_INLINE SumacBlockRow sumac_block_row(const SumacSparseView *m, int row) {
  const long long first = m->starts[row];
  const int blocks = (int)(m->starts[row + 1] - first);
  const SumacBlockRow result = {m->indices + first, m->values + first * m->height * m->width, blocks,
                                blocks * m->width};
  return result;
}

SUMAC_INLINE const double *sumac_sparse_input(const SumacSparseApplyArguments *a, int column) {
  return column < a->matrix.owned_columns ? a->in + column : a->in_ghosts + (column - a->matrix.owned_columns);
}

SUMAC_INLINE void sumac_sparse_output(const SumacSparseApplyArguments *a, int row, double sum) {
  if (SUMAC_IN_SINGLE) sum *= a->scale;
  if (row >= a->matrix.owned_rows) {
    a->out_ghosts[row - a->matrix.owned_rows] = sum;
    return;
  }
  if (a->add) sum += a->out[row];
  if (a->relax.defect) sumac_relax_entry(&a->relax, sumac_load_relaxed(&a->relax, false, row), row, sum);
  a->out[row] = sum;
}

#if SUMAC_IN_SINGLE
SUMAC_KERNEL(sumac_round, SumacRoundArguments, r) {
  SUMAC_EACH_ITEM (i, r.count) r.rounded[i] = (float)(r.scale * r.values[i]);
}
#endif

#if SUMAC_GPU

/* Rows that are taken at once share their loads of the input. */
SUMAC_INLINE void sumac_multiply_share(const SumacSparseApplyArguments *a, unsigned width, int at_once, unsigned first,
                                       unsigned member, double *sums) {
  const unsigned block = a->matrix.height == at_once ? first / at_once : first / a->matrix.height;
  const SumacBlockRow row = sumac_block_row(&a->matrix, block);
  const SumacReal *values = row.values + (first - block * a->matrix.height) * row.length;
  for (unsigned next = member; next < (unsigned)row.length; next += 4 << a->team_bits) {
    SumacReal entries[4][3];
    int columns[4];
    SUMAC_UNROLLED (j, 4) {
      const unsigned k = min(next + (j << a->team_bits), (unsigned)row.length - 1);
      columns[j] = row.indices[k / width] * width + k % width;
      SUMAC_UNROLLED (r, at_once) entries[j][r] = values[r * row.length + k];
    }
    SUMAC_UNROLLED (j, 4) {
      const double x = *sumac_sparse_input(a, columns[j]);
      SUMAC_UNROLLED (r, at_once)
        if (next + (j << a->team_bits) < (unsigned)row.length) sums[r] += entries[j][r] * x;
    }
  }
}

/* All threads of a warp take part in its shuffles, so the last warp is filled up. */
SUMAC_INLINE void sumac_multiply_rows(const SumacSparseApplyArguments *a, int at_once) {
  const int team = 1 << a->team_bits;
  SUMAC_EACH_ITEM (thread, ((a->count / at_once << a->team_bits) + SUMAC_WARP - 1) / SUMAC_WARP * SUMAC_WARP) {
    const unsigned first = (unsigned)(thread >> a->team_bits) * at_once, member = (unsigned)thread & (team - 1);
    double sums[3] = {0}, own = 0;
    if (first < a->count) SUMAC_WITH_SIZE(a->matrix.width, sumac_multiply_share(a, size, at_once, first, member, sums))
    for (int bit = team / 2; bit > 0; bit /= 2)
      SUMAC_UNROLLED (r, at_once) sums[r] += sumac_shuffle_across(sums[r], bit);
    SUMAC_UNROLLED (r, at_once) own = member == r ? sums[r] : own;
    if (first < a->count && member < at_once) sumac_sparse_output(a, first + member, own);
  }
}

SUMAC_KERNEL(sumac_sparse_apply, SumacSparseApplyArguments, a) {
  if (a.at_once == 3)
    sumac_multiply_rows(&a, 3);
  else
    sumac_multiply_rows(&a, 1);
}

#else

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
      const SumacReal *values = row.values + r * (long long)row.length + k * width;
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
  const SumacSparseApplyArguments plain = {
      .matrix = a.matrix, .in = a.in, .out = a.out, .count = a.count, .scale = a.scale};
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

#endif
