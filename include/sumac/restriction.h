/** @file
 *  A restriction E says which entry of an array each component of each node of each element takes.
 *  An array of element values is laid out as [element][component][node].
 *
 *  Terms and operators that take the same restriction on the same cells share its offsets in the device's memory.
 *  Operators that write the same offsets also share the plan of their deterministic sum. Once a term has taken all its
 *  elements, the restriction keeps that term's copy of the offsets in place of its own. */
#ifndef SUMAC_RESTRICTION_H
#define SUMAC_RESTRICTION_H

#include <sumac/device.h>

typedef struct SumacRestrictionData *SumacRestriction;

/** The offset of a value that is not in the array, such as an essential one. It reads as zero and is never written. */
#define SUMAC_NO_OFFSET (-1)

/** Component c of node n of element e is entry `offsets[e * num_nodes + n] + c * component_stride` of an array with
 *  `length` entries, at most 2³¹ - 1. */
SUMAC_API SumacStatus SumacRestrictionCreate(SumacDevice device, SumacIndex num_elements, int num_nodes,
                                             int num_components, SumacSize component_stride, SumacSize length,
                                             const SumacIndex *offsets, SumacRestriction *restriction);

/** The same with an offset for each component, `offsets[(e * num_components + c) * num_nodes + n]`, for nodes of which
 *  only some components are essential. */
SUMAC_API SumacStatus SumacRestrictionCreateByComponent(SumacDevice device, SumacIndex num_elements, int num_nodes,
                                                        int num_components, SumacSize length, const SumacIndex *offsets,
                                                        SumacRestriction *restriction);

/** A restriction of one component, for tabulated terms. Node n of element e takes minus its entry where
 *  `negated[e * num_nodes + n]`, as where an element sees an edge or a face of H(curl) or H(div) turned over. */
SUMAC_API SumacStatus SumacRestrictionCreateSigned(SumacDevice device, SumacIndex num_elements, int num_nodes,
                                                   SumacSize length, const SumacIndex *offsets, const bool *negated,
                                                   SumacRestriction *restriction);

/** The entry is `n * node_stride + c * component_stride + e * element_stride`. A stride may be 0.
 *  `length` may pass 2³¹ - 1 where the restriction only serves data stored at the points. */
SUMAC_API SumacStatus SumacRestrictionCreateStrided(SumacDevice device, SumacIndex num_elements, int num_nodes,
                                                    int num_components, SumacSize node_stride,
                                                    SumacSize component_stride, SumacSize element_stride,
                                                    SumacSize length, SumacRestriction *restriction);

/** Gives the entries that the elements take, as `offsets[element][component][node]`, and unless `negated` is NULL their
 *  signs. Both arrays are the caller's, on the host. It serves restrictions that were made from offsets. */
SUMAC_API SumacStatus SumacRestrictionGetOffsets(SumacRestriction restriction, SumacIndex *offsets, bool *negated);

SUMAC_API void SumacRestrictionDestroy(SumacRestriction *restriction);

/** Returns the length of an array of element values. */
SUMAC_API SumacSize SumacRestrictionGetElementLength(SumacRestriction restriction);

/** With false, SumacRestrictionApplyTranspose() adds atomically on a GPU, in an order that varies. Default true. */
SUMAC_API void SumacRestrictionSetDeterministic(SumacRestriction restriction, bool deterministic);

/** Copies each element's values out of `local`. Both arrays are in the device's memory. */
SUMAC_API SumacStatus SumacRestrictionApply(SumacRestriction restriction, const SumacReal *local, SumacReal *elements);

/** Sums element values into `local`, each entry's in the same order on every call. Both arrays are in the device's
 *  memory. Entries that no element takes become zero with SUMAC_OVERWRITE, and cost nothing with SUMAC_ADD. */
SUMAC_API SumacStatus SumacRestrictionApplyTranspose(SumacRestriction restriction, SumacMode mode,
                                                     const SumacReal *elements, SumacReal *local);

#endif
