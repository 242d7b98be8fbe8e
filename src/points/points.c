/* Takes in the caller's points. */
#include "points/points.h"

#include <math.h>

static void free_list(SumacSlotList *list) {
  free(list->offsets);
  free(list->counts);
  free(list->numbers);
}

static SumacStatus begin_list(SumacGeometry geometry, SumacSlotList *list) {
  *list = (SumacSlotList){.highest = SUMAC_NONE, .repeated = SUMAC_NONE};
  SUMAC_NEW(geometry->device, (SumacSize)geometry->restriction->num_elements + 1, list->offsets);
  SUMAC_NEW(geometry->device, geometry->restriction->num_elements, list->counts);
  return SUMAC_SUCCESS;
}

SumacStatus SumacPointsCreate(SumacGeometry geometry, SumacPoints *points) {
  SumacModes modes;
  *points = NULL;
  SUMAC_TRY(sumac_geometry_modes(geometry, &modes));
  SUMAC_NEW(geometry->device, 1, *points);
  **points = (struct SumacPointsData){.references = 1,
                                      .device = sumac_device_retain(geometry->device),
                                      .geometry = sumac_geometry_retain(geometry),
                                      .revision = 1};
  const SumacStatus status = begin_list(geometry, &(*points)->list);
  if (status != SUMAC_SUCCESS) SumacPointsDestroy(points);
  return status;
}

void SumacPointsDestroy(SumacPoints *points) {
  SumacPoints p = *points;
  *points = NULL;
  if (!p || --p->references > 0) return;
  free_list(&p->list);
  sumac_buffer_free(p->device, &p->places);
  sumac_buffer_free(p->device, &p->numbers);
  SumacGeometryDestroy(&p->geometry);
  SumacDeviceDestroy(&p->device);
  free(p);
}

static SumacStatus take_counts(SumacGeometry geometry, const SumacIndex *offsets, const SumacIndex *counts,
                               SumacSlotList *list) {
  SumacDevice device = geometry->device;
  SUMAC_CHECK_ARGUMENT(offsets && offsets[0] == 0, device, "the offsets of points are NULL, or do not start at 0");
  for (SumacIndex cell = 0; cell < geometry->restriction->num_elements; cell++) {
    const SumacIndex first = offsets[cell], end = offsets[cell + 1];
    SUMAC_CHECK_ARGUMENT(end >= first, device, "the offsets fall: the points of cell %d start at slot %d and end at %d",
                         cell, first, end);
    const SumacIndex count = counts ? counts[cell] : end - first;
    SUMAC_CHECK_ARGUMENT(count >= 0, device, "cell %d cannot have %d points", cell, count);
    SUMAC_CHECK_ARGUMENT(count <= end - first, device,
                         "point %d of cell %d has no slot: the cell's count is %d, but its offsets are %d and %d",
                         end - first, cell, count, first, end);
    SUMAC_CHECK_ARGUMENT(count == 0 || sumac_geometry_has_cell(geometry, cell), device,
                         "the point in slot %d is outside the mesh: its cell %d has no coordinates", first, cell);
    list->counts[cell] = count;
    list->num_slots = list->offsets[cell + 1] = end;
  }
  return SUMAC_SUCCESS;
}

#define EACH_USED_SLOT(cell, slot, geometry, list)                                                                     \
  for (SumacIndex cell = 0; (cell) < (geometry)->restriction->num_elements; (cell)++)                                  \
    for (SumacIndex slot = (list)->offsets[cell]; (slot) < (list)->offsets[cell] + (list)->counts[cell]; (slot)++)

static SumacStatus take_numbers(SumacGeometry geometry, const SumacIndex *numbers, SumacSlotList *list) {
  if (numbers) SUMAC_NEW(geometry->device, list->num_slots, list->numbers);
  EACH_USED_SLOT (cell, slot, geometry, list) {
    const SumacIndex number = numbers ? numbers[slot] : slot;
    SUMAC_CHECK_ARGUMENT(number >= 0, geometry->device, "the point in slot %d, of cell %d, has the negative number %d",
                         slot, cell, number);
    if (numbers) list->numbers[slot] = number;
    list->highest = SUMAC_MAX(list->highest, number);
  }
  if (!numbers) return SUMAC_SUCCESS;
  SUMAC_SCOPED unsigned char *seen = NULL;
  SUMAC_NEW(geometry->device, list->highest / 8 + 1, seen);
  EACH_USED_SLOT (cell, slot, geometry, list) {
    if (seen[numbers[slot] / 8] >> numbers[slot] % 8 & 1) list->repeated = numbers[slot];
    seen[numbers[slot] / 8] |= 1 << numbers[slot] % 8;
  }
  return SUMAC_SUCCESS;
}

