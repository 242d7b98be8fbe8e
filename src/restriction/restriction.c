#include "restriction/packed.h"

static SumacStatus create_restriction(SumacDevice device, SumacIndex num_elements, int num_nodes, int num_components,
                                      SumacSize length, SumacRestriction *restriction) {
  SUMAC_CHECK_ARGUMENT(num_elements >= 0 && num_nodes > 0 && num_components > 0 && length >= 0, device,
                       "a restriction cannot have %d elements, %d nodes, %d components and the length %" PRId64,
                       num_elements, num_nodes, num_components, length);
  SUMAC_CHECK((SumacSize)num_nodes * num_components <= INT32_MAX / 8, device, SUMAC_ERROR_UNSUPPORTED,
              "an element of %d nodes and %d components is past the limit of %d values", num_nodes, num_components,
              INT32_MAX / 8);
  SUMAC_NEW(device, 1, *restriction);
  **restriction = (struct SumacRestrictionData){.references = 1,
                                                .device = sumac_device_retain(device),
                                                .num_elements = num_elements,
                                                .num_nodes = num_nodes,
                                                .num_components = num_components,
                                                .length = length,
                                                .deterministic = true};
  return SUMAC_SUCCESS;
}

/* Looks for the stride between the components of `offsets[block][component][size]`. If there is one, it keeps only the
 * first component of each block, in place, and returns true. */
static bool compress_offsets(SumacSize blocks, int components, SumacSize size, SumacIndex *offsets, SumacSize *stride) {
  SumacSize found = -1;
  for (SumacSize b = 0; b < blocks; b++) {
    const SumacIndex *first = offsets + b * components * size;
    for (int c = 1; c < components; c++) {
      for (SumacSize i = 0; i < size; i++) {
        const SumacIndex offset = first[c * size + i];
        if (first[i] < 0 && offset < 0) continue;
        if (found < 0) found = offset - first[i];
        if (found < 0 || first[i] < 0 || offset != first[i] + c * found) return false;
      }
    }
  }
  for (SumacSize b = 1; components > 1 && b < blocks; b++)
    memmove(offsets + b * size, offsets + b * components * size, (size_t)size * sizeof *offsets);
  *stride = SUMAC_MAX(found, 0);
  return true;
}

/* Takes offsets for `components` of the restriction's components: the first, or all. */
static SumacStatus take_offsets(SumacRestriction r, int components, const SumacIndex *offsets) {
  SumacDevice device = r->device;
  SUMAC_CHECK(r->length <= INT32_MAX, device, SUMAC_ERROR_UNSUPPORTED,
              "offsets cannot index %" PRId64 " entries; the limit is 2147483647. Use more ranks", r->length);
  SUMAC_CHECK_ARGUMENT(offsets || r->num_elements == 0, device, "a restriction's offsets are NULL");
  SUMAC_CHECK_ARGUMENT(r->component_stride >= 0 && r->component_stride <= INT32_MAX, device,
                       "the component stride %" PRId64 " is negative or past 2147483647", r->component_stride);
  r->element_stride = (SumacSize)components * r->num_nodes;
  r->node_stride = components > 1 ? r->num_nodes : 0;
  const SumacSize count = r->num_elements * r->element_stride, reach = (r->num_components - 1) * r->component_stride;
  for (SumacSize i = 0; i < count; i++)
    SUMAC_CHECK_ARGUMENT(offsets[i] == SUMAC_NO_OFFSET || (offsets[i] >= 0 && offsets[i] + reach < r->length), device,
                         "the offset %d of node %d of element %d is out of range: %s %" PRId64
                         ", and the array has %" PRId64 " entries",
                         offsets[i], (int)(i % r->num_nodes), (int)(i / r->element_stride),
                         reach ? "its last component takes entry" : "it takes entry", offsets[i] + reach, r->length);
  SUMAC_NEW(device, count, r->offsets);
  if (count > 0) memcpy(r->offsets, offsets, (size_t)count * sizeof *offsets);

  if (components > 1 && compress_offsets(r->num_elements, components, r->num_nodes, r->offsets, &r->component_stride)) {
    r->element_stride = r->num_nodes;
    r->node_stride = 0;
    SumacIndex *smaller = realloc(r->offsets, (size_t)(count / components + 1) * sizeof *smaller);
    if (smaller) r->offsets = smaller;
  }
  for (SumacSize i = 0; i < r->num_elements * r->element_stride; i++)
    r->checksum += (uint64_t)(i + 1) * (uint32_t)r->offsets[i];
  return SUMAC_SUCCESS;
}

