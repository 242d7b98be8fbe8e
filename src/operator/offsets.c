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

static SumacStatus pack_space(SumacPart *part, int space, const SumacIndex *items, SumacCellList list) {
  SumacTerm term = part->term;
  const SumacTermDescription *d = &term->description;
  /* At points each space has a restriction of its own, even an output that has the offsets of an input. */
  SumacRestriction r = term->restrictions[d->fields[space].trial == SUMAC_NONE ? space : d->fields[space].trial];
  const int num_faces = list.faces ? sumac_geometry_count_faces(term->geometry) : 1;
  SUMAC_SCOPED int *nodes = NULL;
  SUMAC_NEW(r->device, (SumacSize)r->num_nodes * num_faces, nodes);
  for (int face = 0; face < num_faces; face++)
    order_nodes(&part->description, space, sumac_frame(d, list.faces ? face : SUMAC_NONE, sumac_faces_look_alike(d)),
                nodes + (SumacSize)face * r->num_nodes);
  const SumacPackingOrder order = {.count = list.count,
                                   .elements = sumac_has_basis(&d->fields[space]) ? list.cells : items,
                                   .faces = list.faces,
                                   .num_faces = num_faces,
                                   .lanes = sumac_device_target(r->device)->lanes,
                                   .nodes = nodes};
  SUMAC_TRY(sumac_packed_get(r, &order, &part->offsets[space]));
  part->slots[space] = part->offsets[space]->slot;
  return SUMAC_SUCCESS;
}

/* A batch on the CPU is regular if it is full, and none of its spaces has a ghost or a missing value in it. */
static SumacStatus find_regular_batches(SumacDevice device, SumacPart *part, const SumacExtent extents[2]) {
  const int lanes = sumac_device_target(device)->lanes;
  const SumacSize batches = sumac_divide_up(part->count, lanes);
  SUMAC_SCOPED unsigned char *regular = NULL;
  SUMAC_NEW(device, batches, regular);
  memset(regular, true, (size_t)(part->count / lanes));
  for (int s = 0; s < SUMAC_MAX_FIELDS; s++) {
    if (!part->offsets[s]) continue;
    const SumacSlot *slot = &part->offsets[s]->slot;
    const SumacRole role = sumac_role(part->description.term, s);
    const SumacSize owned = role == SUMAC_ROLE_PASSIVE ? part->term->restrictions[s]->length : extents[role].owned;
    const SumacSize end = owned - (part->offsets[s]->num_components - 1) * slot->component_stride;
    for (SumacSize batch = 0; batch < batches; batch++) {
      const SumacIndex *offsets = slot->offsets + batch * slot->element_stride;
      bool is_regular = true;
      for (SumacSize i = 0; i < slot->element_stride; i++) is_regular &= offsets[i] >= 0 && offsets[i] < end;
      regular[batch] &= is_regular;
    }
  }
  return sumac_buffer_upload(device, batches, regular, &part->regular);
}

SumacStatus sumac_part_make_offsets(SumacPart *part, const SumacIndex *items, SumacCellList list,
                                    const SumacExtent extents[2]) {
  const SumacTermDescription *d = part->description.term;
  SumacDevice device = part->term->qfunction->device;
  for (int f = 0; f < d->call.num_arguments; f++) {
    SumacRestriction r = part->term->restrictions[f];
    if (d->fields[f].kind == SUMAC_FIELD_STORED)
      part->slots[f] = (SumacSlot){
          .element_stride = r->element_stride, .component_stride = r->component_stride, .node_stride = r->node_stride};
    if (d->fields[f].space == f) SUMAC_TRY(pack_space(part, f, items, list));
  }
  return sumac_target_is_gpu(sumac_device_target(device)) ? SUMAC_SUCCESS : find_regular_batches(device, part, extents);
}

_Static_assert((int)SUMAC_MOST_KEPT >= (int)SUMAC_NUM_GEOMETRY_KINDS,
               "a term on cells has a part for each kind of geometry");

SumacStatus sumac_term_drop_offsets(SumacTerm term, const SumacPart *parts) {
  for (int s = 0; s < term->description.call.num_arguments; s++) {
    if (term->description.fields[s].space != s) continue;
    SumacPackedOffsets *packed[SUMAC_MOST_KEPT] = {NULL}, **next = packed;
    for (const SumacPart *part = parts; part && !term->faces; part = part->next)
      if (part->term == term) *next++ = part->offsets[s];
    SUMAC_TRY(sumac_restriction_drop_offsets(term->restrictions[s], packed));
  }
  return SUMAC_SUCCESS;
}

SumacStatus sumac_host_offsets_create(const SumacPart *part, SumacRole role, SumacHostOffsets *offsets) {
  SumacDevice device = part->term->qfunction->device;
  sumac_host_offsets_free(offsets);
  *offsets = (SumacHostOffsets){.part = part, .role = role, .size = sumac_count_dofs(&part->description, role)};
  for (int s = 0; s < part->description.term->call.num_arguments; s++) {
    if (!sumac_is_space(part->description.term, s, role)) continue;
    void *copy = NULL;
    const SumacStatus status = sumac_buffer_download(device, &part->offsets[s]->offsets, &copy);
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
    const SumacSlot *slot = &part->slots[s];
    const int nodes = sumac_count_nodes(&part->description, s);
    for (int c = 0; c < d->fields[s].components; c++) {
      const SumacIndex *from =
          offsets->copies[s] + place / lanes * slot->element_stride + c * slot->node_stride + place % lanes;
      for (int n = 0; n < nodes; n++, from += lanes)
        *entries++ = *from < 0 ? SUMAC_NO_OFFSET : *from + (SumacIndex)(c * slot->component_stride);
    }
  }
}
