/* How a kernel is laid over the hardware. This follows from the description and the target alone, never from a timing.
 */
#ifndef SUMAC_CODEGEN_SHAPE_H
#define SUMAC_CODEGEN_SHAPE_H

#include "codegen/description.h"

/* Steps in a work array, in SumacLanes. */
typedef struct {
  int jet, axis[3];
} SumacLayout;

typedef struct {
  int jets;         /* Arrays in the cube and in the plane. */
  int longest_line; /* Of nodes or points. */
  int nodes[3];     /* The most that a space of this kernel has. */
  int points[3];
  int components, component_jets; /* Of the space with the most components. */
  bool in_registers;              /* A line's jets stay in registers, so the loop over its points is unrolled. */
  bool in_plane;                  /* They stay in the plane. With neither, they are on the stack. */
  bool own_plane; /* One thread takes a plane through the middle stages. Otherwise it lies in the cube. */
  SumacLayout cube, plane;
  SumacSize cell_work;

  int cells, threads; /* Of a block. The CPU has no threads. */
  bool is_patch;      /* The block sums its cells' shared nodes. */
  int number_bytes;   /* Of a SumacReal. */
  int resident_blocks, rounds_at_once;
  bool work_is_shared;
  int shared_bytes;
} SumacShape;

/* Of a tensor term. */
SumacShape sumac_shape(const SumacKernelDescription *kernel, const SumacTarget *target);

/* Whether a term is so large that inlining its QFunction, or repeating that for each component of a diagonal, would
 * take long to compile and gain little. See kernels/term/call.h and kernels/term/diagonal.h. */
bool sumac_keeps_values_in_memory(const SumacTermDescription *term, const SumacTarget *target);
bool sumac_rolls_diagonal(const SumacTermDescription *term);

/* The blocks that fit on one unit of a GPU, if a thread is to have about so many registers. */
int sumac_count_resident_blocks(const SumacTarget *target, int planned_registers, const SumacShape *shape);

#endif
