#include "operator/part.h"

#include "codegen/points.h"
#include "operator/at_points.h"

typedef struct {
  unsigned char geometry, face, is_by_ghosts;
} Label;

typedef struct {
  SumacTerm term;
  const SumacExtent *extents;
  SumacSampler *sampler, *outside_sampler;
  Label *labels;
  const SumacIndex *order; /* Of the items, or NULL for their own. */
} Splitter;

SumacStatus sumac_term_mark_ghost_cells(SumacTerm term, const SumacExtent extents[2]) {
  const SumacTermDescription *d = &term->description;
  for (int f = 0; f < d->call.num_arguments; f++) {
    const SumacRole role = sumac_role(d, f);
    if (role > SUMAC_ROLE_OUTPUT || d->fields[f].space != f || !sumac_has_ghosts(extents[role])) continue;
    SumacRestriction r = term->restrictions[f];
    SUMAC_TRY(sumac_restriction_find_ghosts(r, extents[role].owned));
    for (SumacIndex i = 0; i < term->count; i++)
      if (r->takes_ghosts[sumac_term_element(term, f, i)])
        term->geometry->cells[sumac_term_cell(term, i)].is_by_ghosts = true;
  }
  return SUMAC_SUCCESS;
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

/* Whether a tabulated term's quadratic cells take fewer numbers than the Jacobians at their points. */
static bool repays_recomputing(const SumacTermDescription *term) {
  SumacKernelDescription kernel = {.term = term, .geometry = SUMAC_GEOMETRY_STORED, .face = SUMAC_NONE};
  const int stored = sumac_count_geometry_numbers(&kernel);
  kernel.geometry = SUMAC_GEOMETRY_QUADRATIC;
  return sumac_needs_jacobian(&kernel) && sumac_count_geometry_numbers(&kernel) < stored;
}

static SumacStatus label_items(const Splitter *s) {
  SumacTerm term = s->term;
  const bool stores_quadratic = term->description.rule && !repays_recomputing(&term->description);
  const bool alike = sumac_faces_look_alike(&term->description);
  for (SumacIndex i = 0; i < term->count; i++) {
    const SumacIndex cell = sumac_term_cell(term, i);
    SumacGeometryKind kind = SUMAC_GEOMETRY_STORED;
    SUMAC_TRY(sumac_check_cell(s->sampler, cell, sumac_term_face(term, i), &kind));
    SumacGeometryKind other = kind;
    if (term->outside) SUMAC_TRY(sumac_check_cell(s->outside_sampler, cell, sumac_term_face(term, i), &other));
    kind = SUMAC_MAX(kind, other);
    if (kind == SUMAC_GEOMETRY_QUADRATIC && stores_quadratic) kind = SUMAC_GEOMETRY_STORED;
    if (term->points) kind = SUMAC_GEOMETRY_STORED; /* One kernel, whichever cells have points. */
    s->labels[i] = (Label){kind, term->faces && !alike ? term->faces[i] : 0, term->geometry->cells[cell].is_by_ghosts};
  }
  merge_rare_kinds(s);
  return SUMAC_SUCCESS;
}

static SumacStatus make_part_tables(SumacDevice device, SumacPart *part) {
  SUMAC_TRY(part->term->points ? sumac_points_tables_create(device, part->description.term, &part->tables)
                               : sumac_tables_create(device, &part->description, &part->tables));
  part->description.tables = part->tables;
  return sumac_buffer_upload(device, part->tables->length * (SumacSize)sizeof(SumacReal), part->tables->numbers,
                             &part->device_tables);
}

/* Lists the part's items, with those by the ghosts last, and returns how many come before these. */
static SumacIndex order_items(const Splitter *s, Label label, SumacIndex *items) {
  SumacIndex placed = 0, inner = 0;
  for (label.is_by_ghosts = 0; label.is_by_ghosts < 2; label.is_by_ghosts++) {
    inner = placed;
    for (SumacIndex k = 0; k < s->term->count; k++) {
      const SumacIndex i = s->order ? s->order[k] : k;
      if (memcmp(&s->labels[i], &label, sizeof label) == 0) items[placed++] = i;
    }
  }
  return inner;
}

/* Half of the inner items run while the ghosts of x travel, and half while those of y do. Phases hold whole batches or
 * patches of `lanes`, so a few inner items may run with those by the ghosts. */
static void choose_phases(const SumacExtent extents[2], SumacIndex inner, int lanes, SumacPart *part) {
  const bool sends = sumac_has_ghosts(extents[SUMAC_X]) || sumac_has_ghosts(extents[SUMAC_Y]);
  inner = sends && inner < part->count ? inner / lanes * lanes : part->count;
  part->end[SUMAC_PHASE_BEFORE_GHOSTS] = part->begin[SUMAC_PHASE_AFTER_GHOSTS] =
      sends ? inner / 2 / lanes * lanes : inner;
  part->end[SUMAC_PHASE_AFTER_GHOSTS] = part->begin[SUMAC_PHASE_GHOSTS] = inner;
  part->end[SUMAC_PHASE_GHOSTS] = part->count;
}

/* A kernel finds stored data by each item's place in the term's domain. */
static SumacStatus share_items(SumacPart *part, const SumacIndex *items, SumacSize padded) {
  SumacGeometry geometry = part->term->geometry;
  const SumacSize bytes = padded * (SumacSize)sizeof *items;
  const SumacHash key = sumac_hash(sumac_hash_string(SUMAC_HASH_SEED, "items"), items, (size_t)bytes);
  part->items = sumac_shared_find(geometry->buffers, key);
  if (part->items) return SUMAC_SUCCESS;
  return sumac_shared_buffer_upload(geometry->device, bytes, items, &geometry->buffers, key, &part->items);
}

/* Returns the fewest items that are whole batches and whole patches, all of which are powers of two. */
static int find_patches(const SumacTarget *target, SumacPart *part) {
  const SumacKernelDescription transpose = sumac_part_kernel(part, SUMAC_KERNEL_TRANSPOSE);
  part->patches[SUMAC_Y] = sumac_count_patch_cells(&part->description, target);
  part->patches[SUMAC_X] = sumac_count_patch_cells(&transpose, target);
  return SUMAC_MAX(target->lanes, SUMAC_MAX(part->patches[SUMAC_X], part->patches[SUMAC_Y]));
}

static SumacStatus fill_part(const Splitter *s, Label label, SumacPart *part) {
  SumacTerm term = s->term;
  SumacDevice device = term->qfunction->device;
  const int lanes = sumac_device_target(device)->lanes;
  const SumacSize padded = sumac_divide_up(part->count, lanes) * lanes;
  SUMAC_SCOPED SumacIndex *items = NULL;
  SUMAC_SCOPED SumacIndex *cells = NULL;
  SUMAC_SCOPED int *faces = NULL;
  SUMAC_NEW(device, padded, items);
  SUMAC_NEW(device, part->count, cells);
  if (term->faces) SUMAC_NEW(device, part->count, faces);
  if (term->description.rule || term->points) SUMAC_TRY(make_part_tables(device, part));
  choose_phases(s->extents, order_items(s, label, items), find_patches(sumac_device_target(device), part), part);
  for (SumacSize i = part->count; i < padded; i++) items[i] = items[part->count - 1];
  for (SumacIndex i = 0; i < part->count; i++) {
    cells[i] = sumac_term_cell(term, items[i]);
    if (faces) faces[i] = sumac_term_face(term, items[i]);
  }

  if (term->points)
    SUMAC_TRY(sumac_points_upload_spans(part, items, padded));
  else if (sumac_term_takes(&term->description, SUMAC_FIELD_STORED))
    SUMAC_TRY(share_items(part, items, padded));
  const SumacCellList list = {part->count, cells, faces};
  SUMAC_TRY(sumac_factors_get(term->geometry, s->sampler, &part->description, list, &part->factors));
  if (term->outside)
    SUMAC_TRY(sumac_factors_get(term->outside, s->outside_sampler, &part->description, list, &part->outside_factors));
  return sumac_part_make_offsets(part, items, list, s->extents);
}

/* Only tabulated terms make patches. All that a geometry has take the same order, so that they can share its factors.
 */
static bool takes_compact_order(SumacTerm term) {
  return sumac_target_is_gpu(sumac_device_target(term->geometry->device)) && term->geometry->tabulation &&
         !term->faces && !term->points;
}

static int compare_keys(const void *a, const void *b) {
  return (*(const SumacSize *)a > *(const SumacSize *)b) - (*(const SumacSize *)a < *(const SumacSize *)b);
}

static SumacStatus order_compactly(SumacTerm term, SumacIndex *order) {
  SUMAC_TRY(sumac_geometry_rank_cells(term->geometry));
  const SumacIndex *ranks = term->geometry->ranks;
  for (SumacIndex i = 0; !term->cells && i < term->count; i++) order[ranks[i]] = i;
  if (!term->cells) return SUMAC_SUCCESS;
  SUMAC_SCOPED SumacSize *keys = NULL;
  SUMAC_NEW(term->geometry->device, term->count, keys);
  for (SumacIndex i = 0; i < term->count; i++) keys[i] = (SumacSize)ranks[term->cells[i]] << 32 | i;
  qsort(keys, (size_t)term->count, sizeof *keys, compare_keys);
  for (SumacIndex i = 0; i < term->count; i++) order[i] = (SumacIndex)(keys[i] & INT32_MAX);
  return SUMAC_SUCCESS;
}

SumacStatus sumac_parts_create(SumacTerm term, int term_number, const SumacExtent extents[2], bool deterministic,
                               SumacPart **link) {
  enum { FACES = SUMAC_MAX_FACES };
  SumacDevice device = term->qfunction->device;
  SUMAC_SCOPED SumacSampler *sampler = NULL;
  SUMAC_SCOPED SumacSampler *outside_sampler = NULL;
  SUMAC_SCOPED Label *labels = NULL;
  if (term->outside) SUMAC_TRY(sumac_sampler_create(term->outside, &term->description.points, &outside_sampler));
  SUMAC_TRY(sumac_sampler_create(term->geometry, &term->description.points, &sampler));
  SUMAC_NEW(device, term->count, labels);
  SUMAC_SCOPED SumacIndex *order = NULL;
  if (takes_compact_order(term)) SUMAC_NEW(device, term->count, order);
  const Splitter splitter = {term, extents, sampler, outside_sampler, labels, order};
  SUMAC_TRY(label_items(&splitter));
  if (order) SUMAC_TRY(order_compactly(term, order));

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
    part->description = (SumacKernelDescription){&term->description,
                                                 SUMAC_KERNEL_PRODUCT,
                                                 label.geometry,
                                                 term->faces ? label.face : SUMAC_NONE,
                                                 deterministic,
                                                 NULL,
                                                 false};
    SUMAC_TRY(fill_part(&splitter, label, part));
  }
  return SUMAC_SUCCESS;
}

