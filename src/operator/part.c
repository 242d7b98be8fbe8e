#include "operator/part.h"

#include "codegen/points.h"
#include "codegen/term.h"
#include "geometry/numbers.h"
#include "operator/at_points.h"

typedef struct {
  unsigned char geometry, face, has_ghost;
} Label;

typedef struct {
  SumacTerm term;
  const SumacExtent *extents;
  SumacSampler *sampler;
  Label *labels;
} Splitter;

static bool has_ghost(const Splitter *s, SumacIndex item) {
  const SumacTermDescription *d = &s->term->description;
  for (int f = 0; f < d->call.num_arguments; f++) {
    const SumacRole role = sumac_role(d, f);
    if (role > SUMAC_ROLE_OUTPUT || d->fields[f].space != f || s->extents[role].owned == s->extents[role].length)
      continue;
    SumacRestriction r = s->term->restrictions[f];
    const SumacIndex element = sumac_term_element(s->term, f, item);
    for (int c = sumac_restriction_is_by_component(r) ? 0 : r->num_components - 1; c < r->num_components; c++)
      for (int n = 0; n < r->num_nodes; n++)
        if (sumac_restriction_entry(r, element, c, n) >= s->extents[role].owned) return true;
  }
  return false;
}

/* A kernel of their own costs a compilation and a launch, which only many cells repay. Fewer join the next more general
 * kind that is there. */
static void merge_rare_kinds(const Splitter *s) {
  enum { FEW = 1024 };
  SumacSize counts[SUMAC_NUM_GEOMETRY_KINDS] = {0};
  unsigned char merged[SUMAC_NUM_GEOMETRY_KINDS];
  for (SumacIndex i = 0; i < s->term->count; i++) counts[s->labels[i].geometry]++;
  for (int kind = SUMAC_NUM_GEOMETRY_KINDS - 1, above = SUMAC_NONE; kind >= 0; kind--) {
    const bool joins = above != SUMAC_NONE && counts[kind] < SUMAC_MAX(FEW, counts[above] / 4);
    merged[kind] = (unsigned char)(joins ? above : kind);
    if (!joins && counts[kind] > 0) above = kind;
  }
  for (SumacIndex i = 0; i < s->term->count; i++) s->labels[i].geometry = merged[s->labels[i].geometry];
}

static SumacStatus label_items(const Splitter *s) {
  SumacTerm term = s->term;
  const bool alike = sumac_faces_look_alike(&term->description);
  for (SumacIndex i = 0; i < term->count; i++) {
    const SumacIndex cell = sumac_term_cell(term, i);
    SumacGeometryKind kind = SUMAC_GEOMETRY_STORED;
    SUMAC_TRY(sumac_check_cell(s->sampler, cell, sumac_term_face(term, i), &kind));
    if (term->points) kind = SUMAC_GEOMETRY_STORED; /* One kernel, whichever cells have points. */
    s->labels[i] = (Label){kind, term->faces && !alike ? term->faces[i] : 0, has_ghost(s, i)};
  }
  merge_rare_kinds(s);
  return SUMAC_SUCCESS;
}

static SumacStatus make_geometry(const Splitter *s, SumacPart *part, const SumacIndex *items, SumacSize padded) {
  SumacDevice device = s->term->qfunction->device;
  const int lanes = sumac_device_target(device)->lanes;
  const SumacSize numbers = sumac_count_geometry_numbers(&part->description);
  const bool alike = sumac_faces_look_alike(&s->term->description);
  SUMAC_SCOPED SumacReal *all = NULL;
  SUMAC_NEW(device, padded * numbers, all);
  for (SumacSize i = 0; i < padded; i++)
    sumac_cell_numbers(s->sampler, &part->description, sumac_term_cell(s->term, items[i]),
                       sumac_frame(&s->term->description, sumac_term_face(s->term, items[i]), alike), lanes,
                       all + i / lanes * numbers * lanes + i % lanes);
  return sumac_buffer_upload(device, padded * numbers * (SumacSize)sizeof *all, all, &part->geometry);
}

static SumacStatus make_tables(SumacDevice device, SumacPart *part) {
  SUMAC_TRY(part->term->points ? sumac_points_tables_create(device, part->description.term, &part->tables)
                               : sumac_tables_create(device, &part->description, &part->tables));
  part->description.tables = part->tables;
  return sumac_buffer_upload(device, part->tables->length * (SumacSize)sizeof(SumacReal), part->tables->numbers,
                             &part->device_tables);
}

/* Items without ghosts come first. Half of them run while the ghosts of x travel, and half while those of y do. Phases
 * hold whole batches, so a few such items may run with those that have ghosts. */
