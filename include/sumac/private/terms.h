/** @file
 *  What only the plugin says of a term. */
#ifndef SUMAC_PRIVATE_TERMS_H
#define SUMAC_PRIVATE_TERMS_H

#include <sumac/term.h>

/** For a fast diagonalization: the term's tensor bases take the nodes of each direction to its points by a copy of
 * `matrix[point][node]`, and not by interpolation. They have `size` nodes and as many points, on cells, and are asked
 * only for values. */
SUMAC_API void SumacTermSetModes(SumacTerm term, int size, const SumacReal *matrix);

/** The first so many reference coordinates are those of a simplex, whose SUMAC_METRIC then has the same value for every
 *  order of its vertices. */
SUMAC_API void SumacTermSetSimplexDim(SumacTerm term, int simplex_dim);

#endif
