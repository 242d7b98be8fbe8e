#include "restriction/packed.h"

/* The components that have offsets of their own. */
static int count_tables(SumacRestriction r) { return sumac_restriction_is_by_component(r) ? r->num_components : 1; }

static SumacHash hash_order(SumacRestriction r, const SumacPackingOrder *order) {
  const int sizes[] = {order->count, order->lanes, order->num_faces, order->faces != NULL};
  SumacHash hash = sumac_hash(SUMAC_HASH_SEED, sizes, sizeof sizes);
  hash = sumac_hash(hash, order->nodes, (size_t)order->num_faces * r->num_nodes * sizeof *order->nodes);
  if (order->faces) hash = sumac_hash(hash, order->faces, (size_t)order->count * sizeof *order->faces);
  return sumac_hash(hash, order->elements, (size_t)order->count * sizeof *order->elements);
}

static SumacStatus remember_order(SumacRestriction r, const SumacPackingOrder *order, SumacPackedOffsets *p) {
  const SumacIndex *elements = order->elements;
  SumacIndex count = 0;
  for (SumacIndex i = 0; i < order->count; i++) count += i == 0 || elements[i] != elements[i - 1] + 1;
  SUMAC_NEW(r->device, count, p->runs);
  SUMAC_NEW(r->device, r->num_nodes, p->nodes);
  memcpy(p->nodes, order->nodes, (size_t)r->num_nodes * sizeof *p->nodes);
  for (SumacIndex i = 0; i < order->count; i++) {
    if (i == 0 || elements[i] != elements[i - 1] + 1) p->runs[p->num_runs++].first = elements[i];
    p->runs[p->num_runs - 1].count++;
  }
  return SUMAC_SUCCESS;
}

static SumacStatus pack_offsets(SumacRestriction r, const SumacPackingOrder *order, SumacPackedOffsets *p) {
  const int tables = count_tables(r), nodes = r->num_nodes, lanes = order->lanes;
  const SumacSize padded = sumac_divide_up(order->count, lanes) * lanes, step = (SumacSize)nodes * lanes;
  SUMAC_SCOPED SumacIndex *offsets = NULL;
  SUMAC_SCOPED unsigned char *signs = NULL;
  SUMAC_TRY(sumac_restriction_restore_offsets(r));
  SUMAC_NEW(r->device, padded * tables * nodes, offsets);
  if (r->negated) SUMAC_NEW(r->device, padded * nodes, signs);
  for (SumacSize i = 0; i < padded; i++) {
    const SumacSize item = SUMAC_MIN(i, order->count - 1);
    const SumacIndex element = order->elements[item];
    const int *node = order->nodes + (SumacSize)(order->faces ? order->faces[item] : 0) * nodes;
    SumacSize to = i / lanes * tables * step + i % lanes;
    for (int c = 0; c < tables; c++) {
      for (int n = 0; n < nodes; n++, to += lanes) {
        offsets[to] = (SumacIndex)sumac_restriction_entry(r, element, c, node[n]);
        if (signs) signs[to] = r->negated[(SumacSize)element * nodes + node[n]];
      }
    }
  }
  SUMAC_TRY(sumac_buffer_upload(r->device, padded * tables * nodes * (SumacSize)sizeof *offsets, offsets, &p->offsets));
  if (signs) SUMAC_TRY(sumac_buffer_upload(r->device, padded * nodes, signs, &p->signs));
  p->shared.bytes = p->offsets.bytes + p->signs.bytes;
  p->slot = (SumacSlot){.offsets = p->offsets.data,
                        .negated = p->signs.data,
                        .element_stride = tables * step,
                        .component_stride = r->component_stride,
                        .node_stride = tables > 1 ? step : 0};
  return order->faces ? SUMAC_SUCCESS : remember_order(r, order, p);
}

SumacStatus sumac_packed_get(SumacRestriction restriction, const SumacPackingOrder *order,
                             SumacPackedOffsets **packed) {
  const SumacHash key = hash_order(restriction, order);
  *packed = sumac_shared_find(restriction->packings, key);
  if (*packed) return SUMAC_SUCCESS;
  SUMAC_NEW(restriction->device, 1, *packed);
  **packed = (SumacPackedOffsets){.shared = {.references = 1},
                                  .count = order->count,
                                  .num_nodes = restriction->num_nodes,
                                  .num_components = restriction->num_components,
                                  .lanes = order->lanes};
  const SumacStatus status = pack_offsets(restriction, order, *packed);
  if (status == SUMAC_SUCCESS)
    sumac_shared_insert(&restriction->packings, key, &(*packed)->shared);
  else
    sumac_packed_release(restriction->device, packed);
  return status;
}

