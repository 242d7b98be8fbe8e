/** @file
 *  Points that lie anywhere in the cells, in any number, and the restrictions, bases and terms at them.
 *
 *  A slot holds one point of one cell. Each cell has a range of slots, and those that it does not use are padding,
 *  which is never read. A point has a number, by which arrays at the points are indexed. It may be in several cells. */
#ifndef SUMAC_POINTS_H
#define SUMAC_POINTS_H

#include <sumac/term.h>

typedef struct SumacPointsData *SumacPoints;

/** The reference cells in which a tabulated basis can be evaluated anywhere. All lie in [-1, 1]ᵈ. */
typedef enum {
  SUMAC_CELL_BOX = 0,
  SUMAC_CELL_SIMPLEX = 1, /**< With a vertex at (-1, ..., -1), and edges of length 2 from there along the axes. */
  SUMAC_CELL_PRISM = 2    /**< That triangle, times [-1, 1] in the third coordinate. */
} SumacCell;

/** Gives a basis's functions at `points[point][reference coordinate]`, as `values[point][node][component]`. Any result
 *  but 0 is a failure. */
typedef int SumacBasisFn(void *context, int num_points, const SumacReal *points, SumacReal *values);

/** Lets a tabulated basis serve at any point, as a tensor basis does. Its functions are polynomials of `degree`, at
 *  most 16: in each coordinate of a box, in all of a simplex together, and in a prism's triangle and its height.
 *  `evaluate` is called once, before this returns, and must agree with the basis's table. */
SUMAC_API SumacStatus SumacBasisSetPolynomials(SumacBasis basis, SumacCell cell, int degree, SumacBasisFn *evaluate,
                                               void *context);

/** Finds `reference[point][reference coordinate]` for `positions[point][coordinate]` in one cell, by Newton's method.
 *  `inside[point]` tells whether the cell has the point, to 1e-6 in the reference cell. If not, or if the position is
 *  not finite, its reference coordinates mean nothing. */
SUMAC_API SumacStatus SumacGeometryLocate(SumacGeometry geometry, SumacIndex cell, SumacIndex num_points,
                                          const SumacReal *positions, SumacReal *reference, bool *inside);

/** Creates a set with no points yet, in the cells of `geometry`. */
SUMAC_API SumacStatus SumacPointsCreate(SumacGeometry geometry, SumacPoints *points);

SUMAC_API void SumacPointsDestroy(SumacPoints *points);

/** Replaces the points. All that was made from them follows at its next use, and compiles nothing.
 *
 *  | Array       | By               | Holds                                                | If NULL    |
 *  |-------------|------------------|------------------------------------------------------|------------|
 *  | `offsets`   | cell, and 1 more | a cell's first slot, from 0 on; the last ends them   |            |
 *  | `counts`    | cell             | how many of its slots a cell uses, from its first on | all        |
 *  | `numbers`   | slot             | the point's number                                   | the slot's |
 *  | `reference` | slot, coordinate | its place in the reference cell                      |            |
 *  | `weights`   | slot             | its weight, such as a volume or a mass               | 1          |
 *
 *  Points that are refused leave the old ones in place. */
SUMAC_API SumacStatus SumacPointsSet(SumacPoints points, const SumacIndex *offsets, const SumacIndex *counts,
                                     const SumacIndex *numbers, const SumacReal *reference, const SumacReal *weights);

/** Creates the restriction of an array with room for the points numbered below `capacity`. That is [point][component]
 *  if `interlaced`, and otherwise [component][point]. Its element values are [slot][component], and padding is to them
 *  as SUMAC_NO_OFFSET is. */
SUMAC_API SumacStatus SumacRestrictionCreateAtPoints(SumacPoints points, SumacIndex capacity, int num_components,
                                                     bool interlaced, SumacRestriction *restriction);

/** Evaluates `at_nodes[cell][component][node]` in the reference cell. SUMAC_VALUE gives `at_slots[slot][component]`,
 *  and SUMAC_GRADIENT `at_slots[slot][component][dim]`, with zeros for padding. Both are in the device's memory.
 *  Functions with several components need `num_components` = 1, and give those in its place. */
SUMAC_API SumacStatus SumacBasisApplyAtPoints(SumacBasis basis, SumacPoints points, SumacEvaluation evaluation,
                                              SumacMode mode, int num_components, const SumacReal *at_nodes,
                                              SumacReal *at_slots);

/** Applies the transpose of that, summing in the same order on every call. No weight enters. */
SUMAC_API SumacStatus SumacBasisApplyTransposeAtPoints(SumacBasis basis, SumacPoints points, SumacEvaluation evaluation,
                                                       SumacMode mode, int num_components, const SumacReal *at_slots,
                                                       SumacReal *at_nodes);

/** Creates a term that is a sum over the points. An output with a basis gets the point's weight, and no measure of the
 *  cell. The bases' own points and weights do not matter, and tensor bases may be mixed with others. A field with no
 *  basis has a restriction at these points, and a stored output needs each point to be in one cell only. */
SUMAC_API SumacStatus SumacTermCreateAtPoints(SumacPoints points, SumacQFunction qfunction, SumacLinearity linearity,
                                              SumacTerm *term);

#endif
