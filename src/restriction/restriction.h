#ifndef SUMAC_RESTRICTION_RESTRICTION_H
#define SUMAC_RESTRICTION_RESTRICTION_H

#include "restriction/shared.h"
#include "restriction/sum.h"

#include <sumac/restriction.h>

typedef struct SumacPackedOffsets SumacPackedOffsets;
enum { SUMAC_MOST_KEPT = 4 };

/* What the owner of a restriction that changes, as one at points does, provides. */
typedef struct {
  SumacSize (*count_elements)(SumacRestriction restriction);
  SumacStatus (*update_plain)(SumacRestriction restriction);
  void (*release)(SumacRestriction restriction);
} SumacRestrictionHooks;

struct SumacRestrictionData {
  int references;
  SumacDevice device;
  SumacIndex num_elements;
  int num_nodes, num_components;
  SumacSize length;
  bool deterministic;

  /* The three strides of a strided restriction give an entry. In any other, the offsets of component c of element e
   * start at e * element_stride + c * node_stride, and c * component_stride is added to them. So node_stride is 0 where
   * all components share their offsets. */
  bool is_strided;
  SumacIndex *offsets; /* NULL while only `kept` has them. */
  SumacSize element_stride, component_stride, node_stride;
  bool *negated;     /* Of each offset, or NULL. */
  uint64_t checksum; /* Of the offsets. It tells most restrictions apart without them. */

  /* See packed.h. */
  SumacShared *packings; /* All that are in use. */
  SumacPackedOffsets *kept[SUMAC_MOST_KEPT];
  bool stays_on_host; /* A geometry reads `offsets` at any time. */

  bool *takes_ghosts; /* Of each element: it has an entry from `first_ghost` on. NULL until that is asked for. */
  SumacSize first_ghost;

  /* Made when the restriction is first applied alone. */
  SumacBuffer device_offsets, device_negated;
  SumacSum sum;

  /* Of a restriction at points, which is applied alone as `plain`. See points/restriction.c. */
  const SumacRestrictionHooks *hooks;
  struct SumacPointsData *points;
  bool is_by_slot;
  SumacRestriction plain;
  int64_t revision; /* Of the points that `plain` was made for. */
};

static inline SumacRestriction sumac_restriction_retain(SumacRestriction restriction) {
  if (restriction) restriction->references++;
  return restriction;
}

/* The entry that a value takes, or SUMAC_NO_OFFSET. The offsets must be on the host. */
static inline SumacSize sumac_restriction_entry(const struct SumacRestrictionData *r, SumacIndex element, int component,
                                                int node) {
  if (r->is_strided) return element * r->element_stride + component * r->component_stride + node * r->node_stride;
  const SumacIndex offset = r->offsets[element * r->element_stride + component * r->node_stride + node];
  return offset < 0 ? SUMAC_NO_OFFSET : offset + component * r->component_stride;
}

/* Whether each component has offsets of its own. */
static inline bool sumac_restriction_is_by_component(const struct SumacRestrictionData *r) {
  return !r->is_strided && r->node_stride != 0;
}

/* Tells whether both have the same sizes, and give the same entries in the same way. */
SumacStatus sumac_restrictions_compare(SumacRestriction a, SumacRestriction b, bool *equal);

/* Fills in `takes_ghosts`. */
SumacStatus sumac_restriction_find_ghosts(SumacRestriction restriction, SumacSize first_ghost);

/* Adds the transpose to `local` in the way of a GPU's deterministic sum, on any device. */
SumacStatus sumac_restriction_add_by_plan(SumacRestriction restriction, const SumacReal *elements, SumacReal *local);

/* Whether it is strided so that no two values share an entry. */
bool sumac_restriction_is_one_to_one(SumacRestriction restriction);

#endif
