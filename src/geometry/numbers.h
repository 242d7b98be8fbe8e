/* A cell's geometry at a term's points, and in the form that kernels/term/geometry.h reads. */
#ifndef SUMAC_GEOMETRY_NUMBERS_H
#define SUMAC_GEOMETRY_NUMBERS_H

#include "geometry/geometry.h"

/* Tables and work arrays for one geometry and one set of points. It is one block, which free() releases. */
typedef struct SumacSampler SumacSampler;
SumacStatus sumac_sampler_create(SumacGeometry geometry, const SumacSamples *points, SumacSampler **sampler);

/* Fails, naming the cell, unless det J is positive at the points of the cell or of its face. */
SumacStatus sumac_check_cell(SumacSampler *sampler, SumacIndex cell, int face);

/* Writes the cell's numbers for a kernel, `stride` apart. */
void sumac_cell_numbers(SumacSampler *sampler, const SumacKernelDescription *kernel, SumacIndex cell, SumacFrame frame,
                        int stride, SumacReal *numbers);

#endif
