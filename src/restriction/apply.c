/* A restriction applied alone. An operator has its own tables, in the order of its kernel. */
#include "kernels/arguments.h"
#include "restriction/restriction.h"

/* Gives the restriction that stands for `restriction` now. That is itself unless it is at points. */
static SumacStatus find_plain(SumacRestriction restriction, SumacRestriction *plain) {
  *plain = restriction;
  if (!restriction->hooks) return SUMAC_SUCCESS;
  SUMAC_TRY(restriction->hooks->update_plain(restriction));
  *plain = restriction->plain;
  (*plain)->deterministic = restriction->deterministic;
  return SUMAC_SUCCESS;
}

static SumacStatus upload_signs(SumacRestriction r) {
  if (!r->negated || r->device_negated.data) return SUMAC_SUCCESS;
  return sumac_buffer_upload(r->device, SumacRestrictionGetElementLength(r), r->negated, &r->device_negated);
}

static SumacStatus run(SumacRestriction r, const char *kernel, const SumacReal *from, SumacReal *to) {
  SUMAC_TRY(upload_signs(r));
  const SumacSize offset_bytes = r->offsets ? r->num_elements * r->element_stride * (SumacSize)sizeof *r->offsets : 0;
  if (!r->device_offsets.data) SUMAC_TRY(sumac_buffer_upload(r->device, offset_bytes, r->offsets, &r->device_offsets));
  SumacRestrictArguments arguments = {.offsets = r->device_offsets.data,
                                      .negated = r->device_negated.data,
                                      .from = from,
                                      .to = to,
                                      .count = SumacRestrictionGetElementLength(r),
                                      .element_stride = r->element_stride,
                                      .component_stride = r->component_stride,
                                      .node_stride = r->node_stride,
                                      .num_nodes = r->num_nodes,
                                      .num_components = r->num_components,
                                      .directly = sumac_device_adds_directly(r->device, to)};
  return sumac_arrays_run(r->device, kernel, arguments.count, &arguments);
}

static SumacStatus check_arrays(SumacRestriction r, const SumacReal *local, const SumacReal *elements) {
  SUMAC_CHECK_ARGUMENT((local || r->length == 0) && (elements || r->num_elements == 0), r->device,
                       "an array for a restriction is NULL");
  return SUMAC_SUCCESS;
}

SumacStatus SumacRestrictionApply(SumacRestriction restriction, const SumacReal *local, SumacReal *elements) {
  SUMAC_TRY(find_plain(restriction, &restriction));
  SUMAC_TRY(check_arrays(restriction, local, elements));
  return run(restriction, "sumac_restrict", local, elements);
}

static SumacSize entry_of_value(SumacRestriction r, SumacIndex value) {
  const SumacIndex row = value / r->num_nodes;
  return sumac_restriction_entry(r, row / r->num_components, row % r->num_components, value % r->num_nodes);
}

/* Lists, for each entry that is taken at all, the element values that take it, in rising order. */
static SumacStatus transpose_offsets(SumacRestriction r) {
  SumacDevice device = r->device;
  SUMAC_CHECK(SumacRestrictionGetElementLength(r) <= INT32_MAX && r->length <= INT32_MAX, device,
              SUMAC_ERROR_UNSUPPORTED, "a deterministic transpose is limited to 2147483647 values. Use more ranks");
  const SumacIndex num_values = (SumacIndex)SumacRestrictionGetElementLength(r);
  const SumacSize most_targets = SUMAC_MIN(r->length, num_values), index_size = sizeof(SumacIndex);
  SUMAC_SCOPED SumacIndex *next = NULL;
  SUMAC_SCOPED SumacIndex *targets = NULL;
  SUMAC_SCOPED SumacIndex *starts = NULL;
  SUMAC_SCOPED SumacIndex *sources = NULL;
  SUMAC_NEW(device, r->length, next);
  SUMAC_NEW(device, most_targets, targets);
  SUMAC_NEW(device, most_targets + 1, starts);
  SUMAC_NEW(device, num_values, sources);

  for (SumacIndex i = 0; i < num_values; i++)
    if (entry_of_value(r, i) >= 0) next[entry_of_value(r, i)]++;
  SumacIndex count = 0;
  for (SumacIndex entry = 0; entry < r->length; entry++) {
    if (next[entry] == 0) continue;
    targets[count] = entry;
    starts[count + 1] = starts[count] + next[entry];
    next[entry] = starts[count++];
  }
  for (SumacIndex i = 0; i < num_values; i++)
    if (entry_of_value(r, i) >= 0) sources[next[entry_of_value(r, i)]++] = i;

  SUMAC_TRY(sumac_buffer_upload(device, count * index_size, targets, &r->targets));
  SUMAC_TRY(sumac_buffer_upload(device, starts[count] * index_size, sources, &r->sources));
  return sumac_buffer_upload(device, (count + 1) * index_size, starts, &r->starts);
}

SumacStatus SumacRestrictionApplyTranspose(SumacRestriction restriction, SumacMode mode, const SumacReal *elements,
                                           SumacReal *local) {
  SumacRestriction r;
  SUMAC_TRY(find_plain(restriction, &r));
  SUMAC_TRY(check_arrays(r, local, elements));
  const bool in_any_order = !r->deterministic || sumac_restriction_is_one_to_one(r);
  if (!in_any_order && !r->starts.data) SUMAC_TRY(transpose_offsets(r));
  if (mode == SUMAC_OVERWRITE) SUMAC_TRY(sumac_device_zero(r->device, r->length, local));
  if (in_any_order) return run(r, "sumac_scatter", elements, local);
  SUMAC_TRY(upload_signs(r));
  SumacCollectArguments arguments = {.targets = r->targets.data,
                                     .starts = r->starts.data,
                                     .sources = r->sources.data,
                                     .negated = r->device_negated.data,
                                     .from = elements,
                                     .to = local,
                                     .count = r->targets.bytes / (SumacSize)sizeof(SumacIndex)};
  return sumac_arrays_run(r->device, "sumac_collect", arguments.count, &arguments);
}
