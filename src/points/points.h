#ifndef SUMAC_POINTS_POINTS_H
#define SUMAC_POINTS_POINTS_H

#include "geometry/numbers.h"

#include <sumac/points.h>

/* How far outside its reference cell a point may be. */
#define SUMAC_OVERSHOOT 1e-6

/* Which point each cell has in which slot. */
typedef struct {
  SumacIndex num_slots, *offsets, *counts;
  SumacIndex *numbers;          /* NULL where they are the slots'. */
  SumacIndex highest, repeated; /* The highest number, and one that is in several slots, or SUMAC_NONE. */
} SumacSlotList;

struct SumacPointsData {
  int references;
  SumacDevice device;
  SumacGeometry geometry;
  int64_t revision; /* Of the list. Points that only move keep it. */
  SumacSlotList list;
  SumacBuffer places;  /* [slot][the reference coordinates, then the weight] */
  SumacBuffer numbers; /* Those of the list. */
};

static inline SumacPoints sumac_points_retain(SumacPoints points) {
  if (points) points->references++;
  return points;
}

static inline SumacIndex sumac_point_number(const SumacSlotList *list, SumacIndex slot) {
  return list->numbers ? list->numbers[slot] : slot;
}

/* restriction.c */

/* Creates a restriction at points whose array is its own element values, [slot][component]. */
SumacStatus sumac_restriction_create_at_slots(SumacPoints points, int num_components, SumacRestriction *restriction);

/* Fails, naming the point, if the array of a restriction at points has no room for one of them. */
SumacStatus sumac_restriction_check_capacity(SumacRestriction restriction);

/* The entry of the first component of the point in a slot. */
static inline SumacIndex sumac_slot_entry(const struct SumacRestrictionData *r, SumacIndex slot) {
  return (SumacIndex)((r->is_by_slot ? slot : sumac_point_number(&r->points->list, slot)) * r->node_stride);
}

#endif
