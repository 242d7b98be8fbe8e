/* A cell's geometry at a term's points, and in the form that kernels/term/geometry.h reads. */
#ifndef SUMAC_GEOMETRY_NUMBERS_H
#define SUMAC_GEOMETRY_NUMBERS_H

#include "geometry/geometry.h"

/* Tables and work arrays for one geometry and one set of points, which a tabulated one has itself. It is one block,
 * which free() releases. */
typedef struct SumacSampler SumacSampler;
SumacStatus sumac_sampler_create(SumacGeometry geometry, const SumacSamples *points, SumacSampler **sampler);

/* Gives the cheapest kind of geometry that serves the cell or its face. Fails, naming the cell, unless det J has
 * the sign of its orientation at their points. */
SumacStatus sumac_check_cell(SumacSampler *sampler, SumacIndex cell, int face, SumacGeometryKind *kind);

/* Writes the cell's numbers for a kernel, `stride` apart. */
void sumac_cell_numbers(SumacSampler *sampler, const SumacKernelDescription *kernel, SumacIndex cell, SumacFrame frame,
                        int stride, SumacReal *numbers);

#endif