void sumac_parts_free(SumacDevice device, SumacPart **first) {
  while (*first) {
    SumacPart *part = *first;
    *first = part->next;
    for (int k = 0; k < SUMAC_NUM_KERNEL_KINDS; k++) sumac_module_release(device, &part->kernels[k].module);
    for (int f = 0; f < SUMAC_MAX_FIELDS; f++) sumac_packed_release(device, &part->offsets[f]);
    sumac_shared_buffer_release(device, &part->items);
    sumac_shared_buffer_release(device, &part->factors);
    sumac_shared_buffer_release(device, &part->outside_factors);
    sumac_buffer_free(device, &part->spans);
    sumac_buffer_free(device, &part->regular);
    sumac_buffer_free(device, &part->device_tables);
    free(part->tables);
    free(part);
  }
}

void sumac_part_fill_launch(const SumacPart *part, SumacKernelKind kind, SumacLaunch *launch, SumacSlot *slots) {
  const SumacTermDescription *d = part->description.term;
  for (int f = 0; f < d->call.num_arguments; f++) {
    const bool scatters = kind != SUMAC_KERNEL_MATRIX && sumac_role(d, f) == sumac_role_written(kind);
    slots[f] = scatters && part->scatter_maps[f] ? *part->scatter_maps[f] : part->slots[f];
    slots[f].array = part->term->arrays[f];
  }
  launch->geometry = part->factors->buffer.data;
  launch->outside = (part->outside_factors ? part->outside_factors : part->factors)->buffer.data;
  launch->tables = part->device_tables.data;
  launch->items = part->items ? part->items->buffer.data : NULL;
  launch->spans = part->spans.data;
  if (part->term->points) {
    launch->places = part->term->points->places.data;
    launch->numbers = part->term->points->numbers.data;
  }
  launch->regular = part->regular.data;
}
