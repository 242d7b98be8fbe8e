/* How the kernel of a tabulated term cuts up its work. See kernels/term/tables.h. */
#ifndef SUMAC_CODEGEN_TILING_H
#define SUMAC_CODEGEN_TILING_H

#include "codegen/shape.h"
#include "codegen/tables.h"

typedef struct {
  SumacShape shape;
  bool in_tiles;          /* Tensor cores do the contractions. */
  int workers;            /* Of a cell. */
  int chunk, point_block; /* In points. The first is all of them, or a multiple of the second. */
  int most_sums;          /* Of one task. */
  int rounds;             /* Of a diagonal. */
  int sums_at, jets_at;   /* In a cell's work array. */
  SumacTableUse uses[SUMAC_MAX_FIELDS];
} SumacTiling;

SumacTiling sumac_tiling(const SumacKernelDescription *kernel, const SumacTarget *target);

/* The same for a term at points, by codegen/points.c. */
SumacTiling sumac_points_tiling(const SumacKernelDescription *kernel, const SumacTarget *target);

/* The cells of a kernel's patches, or 0 if it has none. See kernels/term/patch.h. */
int sumac_count_patch_cells(const SumacKernelDescription *kernel, const SumacTarget *target);

/* Of any term. A tensor term has only a shape. */
static inline SumacTiling sumac_kernel_tiling(const SumacKernelDescription *kernel, const SumacTarget *target) {
  if (kernel->term->at_points) return sumac_points_tiling(kernel, target);
  return kernel->tables ? sumac_tiling(kernel, target) : (SumacTiling){.shape = sumac_shape(kernel, target)};
}

static inline SumacShape sumac_kernel_shape(const SumacKernelDescription *kernel, const SumacTarget *target) {
  return sumac_kernel_tiling(kernel, target).shape;
}

#endif