void sumac_packed_release(SumacDevice device, SumacPackedOffsets **packed) {
  SumacPackedOffsets *p = *packed;
  *packed = NULL;
  if (!p || !sumac_shared_release(&p->shared)) return;
  sumac_shared_clear(&p->plans);
  sumac_buffer_free(device, &p->offsets);
  sumac_buffer_free(device, &p->signs);
  free(p->nodes);
  free(p->runs);
  free(p);
}

/* An element with no entry at all, such as a cell of another shape, need not be packed. */
static SumacStatus are_all_packed(SumacRestriction r, SumacPackedOffsets *const packed[SUMAC_MOST_KEPT], bool *all) {
  SUMAC_SCOPED bool *is_packed = NULL;
  SUMAC_NEW(r->device, r->num_elements, is_packed);
  for (int k = 0; k < SUMAC_MOST_KEPT && packed[k]; k++)
    for (SumacIndex i = 0; i < packed[k]->num_runs; i++)
      memset(is_packed + packed[k]->runs[i].first, true, (size_t)packed[k]->runs[i].count);
  *all = true;
  for (SumacIndex element = 0; element < r->num_elements && *all; element++)
    for (SumacSize i = 0; i < r->element_stride && !is_packed[element]; i++)
      *all &= r->offsets[element * r->element_stride + i] == SUMAC_NO_OFFSET;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_restriction_drop_offsets(SumacRestriction restriction,
                                           SumacPackedOffsets *const packed[SUMAC_MOST_KEPT]) {
  SumacRestriction r = restriction;
  bool replaces = false;
  if (!r->offsets || r->stays_on_host) return SUMAC_SUCCESS;
  if (packed[0]) SUMAC_TRY(are_all_packed(r, packed, &replaces));
  for (int k = 0; k < SUMAC_MOST_KEPT && replaces; k++) {
    if (packed[k]) packed[k]->shared.references++;
    sumac_packed_release(r->device, &r->kept[k]);
    r->kept[k] = packed[k];
  }
  if (!r->kept[0]) return SUMAC_SUCCESS;
  free(r->offsets);
  r->offsets = NULL;
  return SUMAC_SUCCESS;
}

static SumacStatus unpack_offsets(SumacRestriction r, const SumacPackedOffsets *p, SumacIndex *offsets) {
  SUMAC_SCOPED void *copy = NULL;
  const bool is_on_host = !sumac_target_is_gpu(sumac_device_target(r->device));
  if (!is_on_host) SUMAC_TRY(sumac_buffer_download(r->device, &p->offsets, &copy));
  const SumacIndex *all = is_on_host ? p->offsets.data : copy;
  SumacSize item = 0;
  for (const SumacElementRun *run = p->runs; run < p->runs + p->num_runs; run++) {
    for (SumacIndex element = run->first; element < run->first + run->count; element++, item++) {
      const SumacIndex *from = all + item / p->lanes * p->slot.element_stride + item % p->lanes;
      for (int c = 0; c < count_tables(r); c++)
        for (int n = 0; n < r->num_nodes; n++, from += p->lanes)
          offsets[element * r->element_stride + c * r->node_stride + p->nodes[n]] = *from;
    }
  }
  return SUMAC_SUCCESS;
}

SumacStatus sumac_restriction_unpack_offsets(SumacRestriction restriction, SumacIndex *offsets) {
  SumacRestriction r = restriction;
  const SumacSize count = r->num_elements * r->element_stride;
  for (SumacSize i = 0; i < count; i++) offsets[i] = SUMAC_NO_OFFSET;
  for (int k = 0; k < SUMAC_MOST_KEPT && r->kept[k]; k++) SUMAC_TRY(unpack_offsets(r, r->kept[k], offsets));
  return SUMAC_SUCCESS;
}

SumacStatus sumac_restriction_restore_offsets(SumacRestriction restriction) {
  SumacRestriction r = restriction;
  if (r->offsets || r->is_strided) return SUMAC_SUCCESS;
  SUMAC_SCOPED SumacIndex *offsets = NULL;
  SUMAC_NEW(r->device, r->num_elements * r->element_stride, offsets);
  SUMAC_TRY(sumac_restriction_unpack_offsets(r, offsets));
  r->offsets = offsets;
  offsets = NULL;
  return SUMAC_SUCCESS;
}
