/* The structs that the library passes to the kernels of vectors and sparse matrices. Both sides compile this file,
 * after the arguments.h of the folder above. */
#ifndef SUMAC_KERNELS_ALGEBRA_ARGUMENTS_H
#define SUMAC_KERNELS_ALGEBRA_ARGUMENTS_H

/* out = take u v + keep out. Without v that factor is 1, and `out` is not read if `keep` is 0. */
typedef struct {
  const double *u, *v;
  double *out;
  double take, keep;
  long long count;
  SumacOpenSumView open; /* Of u. */
} SumacCombineArguments;

/* Each warp writes its part of uv, uu and vv to `sums`, as [product][warp]. The CPU is one warp. */
#define SUMAC_NUM_DOTS 3
typedef struct {
  const double *u, *v;
  double *sums;
  long long count;
  SumacOpenSumView open; /* Of v. */
} SumacDotArguments;

typedef struct {
  double *diagonal, *noise;
  long long count, first;
} SumacInvertArguments;

/* As a SumacRelaxation. */
typedef struct {
  const double *inverse, *b, *d;
  double *defect, *next_d, *x;
  double keep, take;
  long long count;
  int starts, adds_d;
  SumacOpenSumView open; /* Of the defect. */
} SumacRelaxArguments;

/* As SumacEntries, with lengths that count entries and not blocks. */
typedef struct {
  const long long *starts;
  const int *indices;
  SumacReal *values;
  int num_block_rows, height, width;
  int owned_rows, owned_columns;
} SumacSparseView;

/* The first `count` rows. On a GPU, 2 to the `team_bits` threads share each `at_once` of them. With a defect to relax,
 * the product is added to that. */
typedef struct {
  SumacSparseView matrix;
  const double *in, *in_ghosts;
  double *out, *out_ghosts;
  SumacRelaxArguments relax;
  long long count;
  int team_bits, at_once, add;
  double scale; /* Of a product in single precision. */
} SumacSparseApplyArguments;

typedef struct {
  const double *values;
  float *rounded;
  double scale;
  long long count;
} SumacRoundArguments;

/* Sets the `count` values of `result` to those of left times right, or of the transpose of left. */
typedef struct {
  SumacSparseView left, right, result;
  int *places; /* On the CPU, room for each block column of the result. */
  long long count;
} SumacSparseProductArguments;

/* Adds a run of element matrices to the `count` block rows that they reach. Block row rows[i] takes the sources from
 * starts[i] on, each of which is element * row_nodes + node. An element's rows and columns go by [component][node]. */
typedef struct {
  SumacSparseView matrix;
  const double *elements;
  const int *rows, *starts, *sources;
  const int *columns; /* The block column of each element's nodes, or a negative number. */
  int *places;        /* On the CPU, room for each block column. */
  double scale;
  long long count;
  int row_nodes, column_nodes;
} SumacSparseAssembleArguments;

#endif
