/* The steps between the sorts that plan a deterministic sum. src/restriction/plan.c and patches.c run them. */
#include "sort.h"

SUMAC_KERNEL(sumac_list_entries, SumacListArguments, l) {
  const SumacSlot slot = l.source.slot;
  SUMAC_EACH_ITEM (i, l.count) {
    const int row = (int)i / l.source.num_nodes, node = (int)i % l.source.num_nodes;
    const int element = row / l.source.num_components, c = row % l.source.num_components;
    const long long first = element * slot.element_stride;
    const long long offset =
        slot.offsets ? slot.offsets[first + c * slot.node_stride + node] : first + node * slot.node_stride;
    l.entries[i] = offset < 0 ? l.length : (int)(offset + c * slot.component_stride);
    l.numbers[i] = l.first + (int)i;
  }
}

SUMAC_INLINE int sumac_count_contributions(const SumacPlanArguments *p, long long entry) {
  return p->starts[entry + 1] - p->starts[entry];
}

SUMAC_INLINE int sumac_class_of(const SumacPlanArguments *p, int entry) {
  return (entry < p->owned ? 0 : *p->most + 1) + sumac_count_contributions(p, entry);
}

SUMAC_KERNEL(sumac_key_by_chunk, SumacPlanArguments, p) {
  SUMAC_EACH_ITEM (entry, p.length) {
    const int count = sumac_count_contributions(&p, entry);
    p.keys[entry] = count > 0 ? p.numbers[p.starts[entry]] / p.chunk : 0;
    p.order[entry] = (int)entry;
#if SUMAC_GPU
    if (count > *p.most) atomicMax(p.most, count);
#else
    if (count > *p.most) *p.most = count;
#endif
  }
}

SUMAC_KERNEL(sumac_key_by_class, SumacPlanArguments, p) {
  SUMAC_EACH_ITEM (k, p.length) p.keys[k] = sumac_class_of(&p, p.order[k]);
}

SUMAC_KERNEL(sumac_place_entries, SumacPlanArguments, p) {
  SUMAC_EACH_ITEM (k, p.length) {
    const SumacSumClass kind = p.classes[p.keys[k]];
    const int entry = p.order[k], i = (int)k - kind.start, is_ghost = entry >= p.owned;
    p.places[entry] = kind.stride > 0 ? p.owned + kind.first + i : entry;
    if (kind.stride == 0) continue;
    int *targets = p.targets[is_ghost] + kind.first_target;
    targets[i] = entry - is_ghost * p.owned;
    for (int rest = kind.size; i + 1 == kind.size && rest < kind.stride; rest++) targets[rest] = -1;
    const SumacSumGroup group = {kind.first + i, kind.stride, kind.unfolded};
    if (i % SUMAC_SUM_GROUP == 0) p.groups[is_ghost][(kind.first_target + i) / SUMAC_SUM_GROUP] = group;
  }
}

SUMAC_KERNEL(sumac_place_contributions, SumacPlanArguments, p) {
  SUMAC_EACH_ITEM (k, p.count) {
    const int entry = p.entries[k];
    p.map[p.numbers[k]] =
        entry == p.length ? -1
                          : p.places[entry] + ((int)k - p.starts[entry]) * p.classes[sumac_class_of(&p, entry)].stride;
  }
}

SUMAC_KERNEL(sumac_check_map, SumacMapArguments, m) {
  SUMAC_EACH_ITEM (i, m.count) {
    const int c = (int)i / m.nodes % m.components, first = m.from[i - c * m.nodes];
    if (m.from[i] != (first < 0 ? -1 : first + (long long)c * m.stride)) *m.is_irregular = 1;
  }
}

SUMAC_KERNEL(sumac_copy_map, SumacMapArguments, m) {
  const int size = m.kept * m.nodes;
  SUMAC_EACH_ITEM (i, m.count) m.to[i * m.step] = m.from[(int)i / size * m.components * m.nodes + (int)i % size];
}

SUMAC_KERNEL(sumac_invert_targets, SumacMapArguments, m) {
  SUMAC_EACH_ITEM (i, m.count)
    if (m.from[i] >= 0) m.to[m.from[i]] = (int)i + 1;
}

SUMAC_KERNEL(sumac_key_by_patch, SumacPatchArguments, p) {
  SUMAC_EACH_ITEM (k, p.count) p.heads[k] = p.numbers[k] / p.size;
}

SUMAC_INLINE bool sumac_repeats_entry(const SumacPatchArguments *p, long long k) {
  return k < p->count && (int)k % p->size > 0 && p->offsets[p->numbers[k]] == p->offsets[p->numbers[k - 1]];
}

SUMAC_KERNEL(sumac_mark_heads, SumacPatchArguments, p) {
  SUMAC_EACH_ITEM (k, p.count + 1) {
    const bool has_entry = k < p.count && p.offsets[p.numbers[k]] >= 0;
    p.heads[k] = has_entry && !sumac_repeats_entry(&p, k);
    if (k < p.count) p.places[p.numbers[k]] = has_entry ? (int)k % p.size : -1;
  }
}

SUMAC_KERNEL(sumac_write_patches, SumacPatchArguments, p) {
  SUMAC_EACH_ITEM (k, p.count + 1) {
    const int record = p.first_record + p.heads[k] * p.width, place = (int)k % p.size;
    if (place == 0 || k == p.count) p.patches[(k + p.size - 1) / p.size] = record;
    if (k == p.count || p.heads[k + 1] == p.heads[k]) continue;
    int length = 1;
    while (sumac_repeats_entry(&p, k + length)) length++;
    for (int c = 0; c < p.width; c++) {
      const SumacPatchSum sum = {(unsigned short)(place + c * p.size), (unsigned short)length,
                                 p.offsets[p.numbers[k]] + c * p.stride};
      ((SumacPatchSum *)p.patches)[record + c] = sum;
    }
  }
}

/* Sets the first of the entries if an element takes an entry twice. */
SUMAC_KERNEL(sumac_find_repeats, SumacListArguments, l) {
  const SumacSlot slot = l.source.slot;
  SUMAC_EACH_ITEM (i, l.count) {
    const int row = (int)i / l.source.num_nodes, node = (int)i % l.source.num_nodes, c = row % l.source.num_components;
    const int *offsets = slot.offsets + row / l.source.num_components * slot.element_stride;
    const int offset = offsets[c * slot.node_stride + node];
    bool repeats = false;
    for (int other = 0; offset >= 0 && other <= c; other++) {
      const long long wanted = offset + (c - other) * slot.component_stride;
      for (int n = 0; n < (other < c ? l.source.num_nodes : node); n++)
        repeats |= offsets[other * slot.node_stride + n] == wanted;
    }
    if (repeats) *l.entries = 1;
  }
}
