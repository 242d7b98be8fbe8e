/* A restriction's offsets in the device's memory, in the order in which a kernel reads them. All kernels that read them
 * in the same order share them. */
#ifndef SUMAC_RESTRICTION_PACKED_H
#define SUMAC_RESTRICTION_PACKED_H

#include "kernels/arguments.h"
#include "restriction/restriction.h"

/* Item i is element `elements[i]`. The last one is repeated to fill the last batch of `lanes` items. */
typedef struct {
  SumacIndex count;
  const SumacIndex *elements;
  const int *faces; /* Of each item, or NULL if all take the nodes in one order. */
  int num_faces, lanes;
  const int *nodes; /* [face][the kernel's node]: the restriction's node. */
} SumacPackingOrder;

/* Consecutive elements. */
typedef struct {
  SumacIndex first, count;
} SumacElementRun;

struct SumacPackedOffsets {
  SumacShared shared;
  SumacIndex count;
  int num_nodes, num_components, lanes;
  SumacBuffer offsets; /* [batch][component][node][lane], with one component where all share their offsets. */
  SumacBuffer signs;   /* [batch][node][lane] */
  SumacSlot slot;      /* Gives a kernel both. */
  SumacShared *plans;  /* The plans of the sums that start with these offsets. */

  /* The order, by which the packing can be undone. It is not kept for faces. */
  int *nodes;
  SumacIndex num_runs;
  SumacElementRun *runs;
};

/* Finds or builds the packed offsets, and gives a reference to them. */
SumacStatus sumac_packed_get(SumacRestriction restriction, const SumacPackingOrder *order, SumacPackedOffsets **packed);
void sumac_packed_release(SumacDevice device, SumacPackedOffsets **packed);

/* Frees the restriction's offsets on the host if `packed`, or the packed offsets that it has kept before, have them
 * all. It then keeps a reference to those instead, so that a restriction that operators use costs no memory of its own.
 * None of `packed` is of faces, and its unused members are NULL. */
SumacStatus sumac_restriction_drop_offsets(SumacRestriction restriction,
                                           SumacPackedOffsets *const packed[SUMAC_MOST_KEPT]);

/* Gives the offsets of a restriction that has dropped them, as it had them. */
SumacStatus sumac_restriction_unpack_offsets(SumacRestriction restriction, SumacIndex *offsets);

/* Brings `offsets` back to the host. Call it before sumac_restriction_entry(). */
SumacStatus sumac_restriction_restore_offsets(SumacRestriction restriction);

#endif