static SumacStatus take_places(SumacGeometry geometry, const SumacSlotList *list, const SumacReal *reference,
                               const SumacReal *weights, SumacReal *places) {
  SumacDevice device = geometry->device;
  const SumacSize dim = geometry->cell_dim;
  SumacModes modes;
  SUMAC_TRY(sumac_geometry_modes(geometry, &modes));
  SUMAC_CHECK_ARGUMENT(reference || list->highest == SUMAC_NONE, device, "the points' coordinates are NULL");
  EACH_USED_SLOT (cell, slot, geometry, list) {
    SumacReal *place = places + slot * (dim + 1);
    for (int d = 0; d < dim; d++) place[d] = reference[slot * dim + d];
    place[dim] = weights ? weights[slot] : 1;
    for (int d = 0; d <= dim; d++)
      SUMAC_CHECK_ARGUMENT(isfinite(place[d]), device, "point %d, in slot %d of cell %d, has a %s that is not finite",
                           sumac_point_number(list, slot), slot, cell, d < dim ? "coordinate" : "weight");
    SUMAC_CHECK_ARGUMENT(sumac_modes_overshoot(&modes, place) <= SUMAC_OVERSHOOT, device,
                         "point %d, in slot %d, is outside its cell %d, by %.2g in the reference cell",
                         sumac_point_number(list, slot), slot, cell, sumac_modes_overshoot(&modes, place));
  }
  return SUMAC_SUCCESS;
}

static bool lists_equal(const SumacSlotList *a, const SumacSlotList *b, size_t cells) {
  return memcmp(a->offsets, b->offsets, (cells + 1) * sizeof *a->offsets) == 0 &&
         memcmp(a->counts, b->counts, cells * sizeof *a->counts) == 0 && !a->numbers == !b->numbers &&
         (!a->numbers || memcmp(a->numbers, b->numbers, (size_t)a->num_slots * sizeof *a->numbers) == 0);
}

/* A buffer that must grow is replaced only once all has been uploaded, so a lack of memory leaves the old points. */
static SumacStatus upload(SumacPoints points, const SumacSlotList *list, bool is_new, const SumacReal *places) {
  SumacDevice device = points->device;
  const SumacSize length = (SumacSize)list->num_slots * (points->geometry->cell_dim + 1);
  const SumacSize number_bytes = list->numbers ? list->num_slots * (SumacSize)sizeof *list->numbers : 0;
  SumacBuffer numbers = {0};
  if (is_new) SUMAC_TRY(sumac_buffer_upload(device, number_bytes, list->numbers, &numbers));
  SumacStatus status = sumac_buffer_reserve(device, length * (SumacSize)sizeof *places, &points->places);
  if (status == SUMAC_SUCCESS)
    status = SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, length, places, points->places.data);
  const bool replaces = is_new && status == SUMAC_SUCCESS;
  sumac_buffer_free(device, replaces ? &points->numbers : &numbers);
  if (replaces) points->numbers = numbers;
  return status;
}

SumacStatus SumacPointsSet(SumacPoints points, const SumacIndex *offsets, const SumacIndex *counts,
                           const SumacIndex *numbers, const SumacReal *reference, const SumacReal *weights) {
  SumacGeometry geometry = points->geometry;
  __attribute__((cleanup(free_list))) SumacSlotList list = {0};
  SUMAC_SCOPED SumacReal *places = NULL;
  SUMAC_TRY(begin_list(geometry, &list));
  SUMAC_TRY(take_counts(geometry, offsets, counts, &list));
  SUMAC_TRY(take_numbers(geometry, numbers, &list));
  SUMAC_NEW(points->device, (SumacSize)list.num_slots * (geometry->cell_dim + 1), places);
  SUMAC_TRY(take_places(geometry, &list, reference, weights, places));
  const bool is_new = !lists_equal(&list, &points->list, (size_t)geometry->restriction->num_elements);
  SUMAC_TRY(upload(points, &list, is_new, places));
  const SumacSlotList old = points->list;
  points->list = list;
  points->revision += is_new;
  list = old;
  return SUMAC_SUCCESS;
}
