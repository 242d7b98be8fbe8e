/* The numbers that the kernels of a tabulated term read, for the cell or for one face. */
#ifndef SUMAC_CODEGEN_TABLES_H
#define SUMAC_CODEGEN_TABLES_H

#include "codegen/description.h"

/* `numbers` holds the face's normal, the weights, each point's place less the first one's, and then the spaces' tables.
 * A table is [point][component][the value if it is taken, then the derivatives if they are][node]. */
struct SumacTables {
  int num_points;
  bool is_condensed;
  int weights_at, places_at, at[SUMAC_MAX_FIELDS]; /* The last by space, or SUMAC_NONE where it lies at the points. */
  SumacSize length;
  SumacReal numbers[];
};

/* Rows start at even places, so that a GPU can load two numbers at once. */
static inline int sumac_table_stride(int num_nodes) { return num_nodes + num_nodes % 2; }

static inline int sumac_table_rows(const SumacTermDescription *term, int space) {
  const SumacFieldDescription *field = &term->fields[space];
  return field->width * (field->values + field->derivatives * term->cell_dim);
}

/* The result is one block, which free() releases. `kernel` has no tables yet. */
SumacStatus sumac_tables_create(SumacDevice device, const SumacKernelDescription *kernel, SumacTables **tables);

#endif
