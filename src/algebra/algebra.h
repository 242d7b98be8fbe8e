/* What the files of vectors and sparse matrices share. */
#ifndef SUMAC_ALGEBRA_ALGEBRA_H
#define SUMAC_ALGEBRA_ALGEBRA_H

#include "kernels/arguments.h"
#include "runtime/device.h"

#include "kernels/algebra/arguments.h"

#include <sumac/private/sparse.h>

/* vectors.c */

/* Runs a kernel of kernels/algebra with a thread for each of `count` items. */
SumacStatus sumac_algebra_run(SumacDevice device, const char *name, SumacSize count, void *arguments);
SumacRelaxArguments sumac_relax_arguments(SumacSize length, const SumacRelaxation *step);

/* sparse.c */

struct SumacSparseData {
  int references;
  SumacDevice device;
  SumacBlocks rows, columns;
  SumacSize num_blocks;
  SumacBuffer starts, indices, values;
  SumacBuffer places; /* Of a product on the CPU. */

  /* A rounded matrix has only its values, which are floats and lack this factor, and a reference to the exact one. */
  SumacSparse exact;
  SumacReal scale;
};

SumacSparseView sumac_sparse_view(SumacSparse matrix);

static inline SumacSize sumac_count_entries(SumacBlocks blocks) { return (SumacSize)blocks.count * blocks.size; }

/* pattern.c: a result has no values, and is freed by the caller even after a failure. */

#define SUMAC_SCOPED_ENTRIES __attribute__((cleanup(SumacEntriesFree))) SumacEntries

/* The transpose has rising indices, even if the pattern has not. It leaves out those that are negative. */
SumacStatus sumac_pattern_transpose(SumacDevice device, const SumacEntries *pattern, SumacEntries *transpose);

/* The product's indices are in no order. Those of `right` may be negative, for none. */
SumacStatus sumac_pattern_multiply(SumacDevice device, const SumacEntries *left, const SumacEntries *right,
                                   SumacEntries *product);

#endif
