/* The plan of the deterministic sum on a GPU, for the transpose of one restriction or of all that an operator has.
 *
 * A scatter map takes the place of a restriction's offsets. It sends a value straight to its entry of the output if no
 * other value contributes to that entry and it is no ghost. Every other value has a place of its own in a scratch
 * array, and a second kernel sums those of each entry in a fixed order. Nothing is atomic, and nothing is zeroed first.
 * An entry with very many contributions, as in a cell that is crowded with points, has them folded to a few first, by
 * the same kernel within the scratch array. Where a kernel sums its patches, each of those sums is one contribution. */
#ifndef SUMAC_RESTRICTION_PLAN_H
#define SUMAC_RESTRICTION_PLAN_H

#include "kernels/plan_arguments.h"
#include "restriction/packed.h"

/* The arguments of sumac_sum. Entries with no contribution come last, since adding can skip them. */
typedef struct {
  SumacBuffer groups, targets;
  SumacSize count, touched;
} SumacPass;

enum { SUMAC_MOST_FOLDS = 6 }; /* Enough for 2³¹ contributions. */

typedef struct {
  SumacPass folds[SUMAC_MOST_FOLDS], last;
} SumacPasses;

/* An offset from the number of owned entries on stands for a place in the scratch array. With patches it is their sums
 * that have such offsets, and the slot's lead to the stage. */
typedef struct {
  SumacBuffer buffer, patches;
  SumacSlot slot;
} SumacScatterMap;

struct SumacSumPlan {
  SumacShared shared;
  SumacPasses owned, ghosts;
  SumacSize length;             /* Of the owned entries. */
  SumacBuffer targets_by_entry; /* As an open sum has them. Empty until there is one. */

  /* The scratch array, and the last sum that began with it. See sum.c. */
  SumacBuffer scratch;
  const SumacSum *user;
  void *stream;
  enum { SUMAC_SCRATCH_UNUSED, SUMAC_SCRATCH_BUSY, SUMAC_SCRATCH_DONE } state;

  int num_maps;
  SumacScatterMap maps[];
};

/* Offsets with one lane that a kernel writes by, and the cells of its patches or 0. */
typedef struct {
  SumacPackedOffsets *packed;
  SumacSize patch;
} SumacWriter;

static inline SumacContributions sumac_packed_contributions(const SumacPackedOffsets *packed) {
  return (SumacContributions){packed->slot, packed->count, packed->num_components, packed->num_nodes};
}

static inline SumacSize sumac_count_contributions(SumacContributions source) {
  return (SumacSize)source.num_elements * source.num_components * source.num_nodes;
}

/* Finds or builds the plan with a map for each writer, and gives a reference to it. The caller holds their offsets for
 * as long as the plan. */
SumacStatus sumac_plan_get(SumacDevice device, int count, const SumacWriter *writers, SumacExtent extent,
                           SumacSumPlan **plan);

/* Builds the plan of a restriction that is applied alone, and has that slot on the device. It can only add, and has
 * nothing for unused entries. */
SumacStatus sumac_plan_create_alone(SumacRestriction restriction, SumacSlot slot, SumacSumPlan **plan);

/* Fills in a map but for the places of its patches' sums, which have their entries instead and are `sums`. */
SumacStatus sumac_patches_create(SumacDevice device, SumacWriter writer, SumacSize length, SumacScatterMap *map,
                                 SumacContributions *sums);

void sumac_plan_release(SumacDevice device, SumacSumPlan **plan);

#endif
