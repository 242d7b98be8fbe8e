/* A restriction applied alone, outside any operator. */
#include "restriction/plan.h"

/* Gives the restriction that stands for `restriction` now. That is itself unless it is at points. */
static SumacStatus find_plain(SumacRestriction restriction, SumacRestriction *plain) {
  *plain = restriction;
  if (!restriction->hooks) return SUMAC_SUCCESS;
  SUMAC_TRY(restriction->hooks->update_plain(restriction));
  *plain = restriction->plain;
  (*plain)->deterministic = restriction->deterministic;
  return SUMAC_SUCCESS;
}

static SumacStatus check_restricted_arrays(SumacRestriction r, const SumacReal *local, const SumacReal *elements) {
  SUMAC_CHECK_ARGUMENT((local || r->length == 0) && (elements || r->num_elements == 0), r->device,
                       "an array for a restriction is NULL");
  return SUMAC_SUCCESS;
}

static SumacStatus upload_signs(SumacRestriction r) {
  if (!r->negated || r->device_negated.data) return SUMAC_SUCCESS;
  return sumac_buffer_upload(r->device, SumacRestrictionGetElementLength(r), r->negated, &r->device_negated);
}

static SumacStatus upload_offsets(SumacRestriction r, SumacSlot *slot) {
  if (!r->is_strided && !r->device_offsets.data) {
    SUMAC_TRY(sumac_restriction_restore_offsets(r));
    SUMAC_TRY(sumac_buffer_upload(r->device, r->num_elements * r->element_stride * (SumacSize)sizeof *r->offsets,
                                  r->offsets, &r->device_offsets));
  }
  *slot = (SumacSlot){.offsets = r->device_offsets.data,
                      .element_stride = r->element_stride,
                      .component_stride = r->component_stride,
                      .node_stride = r->node_stride};
  return SUMAC_SUCCESS;
}

/* `slot` has the restriction's offsets or its scatter map. */
static SumacStatus move_values(SumacRestriction r, const char *kernel, SumacSlot slot, const SumacReal *from,
                               SumacReal *to) {
  SUMAC_TRY(upload_signs(r));
  SumacRestrictArguments arguments = {.offsets = slot.offsets,
                                      .negated = r->device_negated.data,
                                      .from = from,
                                      .to = to,
                                      .scratch = r->sum.plan ? sumac_sum_scratch(&r->sum) : NULL,
                                      .count = SumacRestrictionGetElementLength(r),
                                      .length = r->length,
                                      .element_stride = slot.element_stride,
                                      .component_stride = slot.component_stride,
                                      .node_stride = slot.node_stride,
                                      .num_nodes = r->num_nodes,
                                      .num_components = r->num_components,
                                      .directly = sumac_device_adds_directly(r->device, to)};
  return sumac_arrays_run(r->device, kernel, arguments.count, &arguments);
}

SumacStatus SumacRestrictionApply(SumacRestriction restriction, const SumacReal *local, SumacReal *elements) {
  SumacRestriction r;
  SumacSlot slot;
  SUMAC_TRY(find_plain(restriction, &r));
  SUMAC_TRY(check_restricted_arrays(r, local, elements));
  SUMAC_TRY(upload_offsets(r, &slot));
  return move_values(r, "sumac_restrict", slot, local, elements);
}

SumacStatus sumac_restriction_add_by_plan(SumacRestriction restriction, const SumacReal *elements, SumacReal *local) {
  SumacRestriction r = restriction;
  SumacSlot slot;
  SUMAC_TRY(upload_offsets(r, &slot));
  if (!r->sum.plan) SUMAC_TRY(sumac_plan_create_alone(r, slot, &r->sum.plan));
  SUMAC_TRY(sumac_sum_begin(r->device, &r->sum));
  SUMAC_TRY(move_values(r, "sumac_scatter_by_map", r->sum.plan->maps[0].slot, elements, local));
  return sumac_sum_finish(r->device, &r->sum, SUMAC_ADD, local);
}

/* The CPU adds one value after the other, which is a fixed order already. */
SumacStatus SumacRestrictionApplyTranspose(SumacRestriction restriction, SumacMode mode, const SumacReal *elements,
                                           SumacReal *local) {
  SumacRestriction r;
  SumacSlot slot;
  SUMAC_TRY(find_plain(restriction, &r));
  SUMAC_TRY(check_restricted_arrays(r, local, elements));
  if (mode == SUMAC_OVERWRITE) SUMAC_TRY(sumac_device_zero(r->device, r->length, local));
  if (r->deterministic && sumac_target_is_gpu(sumac_device_target(r->device)) && !sumac_restriction_is_one_to_one(r))
    return sumac_restriction_add_by_plan(r, elements, local);
  SUMAC_TRY(upload_offsets(r, &slot));
  return move_values(r, "sumac_scatter", slot, elements, local);
}