static SumacStatus fill_part(const Splitter *s, Label label, SumacPart *part) {
  SumacDevice device = s->term->qfunction->device;
  const int lanes = sumac_device_target(device)->lanes;
  const SumacSize padded = sumac_divide_up(part->count, lanes) * lanes;
  SUMAC_SCOPED SumacIndex *items = NULL;
  SUMAC_NEW(device, padded, items);
  SumacIndex placed = 0, inner = 0;
  for (label.has_ghost = 0; label.has_ghost < 2; label.has_ghost++) {
    inner = placed;
    for (SumacIndex i = 0; i < s->term->count; i++)
      if (memcmp(&s->labels[i], &label, sizeof label) == 0) items[placed++] = i;
  }
  for (SumacSize i = placed; i < padded; i++) items[i] = items[placed - 1];

  if (inner < part->count) inner = inner / lanes * lanes;
  const bool sends =
      s->extents[SUMAC_X].owned < s->extents[SUMAC_X].length || s->extents[SUMAC_Y].owned < s->extents[SUMAC_Y].length;
  part->end[SUMAC_PHASE_BEFORE_GHOSTS] = part->begin[SUMAC_PHASE_AFTER_GHOSTS] =
      sends ? inner / 2 / lanes * lanes : inner;
  part->end[SUMAC_PHASE_AFTER_GHOSTS] = part->begin[SUMAC_PHASE_GHOSTS] = inner;
  part->end[SUMAC_PHASE_GHOSTS] = part->count;

  if (!s->term->points && sumac_term_takes(&s->term->description, SUMAC_FIELD_STORED))
    SUMAC_TRY(sumac_buffer_upload(device, padded * (SumacSize)sizeof *items, items, &part->items));
  if (s->term->description.rule || s->term->points) SUMAC_TRY(make_tables(device, part));
  SUMAC_TRY(s->term->points ? sumac_points_fill_part(part, items, padded) : make_geometry(s, part, items, padded));
  return sumac_part_make_offsets(part, items, s->extents);
}

SumacStatus sumac_parts_create(SumacTerm term, int term_number, const SumacExtent extents[2], bool deterministic,
                               SumacPart **link) {
  enum { FACES = SUMAC_MAX_FACES };
  SumacDevice device = term->qfunction->device;
  SUMAC_SCOPED SumacSampler *sampler = NULL;
  SUMAC_SCOPED Label *labels = NULL;
  if (sumac_term_is_stale(term)) SUMAC_TRY(sumac_points_cut(term));
  SUMAC_TRY(sumac_sampler_create(term->geometry, &term->description.points, &sampler));
  SUMAC_NEW(device, term->count, labels);
  const Splitter splitter = {term, extents, sampler, labels};
  SUMAC_TRY(label_items(&splitter));

  SumacIndex counts[SUMAC_NUM_GEOMETRY_KINDS * FACES] = {0};
  for (SumacIndex i = 0; i < term->count; i++) counts[labels[i].geometry * FACES + labels[i].face]++;
  for (int k = 0; k < SUMAC_NUM_GEOMETRY_KINDS * FACES; k++) {
    if (counts[k] == 0 && !(term->points && k == SUMAC_GEOMETRY_STORED * FACES)) continue;
    const Label label = {.geometry = k / FACES, .face = k % FACES};
    SUMAC_NEW(device, 1, *link);
    SumacPart *part = *link;
    link = &part->next;
    part->term = term;
    part->term_number = term_number;
    part->count = counts[k];
    part->description = (SumacKernelDescription){&term->description, SUMAC_KERNEL_PRODUCT,
                                                 label.geometry,     term->faces ? label.face : SUMAC_NONE,
                                                 deterministic,      NULL};
    SUMAC_TRY(fill_part(&splitter, label, part));
  }
  return SUMAC_SUCCESS;
}

void sumac_parts_free(SumacDevice device, SumacPart **first) {
  while (*first) {
    SumacPart *part = *first;
    *first = part->next;
    for (int k = 0; k < SUMAC_NUM_KERNEL_KINDS; k++) sumac_module_release(device, &part->kernels[k].module);
    for (int f = 0; f < SUMAC_MAX_FIELDS; f++) {
      sumac_buffer_free(device, &part->offsets[f].buffer);
      sumac_buffer_free(device, &part->offsets[f].signs);
      sumac_buffer_free(device, &part->routes[f].buffer);
    }
    sumac_buffer_free(device, &part->items);
    sumac_buffer_free(device, &part->spans);
    sumac_buffer_free(device, &part->geometry);
    sumac_buffer_free(device, &part->regular);
    sumac_buffer_free(device, &part->device_tables);
    free(part->tables);
    free(part);
  }
}

void sumac_part_fill_launch(const SumacPart *part, SumacKernelKind kind, SumacLaunch *launch, SumacSlot *slots) {
  const SumacTermDescription *d = part->description.term;
  const SumacTarget *target = sumac_device_target(part->term->qfunction->device);
  const bool routed = sumac_is_routed(target, part->description.deterministic) && kind != SUMAC_KERNEL_MATRIX;
  for (int f = 0; f < d->call.num_arguments; f++) {
    slots[f] = (routed && sumac_role(d, f) == sumac_role_written(kind) ? part->routes : part->offsets)[f].slot;
    slots[f].array = part->term->arrays[f];
  }
  launch->geometry = part->geometry.data;
  launch->tables = part->device_tables.data;
  launch->items = part->items.data;
  launch->spans = part->spans.data;
  if (part->term->points) {
    launch->places = part->term->points->places.data;
    launch->numbers = part->term->points->numbers.data;
  }
  launch->regular = part->regular.data;
}
