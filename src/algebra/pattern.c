/* The patterns of transposes and products, on the host. Their time is that of the entries: nothing is sorted. */
#include "algebra/algebra.h"

void SumacEntriesFree(SumacEntries *entries) {
  free(entries->starts);
  free(entries->indices);
  free(entries->values);
  *entries = (SumacEntries){0};
}

SumacStatus sumac_pattern_transpose(SumacDevice device, const SumacEntries *pattern, SumacEntries *transpose) {
  const SumacIndex count = pattern->columns.count, *indices = pattern->indices;
  *transpose = (SumacEntries){.rows = pattern->columns, .columns = pattern->rows};
  SUMAC_NEW(device, (SumacSize)count + 2, transpose->starts);
  SumacSize *ends = transpose->starts + 1; /* Each begins as its row's start. */
  for (SumacSize k = 0; k < pattern->starts[pattern->rows.count]; k++)
    if (indices[k] >= 0) ends[indices[k] + 1]++;
  for (SumacIndex row = 0; row < count; row++) ends[row + 1] += ends[row];
  SUMAC_NEW(device, ends[count], transpose->indices);
  for (SumacIndex row = 0; row < pattern->rows.count; row++)
    for (SumacSize k = pattern->starts[row]; k < pattern->starts[row + 1]; k++)
      if (indices[k] >= 0) transpose->indices[ends[indices[k]]++] = row;
  return SUMAC_SUCCESS;
}

/* Counts the product's blocks, and lists them too once it has room for one more. `seen` starts as zeros. Whether a
 * block is new is no branch, since a processor could not predict that. */
static void walk_product(const SumacEntries *left, const SumacEntries *right, SumacIndex *restrict seen,
                         SumacEntries *product) {
  SumacIndex *restrict found = product->indices;
  SumacSize count = 0;
  for (SumacIndex row = 0; row < left->rows.count; row++) {
    for (SumacSize k = left->starts[row]; k < left->starts[row + 1]; k++) {
      const SumacIndex *end = right->indices + right->starts[left->indices[k] + 1];
      for (const SumacIndex *column = right->indices + right->starts[left->indices[k]]; column < end; column++) {
        if (*column < 0) continue;
        if (found) found[count] = *column;
        count += seen[*column] != row + 1;
        seen[*column] = row + 1;
      }
    }
    product->starts[row + 1] = count;
  }
}

SumacStatus sumac_pattern_multiply(SumacDevice device, const SumacEntries *left, const SumacEntries *right,
                                   SumacEntries *product) {
  SUMAC_SCOPED SumacIndex *seen = NULL;
  *product = (SumacEntries){.rows = left->rows, .columns = right->columns};
  SUMAC_NEW(device, right->columns.count, seen);
  SUMAC_NEW(device, (SumacSize)left->rows.count + 1, product->starts);
  walk_product(left, right, seen, product);
  SUMAC_NEW(device, product->starts[left->rows.count] + 1, product->indices);
  memset(seen, 0, (size_t)right->columns.count * sizeof *seen);
  walk_product(left, right, seen, product);
  return SUMAC_SUCCESS;
}
