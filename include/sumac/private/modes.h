/** @file
 *  Terms whose points stand for the modes of a fast diagonalization. */
#ifndef SUMAC_PRIVATE_MODES_H
#define SUMAC_PRIVATE_MODES_H

#include <sumac/term.h>

/** The term's tensor bases take the nodes of each direction to its points by a copy of `matrix[point][node]`, and not
 * by interpolation. They have `size` nodes and as many points, on cells, and are asked only for values. */
SUMAC_API void SumacTermSetModes(SumacTerm term, int size, const SumacReal *matrix);

#endif
