/* The structs that the library passes to kernels. Both sides compile this file. */
#ifndef SUMAC_KERNELS_ARGUMENTS_H
#define SUMAC_KERNELS_ARGUMENTS_H

#include "interface.h"

#define SUMAC_MAX_FIELDS 32
#define SUMAC_MAX_PARAMETER_BYTES 65536
#define SUMAC_MAX_PASSED_BYTES                                                                                         \
  2048 /* A GPU's kernel takes 4,096 bytes of arguments, so more parameters go by a pointer. */

/* The slots of an item of a term at points. */
typedef struct {
  int first, count;
} SumacSpan;

/* A term's kernel takes a SumacLaunch, its SumacSlots and its parameters.
 * Its cells or faces are called items. A batch is SUMAC_LANES items, whose data is interleaved. */
typedef struct {
  const SumacStored *in, *in_ghosts;
  SumacStored *out, *out_beyond; /* Offsets from out_owned on go beyond: to the ghosts, or to be summed later. */
  const SumacStored *geometry;   /* [batch][number][lane] */
  const SumacStored *outside;    /* The same, of the second cell of each face. */
  const SumacStored *tables;     /* Of a tabulated term. */
  const int *items;              /* The place of each item in the term's domain. */
  const unsigned char *regular;  /* For each batch on the CPU: it is full, with no ghost and no missing value. */
  const SumacSpan *spans;        /* Of each item of a term at points. */
  const SumacStored *places;     /* [slot][the reference coordinates, then the weight] */
  const int *numbers;            /* Of each slot's point, or NULL if they are the slots'. */
  SumacReal *workspace;
  double time;
  int in_owned, out_owned;
  int begin, end; /* The items to do. The first begins a batch. */
  int add;
  int directly;  /* Atomic adds to both outputs may be the hardware's. */
  int pass;      /* Of a diagonal: the derivative of the trial functions, or -1 for their value. */
  int component; /* Of a diagonal: that of all the trial functions, or -1 for each test function's own. */
} SumacLaunch;

/* Where a space or a stored field finds its values.
 * A space has `offsets`: those of component c in a batch start at batch * element_stride + c * node_stride, and
 * c * component_stride is added to them. A stored field has none, and the strides are those of `array`. */
typedef struct {
  const int *offsets;
  const unsigned char *negated; /* Of a signed space, as [batch][node][lane]. */
  SumacStored *array;
  long long element_stride, component_stride, node_stride;
  const int *patches; /* Of a space that is summed by patches: where in this array each one's SumacPatchSums begin. */
} SumacSlot;

/* So many values of a patch's stage are one contribution, which goes to that place of a scatter map. */
typedef struct __attribute__((aligned(8))) {
  unsigned short first, count;
  int place;
} SumacPatchSum;

/* What the check of linearity can find, as indices into SumacLaunch.out. */
enum { SUMAC_FOUND_NOT_FINITE, SUMAC_FOUND_SOURCE, SUMAC_FOUND_NONLINEAR, SUMAC_FOUND_UNSYMMETRIC, SUMAC_NUM_FINDINGS };

/* SUMAC_SUM_GROUP entries of the result that take the same number of contributions. Contribution k to the i-th of them
 * is at first + k * stride + i, so that a sum streams through memory and reads no index. */
#define SUMAC_SUM_GROUP 32
typedef struct {
  int first, stride, contributions;
} SumacSumGroup;

typedef struct {
  const SumacSumGroup *groups;
  const int *targets; /* Negative where a group is not full. */
  const double *contributions;
  double *out;
  long long count;
  int add;
} SumacSumArguments;

/* A sum that is left to the kernel which next reads its result. */
typedef struct SumacOpenSumView {
  const int *targets; /* By entry: 1 + its number among the targets, or 0. NULL if nothing is left. */
  const SumacSumGroup *groups;
  const double *contributions;
  int add;
} SumacOpenSumView;

/* With no offsets the strides give the entry. With offsets element_stride and node_stride are as in a SumacSlot. */
typedef struct {
  const int *offsets;
  const unsigned char *negated; /* Of each element value, or NULL. */
  const double *from;
  double *to, *scratch; /* A scatter map's offsets from `length` on go to the scratch array. */
  long long count, length, element_stride, component_stride, node_stride;
  int num_nodes, num_components;
  int directly; /* Atomic adds may be the hardware's. */
} SumacRestrictArguments;

/* to[item][outer][row][inner] = matrix[row][column] * from[item][outer][column][inner] */
typedef struct {
  const double *matrix, *from;
  double *to;
  long long count, from_item_stride, to_item_stride;
  int outer, inner, rows, columns, row_stride, column_stride;
  int add;
} SumacContractArguments;

/* The kernel of a QFunction that is applied alone takes this and its parameters. */
#define SUMAC_POINTWISE_THREADS 256
typedef struct {
  SumacStored *arrays[SUMAC_MAX_FIELDS];
  long long count;
  SumacReal *work;       /* For sums on a GPU: a counter that is zero between launches, then each block's sums. */
  SumacOpenSumView open; /* Of the last input, in a kernel that has sums. */
} SumacPointwiseArguments;

#ifdef SUMAC_PARAMETER_BYTES
typedef struct {
#if SUMAC_PARAMETER_BYTES > SUMAC_MAX_PASSED_BYTES
  const double *words;
#else
  double words[SUMAC_ROOM((SUMAC_PARAMETER_BYTES + 7) / 8)];
#endif
} SumacParameters;
#endif

#endif
