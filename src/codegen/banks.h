/* The layout of a cell's work arrays in a GPU's shared memory. */
#ifndef SUMAC_CODEGEN_BANKS_H
#define SUMAC_CODEGEN_BANKS_H

#include "codegen/shape.h"

/* No layout takes more numbers than this. */
SumacSize sumac_most_cell_work(int jets, const int extents[3]);

/* Sets the shape's cube, plane and cell_work. With `search` it takes the order and the padding of the axes that leave
 * the fewest bank conflicts. */
void sumac_lay_out_work(const int extents[3], bool is_worth_a_search, SumacShape *shape);

#endif
