/* What the kernel of a term at points has beyond a tabulated term's. See kernels/points/stages.h. */
#ifndef SUMAC_CODEGEN_POINTS_H
#define SUMAC_CODEGEN_POINTS_H

#include "codegen/tiling.h"

/* The tables hold the matrices from nodes to modes. The result is one block, which free() releases. */
SumacStatus sumac_points_tables_create(SumacDevice device, const SumacTermDescription *term, SumacTables **tables);

void sumac_write_points(const SumacKernelDescription *kernel, const SumacTarget *target, FILE *out);

/* The floating-point operations of a product at one point. */
double sumac_point_flops(const SumacKernelDescription *kernel);

#endif
