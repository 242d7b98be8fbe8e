/* A part's offsets, in the order of its kernel's axes and lanes. */
#include "operator/part.h"

/* For each node in the kernel's order, [axis 0][axis 2][axis 1], the restriction's node. */
static void order_nodes(const SumacKernelDescription *kernel, int space, SumacFrame frame, int *order) {
  const int count = kernel->tables ? 0 : kernel->term->fields[space].nodes.count;
  const int n[3] = {sumac_axis_nodes(kernel, space, 0), sumac_axis_nodes(kernel, space, 1),
                    sumac_axis_nodes(kernel, space, 2)};
  for (int i = 0; i < n[0] * n[1] * n[2]; i++) {
    const int at[3] = {i / n[1] / n[2], i % n[1], i / n[1] % n[2]};
    order[i] = kernel->tables ? i : count == 0 ? (at[2] * n[0] + at[0]) * n[1] + at[1] : 0;
    for (int axis = 0; axis < 3 && count > 0; axis++) {
      const int d = sumac_direction(frame.dim, axis);
      if (d != SUMAC_NONE)
        order[i] +=
            (d == 0 && frame.flipped ? count - 1 - at[axis] : at[axis]) * sumac_power(count, frame.coordinate[d]);
    }
  }
}

static SumacStatus pack_space(SumacPart *part, int space, const SumacIndex *items, SumacSize owned,
                              unsigned char *regular) {
  SumacTerm term = part->term;
  SumacRestriction r = term->restrictions[space];
  const int lanes = sumac_device_target(r->device)->lanes, nodes = r->num_nodes;
  const int faces = term->faces ? sumac_geometry_count_faces(term->geometry) : 1;
  const int components = sumac_restriction_is_by_component(r) ? r->num_components : 1;
  const SumacSize batches = sumac_divide_up(part->count, lanes), step = (SumacSize)nodes * lanes;
  const SumacSize reach = (r->num_components - 1) * r->component_stride;
  SUMAC_SCOPED int *orders = NULL;
  SUMAC_SCOPED SumacIndex *packed = NULL;
  SUMAC_NEW(r->device, (SumacSize)nodes * faces, orders);
  SUMAC_NEW(r->device, batches * components * step, packed);
  for (int face = 0; face < faces; face++)
    order_nodes(
        &part->description, space,
        sumac_frame(&term->description, term->faces ? face : SUMAC_NONE, sumac_faces_look_alike(&term->description)),
        orders + (SumacSize)face * nodes);

  for (SumacSize i = 0; i < batches * lanes; i++) {
    const SumacIndex element = sumac_term_element(term, space, items[i]);
    const int *order = orders + (SumacSize)(term->faces ? term->faces[items[i]] : 0) * nodes;
    SumacIndex *to = packed + i / lanes * components * step + i % lanes;
    bool is_regular = true;
    for (int c = 0; c < components; c++) {
      for (int n = 0; n < nodes; n++, to += lanes) {
        *to = (SumacIndex)sumac_restriction_entry(r, element, c, order[n]);
        is_regular &= *to >= 0 && *to + reach < owned;
      }
    }
    regular[i / lanes] &= is_regular;
  }

  SumacOffsets *offsets = &part->offsets[space];
  SUMAC_TRY(sumac_buffer_upload(r->device, batches * components * step * (SumacSize)sizeof *packed, packed,
                                &offsets->buffer));
  offsets->slot = (SumacSlot){.offsets = offsets->buffer.data,
                              .element_stride = components * step,
                              .component_stride = r->component_stride,
                              .node_stride = components > 1 ? step : 0};
  return SUMAC_SUCCESS;
}

static SumacStatus pack_signs(SumacPart *part, int space, const SumacIndex *items) {
  SumacRestriction r = part->term->restrictions[space];
  const SumacSize lanes = sumac_device_target(r->device)->lanes, nodes = r->num_nodes;
  const SumacSize padded = sumac_divide_up(part->count, lanes) * lanes;
  SUMAC_SCOPED unsigned char *packed = NULL;
  SUMAC_NEW(r->device, padded * nodes, packed);
  for (SumacSize i = 0; i < padded; i++)
    for (SumacSize n = 0; n < nodes; n++)
      packed[(i / lanes * nodes + n) * lanes + i % lanes] =
          r->negated[sumac_term_element(part->term, space, items[i]) * nodes + n];
  SUMAC_TRY(sumac_buffer_upload(r->device, padded * nodes, packed, &part->offsets[space].signs));
  part->offsets[space].slot.negated = part->offsets[space].signs.data;
  return SUMAC_SUCCESS;
}

