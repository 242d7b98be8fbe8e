/** @file
 *  What only the plugin says of a term. */
#ifndef SUMAC_PRIVATE_TERMS_H
#define SUMAC_PRIVATE_TERMS_H

#include <sumac/operator.h>

/** For a fast diagonalization: the term's tensor bases take the nodes of each direction to its points by a copy of
 * `matrix[point][node]`, and not by interpolation. They have `size` nodes and as many points, on cells, and are asked
 * only for values. */
SUMAC_API void SumacTermSetModes(SumacTerm term, int size, const SumacReal *matrix);

/** The first so many reference coordinates are those of a simplex, whose SUMAC_METRIC then has the same value for every
 *  order of its vertices. */
SUMAC_API void SumacTermSetSimplexDim(SumacTerm term, int simplex_dim);

/** Gives each face of the term a second cell: that of `outside` with the same number. Both cells have the face under
 * the same number and with the same map, and their geometries have the same basis. */
SUMAC_API void SumacTermSetOutside(SumacTerm term, SumacGeometry outside);

/** With 2, each field that is added from now on is taken from both cells. Its restriction then has the components
 *  [component][side], and its array in the QFunction is [side][value]. */
SUMAC_API void SumacTermSetSides(SumacTerm term, int sides);

/** SumacOperatorAssemble() for the items that run in SUMAC_PHASE_GHOSTS, among which are all that take ghosts. */
SUMAC_API SumacStatus SumacOperatorAssembleByGhosts(SumacOperator op, SumacElementMatrixFn *receive, void *context);

#endif
