/* Geometric factors are the numbers of a list of cells in the device's memory, as [batch][number][lane]. Kernels that
 * need the same numbers of the same list share them, whatever their fields are. */
#ifndef SUMAC_GEOMETRY_FACTORS_H
#define SUMAC_GEOMETRY_FACTORS_H

#include "geometry/numbers.h"

/* Cells or faces in the order in which a kernel takes them. The last one is repeated to fill the last batch. */
typedef struct {
  SumacIndex count;
  const SumacIndex *cells;
  const int *faces; /* NULL for cells. */
} SumacCellList;

/* Finds or builds the factors, and gives a reference to them. `sampler` is at the kernel's points. */
SumacStatus sumac_factors_get(SumacGeometry geometry, SumacSampler *sampler, const SumacKernelDescription *kernel,
                              SumacCellList list, SumacSharedBuffer **factors);

#endif
