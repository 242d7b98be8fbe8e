/** @file
 *  A geometry is the place and the shape of each cell. A term finds which cells are affine, multilinear or quadratic,
 *  and recomputes their Jacobian in its kernel. It stores that of any other. */
#ifndef SUMAC_GEOMETRY_H
#define SUMAC_GEOMETRY_H

#include <sumac/basis.h>
#include <sumac/restriction.h>

typedef struct SumacGeometryData *SumacGeometry;

/** Describes the cells by the field of their coordinates, which has as many components as `basis` has dimensions.
 *  An embedded curve or surface has up to 3. `coordinates` is the array that `restriction` indexes, on the host.
 *  A cell that has SUMAC_NO_OFFSET throughout, such as one of another shape, cannot be in a term's domain.
 *
 *  The points of a tensor basis matter only to a term in which no field has a basis. With a tabulated basis, all bases
 *  of the geometry's terms are tabulated, at the same points. */
SUMAC_API SumacStatus SumacGeometryCreate(SumacRestriction restriction, SumacBasis basis, const SumacReal *coordinates,
                                          SumacGeometry *geometry);

SUMAC_API void SumacGeometryDestroy(SumacGeometry *geometry);

#endif
