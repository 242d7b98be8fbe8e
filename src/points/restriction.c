/* A restriction at points has the strides of its array, with a node for each point that there is room for. Alone it is
 * applied as an ordinary one with an element for each slot. */
#include "points/points.h"

SumacStatus sumac_restriction_check_capacity(SumacRestriction r) {
  const SumacSize capacity = r->length / r->num_components;
  SUMAC_CHECK_ARGUMENT(r->is_by_slot || r->points->list.highest < capacity, r->device,
                       "point %d is out of range: a restriction at the points has room for %" PRId64,
                       r->points->list.highest, capacity);
  return SUMAC_SUCCESS;
}

static SumacStatus follow_points(SumacRestriction r) {
  if (r->revision == r->points->revision) return SUMAC_SUCCESS;
  const SumacSlotList *list = &r->points->list;
  SUMAC_SCOPED SumacIndex *offsets = NULL;
  SUMAC_TRY(sumac_restriction_check_capacity(r));
  SUMAC_NEW(r->device, list->num_slots, offsets);
  for (SumacIndex cell = 0; cell < r->points->geometry->restriction->num_elements; cell++)
    for (SumacIndex slot = list->offsets[cell]; slot < list->offsets[cell + 1]; slot++)
      offsets[slot] = slot - list->offsets[cell] < list->counts[cell] ? sumac_slot_entry(r, slot) : SUMAC_NO_OFFSET;
  SumacRestrictionDestroy(&r->plain);
  SUMAC_TRY(SumacRestrictionCreate(r->device, list->num_slots, 1, r->num_components, r->component_stride, r->length,
                                   offsets, &r->plain));
  r->revision = r->points->revision;
  return SUMAC_SUCCESS;
}

static SumacSize count_slots(SumacRestriction r) { return r->points->list.num_slots; }

static void release_points(SumacRestriction r) { SumacPointsDestroy(&r->points); }

static const SumacRestrictionHooks hooks = {
    .count_elements = count_slots, .update_plain = follow_points, .release = release_points};

SumacStatus SumacRestrictionCreateAtPoints(SumacPoints points, SumacIndex capacity, int num_components, bool interlaced,
                                           SumacRestriction *restriction) {
  SumacDevice device = points->device;
  const SumacSize length = (SumacSize)capacity * num_components;
  *restriction = NULL;
  SUMAC_CHECK_ARGUMENT(capacity >= 0 && num_components > 0, device,
                       "a restriction cannot have room for %d points of %d components", capacity, num_components);
  SUMAC_CHECK(length <= INT32_MAX, device, SUMAC_ERROR_UNSUPPORTED,
              "%d points of %d components are past the limit of 2147483647 entries. Use more ranks", capacity,
              num_components);
  SUMAC_TRY(SumacRestrictionCreateStrided(device, 0, 1, num_components, interlaced ? num_components : 1,
                                          interlaced ? 1 : capacity, 0, length, restriction));
  (*restriction)->hooks = &hooks;
  (*restriction)->points = sumac_points_retain(points);
  return SUMAC_SUCCESS;
}

SumacStatus sumac_restriction_create_at_slots(SumacPoints points, int num_components, SumacRestriction *restriction) {
  SUMAC_TRY(SumacRestrictionCreateAtPoints(points, points->list.num_slots, num_components, true, restriction));
  (*restriction)->is_by_slot = true;
  return SUMAC_SUCCESS;
}
