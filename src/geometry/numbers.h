/* A cell's geometry at a term's points, and in the forms that kernels read. See kernels/term/geometry.h. */
#ifndef SUMAC_GEOMETRY_NUMBERS_H
#define SUMAC_GEOMETRY_NUMBERS_H

#include "basis/modes.h"
#include "geometry/geometry.h"

/* Tables and work arrays for one geometry and one set of points, which a tabulated one has itself. It is one block,
 * which free() releases. */
typedef struct SumacSampler SumacSampler;
SumacStatus sumac_sampler_create(SumacGeometry geometry, const SumacSamples *points, SumacSampler **sampler);

/* Gives the cheapest kind of geometry that serves the cell or its face. Fails, naming the cell, unless det J has
 * the sign of its orientation at their points. */
SumacStatus sumac_check_cell(SumacSampler *sampler, SumacIndex cell, int face, SumacGeometryKind *kind);

/* Whether a kernel's numbers are values at its points, rather than the coefficients of the cell's map. */
static inline bool sumac_numbers_are_sampled(const SumacKernelDescription *kernel) {
  return !kernel->term->at_points && (kernel->geometry == SUMAC_GEOMETRY_STORED || kernel->tables);
}

/* Writes the cell's numbers for a kernel, `stride` apart. */
void sumac_cell_numbers(SumacSampler *sampler, const SumacKernelDescription *kernel, SumacIndex cell, SumacFrame frame,
                        int stride, SumacReal *numbers);

/* Fails for a tabulated geometry with no polynomials. */
SumacStatus sumac_geometry_modes(SumacGeometry geometry, SumacModes *modes);

/* A cell's map as [coordinate][mode], less a point of the cell, and then that point. `work` has room for its nodes. */
void sumac_cell_in_modes(SumacGeometry geometry, const SumacModes *modes, SumacIndex cell, SumacReal *work,
                         SumacReal *numbers);

#endif
