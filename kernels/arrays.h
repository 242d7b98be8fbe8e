/* Kernels that depend on no QFunction and no size, so that one compilation serves everything. */
#include "plan.h"
#include "sums.h"

SUMAC_INLINE long long sumac_restricted_entry(const SumacRestrictArguments *r, long long i) {
  const bool each_has_an_offset = r->offsets && (r->num_components == 1 || r->node_stride != 0);
  if (each_has_an_offset) return r->offsets[i];
  const long long node = i % r->num_nodes, component = i / r->num_nodes % r->num_components;
  const long long element = i / r->num_nodes / r->num_components;
  if (!r->offsets) return element * r->element_stride + component * r->component_stride + node * r->node_stride;
  const int offset = r->offsets[element * r->element_stride + component * r->node_stride + node];
  return offset < 0 ? -1 : offset + component * r->component_stride;
}

SUMAC_INLINE SumacReal sumac_signed(const unsigned char *negated, long long i, SumacReal value) {
  return negated && negated[i] ? -value : value;
}

SUMAC_KERNEL(sumac_restrict, SumacRestrictArguments, r) {
  SUMAC_EACH_ITEM (i, r.count) {
    const long long entry = sumac_restricted_entry(&r, i);
    r.to[i] = entry < 0 ? 0 : sumac_signed(r.negated, i, r.from[entry]);
  }
}

SUMAC_KERNEL(sumac_scatter, SumacRestrictArguments, r) {
  SUMAC_EACH_ITEM (i, r.count) {
    const long long entry = sumac_restricted_entry(&r, i);
    if (entry >= 0) sumac_atomic_add_directly(r.directly, r.to + entry, sumac_signed(r.negated, i, r.from[i]));
  }
}

SUMAC_KERNEL(sumac_scatter_by_map, SumacRestrictArguments, r) {
  SUMAC_EACH_ITEM (i, r.count) {
    const long long entry = sumac_restricted_entry(&r, i);
    if (entry >= r.length)
      r.scratch[entry - r.length] = sumac_signed(r.negated, i, r.from[i]);
    else if (entry >= 0)
      r.to[entry] += sumac_signed(r.negated, i, r.from[i]);
  }
}

SUMAC_KERNEL(sumac_sum, SumacSumArguments, s) {
  SUMAC_EACH_ITEM (i, s.count) {
    const SumacSumGroup group = s.groups[i / SUMAC_SUM_GROUP];
    const int target = s.targets[i];
    if (target >= 0) s.out[target] = sumac_add_contributions(group, s.contributions, i, s.add ? s.out[target] : 0);
  }
}

SUMAC_KERNEL(sumac_contract, SumacContractArguments, c) {
  const int size = c.outer * c.rows * c.inner;
  SUMAC_EACH_ITEM (i, c.count) {
    const long long item = i / size;
    const int at = (int)(i % size), inner = at % c.inner, row = at / c.inner % c.rows, outer = at / c.inner / c.rows;
    const SumacReal *from = c.from + item * c.from_item_stride + outer * c.columns * c.inner + inner;
    SumacReal *to = c.to + item * c.to_item_stride + at;
    SumacReal sum = c.add ? *to : 0;
    for (int k = 0; k < c.columns; k++) sum += c.matrix[row * c.row_stride + k * c.column_stride] * from[k * c.inner];
    *to = sum;
  }
}