static SumacStatus keep_if(SumacStatus status, SumacRestriction *restriction) {
  if (status != SUMAC_SUCCESS) SumacRestrictionDestroy(restriction);
  return status;
}

SumacStatus SumacRestrictionCreate(SumacDevice device, SumacIndex num_elements, int num_nodes, int num_components,
                                   SumacSize component_stride, SumacSize length, const SumacIndex *offsets,
                                   SumacRestriction *restriction) {
  *restriction = NULL;
  SUMAC_TRY(create_restriction(device, num_elements, num_nodes, num_components, length, restriction));
  (*restriction)->component_stride = num_components > 1 ? component_stride : 0;
  return keep_if(take_offsets(*restriction, 1, offsets), restriction);
}

SumacStatus SumacRestrictionCreateByComponent(SumacDevice device, SumacIndex num_elements, int num_nodes,
                                              int num_components, SumacSize length, const SumacIndex *offsets,
                                              SumacRestriction *restriction) {
  *restriction = NULL;
  SUMAC_TRY(create_restriction(device, num_elements, num_nodes, num_components, length, restriction));
  return keep_if(take_offsets(*restriction, num_components, offsets), restriction);
}

static SumacStatus take_signs(SumacRestriction r, const bool *negated) {
  const SumacSize count = SumacRestrictionGetElementLength(r);
  SUMAC_CHECK_ARGUMENT(negated || count == 0, r->device, "a restriction's signs are NULL");
  SUMAC_NEW(r->device, count, r->negated);
  if (count > 0) memcpy(r->negated, negated, (size_t)count * sizeof *negated);
  return SUMAC_SUCCESS;
}

SumacStatus SumacRestrictionCreateSigned(SumacDevice device, SumacIndex num_elements, int num_nodes, SumacSize length,
                                         const SumacIndex *offsets, const bool *negated,
                                         SumacRestriction *restriction) {
  SUMAC_TRY(SumacRestrictionCreate(device, num_elements, num_nodes, 1, 0, length, offsets, restriction));
  return keep_if(take_signs(*restriction, negated), restriction);
}

static SumacStatus check_strides(SumacRestriction r) {
  SUMAC_CHECK_ARGUMENT(r->node_stride >= 0 && r->component_stride >= 0 && r->element_stride >= 0, r->device,
                       "a restriction's strides cannot be negative");
  const long double last = (long double)r->node_stride * (r->num_nodes - 1) +
                           (long double)r->component_stride * (r->num_components - 1) +
                           (long double)r->element_stride * (r->num_elements - 1);
  SUMAC_CHECK_ARGUMENT(r->num_elements == 0 || last < (long double)r->length, r->device,
                       "the strides are out of range: they reach entry %.0Lf, and the array has %" PRId64 " entries",
                       last, r->length);
  return SUMAC_SUCCESS;
}

SumacStatus SumacRestrictionCreateStrided(SumacDevice device, SumacIndex num_elements, int num_nodes,
                                          int num_components, SumacSize node_stride, SumacSize component_stride,
                                          SumacSize element_stride, SumacSize length, SumacRestriction *restriction) {
  *restriction = NULL;
  SUMAC_TRY(create_restriction(device, num_elements, num_nodes, num_components, length, restriction));
  (*restriction)->is_strided = true;
  (*restriction)->node_stride = node_stride;
  (*restriction)->component_stride = component_stride;
  (*restriction)->element_stride = element_stride;
  return keep_if(check_strides(*restriction), restriction);
}

void SumacRestrictionDestroy(SumacRestriction *restriction) {
  SumacRestriction r = *restriction;
  *restriction = NULL;
  if (!r || --r->references > 0) return;
  SumacRestrictionDestroy(&r->plain);
  if (r->hooks) r->hooks->release(r);
  sumac_buffer_free(r->device, &r->device_offsets);
  sumac_buffer_free(r->device, &r->device_negated);
  sumac_sum_free(r->device, &r->sum);
  sumac_shared_clear(&r->packings);
  for (int k = 0; k < SUMAC_MOST_KEPT; k++) sumac_packed_release(r->device, &r->kept[k]);
  SumacDeviceDestroy(&r->device);
  free(r->offsets);
  free(r->negated);
  free(r->takes_ghosts);
  free(r);
}

SumacSize SumacRestrictionGetElementLength(SumacRestriction restriction) {
  const SumacSize elements =
      restriction->hooks ? restriction->hooks->count_elements(restriction) : restriction->num_elements;
  return elements * restriction->num_components * restriction->num_nodes;
}