/* An output usually has the offsets of an input. */
static int find_twin(const SumacPart *part, int space, const SumacExtent extents[2]) {
  const SumacTermDescription *d = part->description.term;
  const bool same_ghosts = extents[SUMAC_X].owned == extents[SUMAC_Y].owned;
  return sumac_role(d, space) == SUMAC_ROLE_OUTPUT && same_ghosts ? d->fields[space].trial : SUMAC_NONE;
}

SumacStatus sumac_part_make_offsets(SumacPart *part, const SumacIndex *items, const SumacExtent extents[2]) {
  const SumacTermDescription *d = part->description.term;
  SumacDevice device = part->term->qfunction->device;
  const SumacTarget *target = sumac_device_target(device);
  const SumacSize batches = sumac_divide_up(part->count, target->lanes);
  SUMAC_SCOPED unsigned char *regular = NULL;
  SUMAC_NEW(device, batches, regular);
  memset(regular, true, (size_t)(part->count / target->lanes));

  for (int f = 0; f < d->call.num_arguments; f++) {
    SumacRestriction r = part->term->restrictions[f];
    const SumacRole role = sumac_role(d, f);
    if (d->fields[f].kind == SUMAC_FIELD_STORED)
      part->offsets[f].slot = (SumacSlot){NULL, NULL, NULL, r->element_stride, r->component_stride, r->node_stride};
    if (d->fields[f].space != f || find_twin(part, f, extents) != SUMAC_NONE) continue;
    SUMAC_TRY(pack_space(part, f, items, role == SUMAC_ROLE_PASSIVE ? r->length : extents[role].owned, regular));
    if (r->negated) SUMAC_TRY(pack_signs(part, f, items));
  }
  for (int f = 0; f < d->call.num_arguments; f++)
    if (find_twin(part, f, extents) != SUMAC_NONE)
      part->offsets[f].slot = part->offsets[find_twin(part, f, extents)].slot;
  return sumac_target_is_gpu(target) ? SUMAC_SUCCESS : sumac_buffer_upload(device, batches, regular, &part->regular);
}

SumacStatus sumac_host_offsets_create(const SumacPart *part, SumacRole role, SumacHostOffsets *offsets) {
  SumacDevice device = part->term->qfunction->device;
  const SumacSize batches = sumac_divide_up(part->count, sumac_device_target(device)->lanes);
  sumac_host_offsets_free(offsets);
  *offsets = (SumacHostOffsets){.part = part, .role = role, .size = sumac_count_dofs(&part->description, role)};
  for (int s = 0; s < part->description.term->call.num_arguments; s++) {
    if (!sumac_is_space(part->description.term, s, role)) continue;
    const SumacSlot *slot = &part->offsets[s].slot;
    const SumacBuffer buffer = {(void *)slot->offsets, batches * slot->element_stride * (SumacSize)sizeof(SumacIndex)};
    void *copy = NULL;
    const SumacStatus status = sumac_buffer_download(device, &buffer, &copy);
    offsets->copies[s] = copy;
    SUMAC_TRY(status);
  }
  return SUMAC_SUCCESS;
}

void sumac_host_offsets_free(SumacHostOffsets *offsets) {
  for (int s = 0; s < SUMAC_MAX_FIELDS; s++) free(offsets->copies[s]);
  *offsets = (SumacHostOffsets){0};
}

void sumac_host_offsets_get(const SumacHostOffsets *offsets, SumacIndex place, SumacIndex *entries) {
  const SumacPart *part = offsets->part;
  const SumacTermDescription *d = part->description.term;
  const int lanes = sumac_device_target(part->term->qfunction->device)->lanes;
  for (int s = 0; s < d->call.num_arguments; s++) {
    if (!offsets->copies[s]) continue;
    const SumacSlot *slot = &part->offsets[s].slot;
    const int nodes = sumac_count_nodes(&part->description, s);
    for (int c = 0; c < d->fields[s].components; c++) {
      const SumacIndex *from =
          offsets->copies[s] + place / lanes * slot->element_stride + c * slot->node_stride + place % lanes;
      for (int n = 0; n < nodes; n++, from += lanes)
        *entries++ = *from < 0 ? SUMAC_NO_OFFSET : *from + (SumacIndex)(c * slot->component_stride);
    }
  }
}
