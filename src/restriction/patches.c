/* The sums within patches. Each is then one contribution to the plan. See kernels/term/patch.h. */
#include "restriction/plan.h"
#include "restriction/sort.h"

/* Puts the numbers of the offsets in the order of their patches, and within a patch in that of their entries. */
static SumacStatus sort_offsets(SumacDevice device, SumacSize length, int *numbers, SumacPatchArguments *p) {
  SumacListArguments list = {.source = {{.offsets = p->offsets, .element_stride = 1}, (int)p->count, 1, 1},
                             .entries = p->heads,
                             .numbers = numbers,
                             .count = p->count,
                             .length = (int)length};
  SUMAC_TRY(sumac_arrays_run(device, "sumac_list_entries", p->count, &list));
  SUMAC_TRY(sumac_sort(device, p->count, length, p->heads, numbers));
  SUMAC_TRY(sumac_arrays_run(device, "sumac_key_by_patch", p->count, p));
  return sumac_sort(device, p->count, (p->count - 1) / p->size, p->heads, numbers);
}

SumacStatus sumac_patches_create(SumacDevice device, SumacWriter writer, SumacSize length, SumacScatterMap *map,
                                 SumacContributions *sums) {
  const SumacSlot slot = writer.packed->slot;
  const SumacSize count = writer.packed->count * slot.element_stride;
  const SumacSize num_patches = sumac_divide_up(writer.packed->count, writer.patch);
  SUMAC_SCOPED_INTEGERS work = {0};
  SUMAC_TRY(sumac_integers_create(device, count + sumac_scan_room(count + 1), &work));
  SUMAC_TRY(sumac_buffer_reserve(device, count * (SumacSize)sizeof(int), &map->buffer));
  SumacPatchArguments p = {.offsets = slot.offsets,
                           .numbers = work.at,
                           .heads = work.at + count,
                           .places = map->buffer.data,
                           .count = count,
                           .size = (int)(writer.patch * slot.element_stride),
                           .width = slot.node_stride ? 1 : writer.packed->num_components,
                           .stride = (int)slot.component_stride,
                           .first_record = (int)(num_patches / 2 + 1)};
  int heads;
  SUMAC_TRY(sort_offsets(device, length, work.at, &p));
  SUMAC_TRY(sumac_arrays_run(device, "sumac_mark_heads", count + 1, &p));
  SUMAC_TRY(sumac_scan(device, count + 1, p.heads));
  SUMAC_TRY(sumac_integers_download(device, 1, p.heads + count, &heads));
  SUMAC_TRY(sumac_buffer_reserve(
      device, (p.first_record + (SumacSize)heads * p.width) * (SumacSize)sizeof(SumacPatchSum), &map->patches));
  p.patches = map->patches.data;
  SUMAC_TRY(sumac_arrays_run(device, "sumac_write_patches", count + 1, &p));

  map->slot = (SumacSlot){.offsets = p.places,
                          .patches = p.patches,
                          .element_stride = slot.element_stride,
                          .component_stride = slot.node_stride ? 0 : p.size,
                          .node_stride = slot.node_stride};
  *sums = (SumacContributions){{.offsets = &((SumacPatchSum *)p.patches)[p.first_record].place,
                                .element_stride = sizeof(SumacPatchSum) / sizeof(int)},
                               heads * p.width,
                               1,
                               1};
  return SUMAC_SUCCESS;
}