void SumacRestrictionSetDeterministic(SumacRestriction restriction, bool deterministic) {
  restriction->deterministic = deterministic;
}

SumacStatus sumac_restrictions_compare(SumacRestriction a, SumacRestriction b, bool *equal) {
  *equal = a->num_elements == b->num_elements && a->num_nodes == b->num_nodes &&
           a->num_components == b->num_components && a->length == b->length && a->element_stride == b->element_stride &&
           a->node_stride == b->node_stride && a->component_stride == b->component_stride &&
           a->is_strided == b->is_strided && !a->negated == !b->negated && a->checksum == b->checksum &&
           a->points == b->points && a->is_by_slot == b->is_by_slot;
  if (!*equal || a == b || a->is_strided) return SUMAC_SUCCESS;
  SUMAC_TRY(sumac_restriction_restore_offsets(a));
  SUMAC_TRY(sumac_restriction_restore_offsets(b));
  const size_t count = (size_t)(a->num_elements * a->element_stride);
  *equal = memcmp(a->offsets, b->offsets, count * sizeof *a->offsets) == 0 &&
           (!a->negated || memcmp(a->negated, b->negated, count * sizeof *a->negated) == 0);
  return SUMAC_SUCCESS;
}

SumacStatus sumac_restriction_find_ghosts(SumacRestriction restriction, SumacSize first_ghost) {
  SumacRestriction r = restriction;
  if (r->takes_ghosts && r->first_ghost == first_ghost) return SUMAC_SUCCESS;
  SUMAC_TRY(sumac_restriction_restore_offsets(r));
  if (!r->takes_ghosts) SUMAC_NEW(r->device, r->num_elements, r->takes_ghosts);
  r->first_ghost = first_ghost;
  for (SumacIndex element = 0; element < r->num_elements; element++) {
    bool found = false;
    for (int c = sumac_restriction_is_by_component(r) ? 0 : r->num_components - 1; c < r->num_components; c++)
      for (int n = 0; n < r->num_nodes; n++) found |= sumac_restriction_entry(r, element, c, n) >= first_ghost;
    r->takes_ghosts[element] = found;
  }
  return SUMAC_SUCCESS;
}

/* It is enough that each stride steps past all that the smaller ones reach. */
bool sumac_restriction_is_one_to_one(SumacRestriction restriction) {
  const SumacSize strides[3] = {restriction->node_stride, restriction->component_stride, restriction->element_stride};
  const SumacSize counts[3] = {restriction->num_nodes, restriction->num_components, restriction->num_elements};
  if (!restriction->is_strided) return false;
  if (restriction->num_elements == 0) return true;
  for (int i = 0; i < 3; i++) {
    SumacSize reach = 0;
    for (int j = 0; j < 3; j++)
      if (j != i && strides[j] <= strides[i]) reach += strides[j] * (counts[j] - 1);
    if (counts[i] > 1 && strides[i] <= reach) return false;
  }
  return true;
}

SumacStatus SumacRestrictionGetOffsets(SumacRestriction restriction, SumacIndex *offsets, bool *negated) {
  SumacRestriction r = restriction;
  SUMAC_CHECK_ARGUMENT(!r->is_strided && !r->hooks, r->device,
                       "a restriction with strides or at points has no offsets");
  SUMAC_CHECK_ARGUMENT(offsets || r->num_elements == 0, r->device, "the array for a restriction's offsets is NULL");
  const SumacSize size = r->num_elements * r->element_stride;
  if (r->offsets && size > 0) memcpy(offsets, r->offsets, (size_t)size * sizeof *offsets);
  if (!r->offsets) SUMAC_TRY(sumac_restriction_unpack_offsets(r, offsets));
  /* Components that share their offsets are spread out in place, from the end. */
  for (SumacSize row = r->node_stride || r->num_components == 1 ? 0 : (SumacSize)r->num_elements * r->num_components;
       row-- > 0;) {
    const SumacIndex *from = offsets + row / r->num_components * r->num_nodes;
    const SumacIndex shift = (SumacIndex)(row % r->num_components * r->component_stride);
    for (int n = 0; n < r->num_nodes; n++) offsets[row * r->num_nodes + n] = from[n] < 0 ? from[n] : from[n] + shift;
  }
  for (SumacSize i = 0; negated && i < SumacRestrictionGetElementLength(r); i++)
    negated[i] = r->negated && r->negated[i];
  return SUMAC_SUCCESS;
}
