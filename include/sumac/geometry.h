/** @file
 *  A geometry is the place and the shape of each cell. A term finds which cells are affine, multilinear or quadratic,
 *  and recomputes their Jacobian in its kernel. It stores that of any other.
 *
 *  Terms and operators on the same cells of a geometry share these numbers where they need the same ones. So that they
 *  can, a cell that takes ghosts in one operator runs with such cells in all that are set up later. That can change the
 *  rounding of their sums, but it is the same in every run. */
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
 *  of the geometry's terms are tabulated, at the same points.
 *
 *  A term refuses, by its number, a cell of its domain in which det J is not positive at its points. */
SUMAC_API SumacStatus SumacGeometryCreate(SumacRestriction restriction, SumacBasis basis, const SumacReal *coordinates,
                                          SumacGeometry *geometry);

/** The same for a mesh in which the cells with `mirrored[cell]` have a negative det J, as clockwise triangles do.
 *  A term refuses a cell whose det J has the other sign. Embedded cells have no sign, and ignore both arguments.
 *
 *  A mirrored cell has the measure |det J| and outward normals, and Piola maps keep the sign of det J. A QFunction that
 *  works in reference space, by SUMAC_JACOBIAN, SUMAC_MAPPING_NONE or libCEED's form, sees the cell's first reference
 *  coordinate reversed, and so a positive determinant.
 *
 *  With `signed_measure` nothing is reversed, and the measure and SUMAC_DETERMINANT of a cell are det J, sign and all.
 *  That reproduces codes that integrate so. */
SUMAC_API SumacStatus SumacGeometryCreateMirrored(SumacRestriction restriction, SumacBasis basis,
                                                  const SumacReal *coordinates, const bool *mirrored,
                                                  bool signed_measure, SumacGeometry *geometry);

SUMAC_API void SumacGeometryDestroy(SumacGeometry *geometry);

#endif
