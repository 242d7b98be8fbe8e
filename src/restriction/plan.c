#include "restriction/plan.h"

/* Entries that have the same number of contributions. Contribution k to the i-th is at first + k * stride + i. */
typedef struct {
  SumacSize size, stride, first, first_target, placed;
} Class;

typedef struct {
  SumacDevice device;
  SumacExtent extent;
  bool is_alone;      /* The source is the caller's restriction, and entries that it does not take are left out. */
  SumacIndex *counts; /* By entry: its contributions. */
  uint32_t *places;   /* By entry: its first chunk, and once it is placed the place of its next contribution. */
  SumacIndex *order;  /* The entries as the sums take them: the owned ones, and then the ghosts. */
  SumacIndex chunks;  /* So far. */
  Class *classes;     /* By [whether ghosts][contributions]. */
  SumacIndex most;    /* Contributions to one entry. */
  SumacSize scratch;
} Planner;

/* Scattered stores are slow, and a mesh may number its faces and edges across the order of its cells. So contributions
 * are laid out by the chunk of cells that first meets their entry, and only within a chunk by the entry. */
enum { CHUNK_ITEMS = 512 };

static bool is_summed(const Planner *p, SumacSize entry) {
  return p->counts[entry] == 0 ? !p->is_alone : p->counts[entry] > 1 || entry >= p->extent.owned;
}

static Class *class_of(const Planner *p, SumacSize entry) {
  return &p->classes[(entry < p->extent.owned ? 0 : p->most + 1) + p->counts[entry]];
}

static void count_contributions(Planner *p, const struct SumacRestrictionData *source) {
  for (SumacIndex element = 0; element < source->num_elements; element++) {
    if (element % CHUNK_ITEMS == 0) p->chunks++;
    for (int c = 0; c < source->num_components; c++) {
      for (int n = 0; n < source->num_nodes; n++) {
        const SumacSize entry = sumac_restriction_entry(source, element, c, n);
        if (entry < 0) continue;
        if (p->counts[entry] == 0) p->places[entry] = (uint32_t)p->chunks;
        if (p->counts[entry] < INT32_MAX / 2) p->counts[entry]++;
        p->most = SUMAC_MAX(p->most, p->counts[entry]);
      }
    }
  }
}

static SumacStatus sort_by_chunk(Planner *p, SumacSize begin, SumacSize end) {
  SUMAC_SCOPED SumacIndex *starts = NULL;
  SUMAC_NEW(p->device, (SumacSize)p->chunks + 2, starts);
  for (SumacSize entry = begin; entry < end; entry++) starts[p->places[entry] + 1]++;
  for (SumacIndex chunk = 0; chunk < p->chunks; chunk++) starts[chunk + 1] += starts[chunk];
  for (SumacSize entry = begin; entry < end; entry++) p->order[begin + starts[p->places[entry]]++] = (SumacIndex)entry;
  return SUMAC_SUCCESS;
}

/* Gives the classes of the entries from `begin` to `end` their room in the scratch array and in a sum. */
static SumacStatus place_classes(Planner *p, Class *classes, SumacSize begin, SumacSize end, SumacPass *sum) {
  for (SumacSize entry = begin; entry < end; entry++) classes[p->counts[entry]].size += is_summed(p, entry);
  sum->count = 0;
  for (SumacIndex k = 1; k <= p->most + 1; k++) {
    const SumacIndex contributions = k % (p->most + 1);
    Class *class = &classes[contributions];
    class->stride = sumac_divide_up(class->size, SUMAC_SUM_GROUP) * SUMAC_SUM_GROUP;
    class->first = p->scratch;
    class->first_target = sum->touched = sum->count;
    sum->count += class->stride;
    p->scratch += contributions * class->stride;
    SUMAC_CHECK(p->extent.owned + p->scratch < INT32_MAX, p->device, SUMAC_ERROR_UNSUPPORTED,
                "an array's entries and the contributions to shared ones are past the limit of 2147483647 for a "
                "deterministic sum. Use more devices, or atomic sums");
  }
  return SUMAC_SUCCESS;
}

/* One thread's sum waits for memory again and again, so a long one is cut into sums of at most FOLD contributions.
 * Returns how many an entry has left after so many folds. */
static SumacSize count_unfolded(SumacSize contributions, int folds) {
  enum { FOLD = 32, LONG = 256 };
  SumacSize left = contributions;
  for (int fold = 0; fold < folds && contributions > LONG && left > FOLD; fold++) left = sumac_divide_up(left, FOLD);
  return left;
}

static SumacStatus upload_pass(SumacDevice device, const SumacIndex *targets, const SumacSumGroup *groups,
                               SumacPass *pass) {
  SUMAC_TRY(sumac_buffer_upload(device, pass->count * (SumacSize)sizeof *targets, targets, &pass->targets));
  return sumac_buffer_upload(device, pass->count / SUMAC_SUM_GROUP * (SumacSize)sizeof *groups, groups, &pass->groups);
}

/* Where n contributions are left, contribution j becomes the sum of j, j + n, j + 2n and so on. */
static SumacStatus make_fold(const Planner *p, const Class *classes, int fold, SumacPass *pass) {
  SUMAC_SCOPED SumacIndex *targets = NULL;
  SUMAC_SCOPED SumacSumGroup *groups = NULL;
  pass->count = 0;
  for (SumacIndex k = 1; k <= p->most; k++)
    if (count_unfolded(k, fold + 1) < count_unfolded(k, fold))
      pass->count += count_unfolded(k, fold + 1) * classes[k].stride;
  SUMAC_NEW(p->device, pass->count, targets);
  SUMAC_NEW(p->device, pass->count / SUMAC_SUM_GROUP, groups);
  for (SumacSize k = 1, target = 0; k <= p->most; k++) {
    const Class *class = &classes[k];
    const SumacSize before = count_unfolded(k, fold), left = count_unfolded(k, fold + 1);
    for (SumacSize i = 0; left < before && i < left * class->stride; i++, target++) {
      targets[target] = i % class->stride < class->size ? (SumacIndex)(class->first + i) : -1;
      if (i % SUMAC_SUM_GROUP == 0)
        groups[target / SUMAC_SUM_GROUP] = (SumacSumGroup){(int)(class->first + i), (int)(left * class->stride),
                                                           (int)sumac_divide_up(before - i / class->stride, left)};
    }
  }
  return upload_pass(p->device, targets, groups, pass);
}

static SumacStatus make_passes(Planner *p, Class *classes, SumacSize begin, SumacSize end, SumacPasses *whole) {
  SumacPass *sum = &whole->last;
  SUMAC_TRY(sort_by_chunk(p, begin, end));
  SUMAC_TRY(place_classes(p, classes, begin, end, sum));
  for (int fold = 0; fold < SUMAC_MOST_FOLDS; fold++) SUMAC_TRY(make_fold(p, classes, fold, &whole->folds[fold]));
  SUMAC_SCOPED SumacIndex *targets = NULL;
  SUMAC_SCOPED SumacSumGroup *groups = NULL;
  SUMAC_NEW(p->device, sum->count, targets);
  SUMAC_NEW(p->device, sum->count / SUMAC_SUM_GROUP, groups);
  memset(targets, -1, (size_t)sum->count * sizeof *targets);
  for (SumacSize k = begin; k < end; k++) {
    const SumacIndex entry = p->order[k];
    p->places[entry] = (uint32_t)entry;
    if (!is_summed(p, entry)) continue;
    Class *class = class_of(p, entry);
    const SumacSize i = class->placed++, target = class->first_target + i;
    p->places[entry] = (uint32_t)(p->extent.owned + class->first + i);
    targets[target] = (SumacIndex)(entry - begin);
    if (i % SUMAC_SUM_GROUP == 0)
      groups[target / SUMAC_SUM_GROUP] = (SumacSumGroup){(int)(class->first + i), (int)class->stride,
                                                         (int)count_unfolded(p->counts[entry], SUMAC_MOST_FOLDS)};
  }
  return upload_pass(p->device, targets, groups, sum);
}

/* The map takes the place of a copy of the offsets, if those are as many. */
static SumacStatus make_map(Planner *p, const struct SumacRestrictionData *source, SumacScatterMap *map) {
  const SumacSize nodes = source->num_nodes, values = nodes * source->num_components;
  const bool in_place = !p->is_alone && source->element_stride == values;
  SUMAC_SCOPED SumacIndex *larger = NULL;
  if (!in_place) SUMAC_NEW(p->device, source->num_elements * values, larger);
  SumacIndex *table = in_place ? source->offsets : larger, *to = table;
  for (SumacIndex element = 0; element < source->num_elements; element++) {
    for (int c = 0; c < source->num_components; c++) {
      for (int n = 0; n < nodes; n++) {
        const SumacSize entry = sumac_restriction_entry(source, element, c, n);
        *to++ = entry < 0 ? SUMAC_NO_OFFSET : (SumacIndex)p->places[entry];
        if (entry >= 0 && p->counts[entry] > 1) p->places[entry] += (uint32_t)class_of(p, entry)->stride;
      }
    }
  }

  SumacSize stride = 0;
  const bool has_stride = sumac_offsets_compress(source->num_elements, source->num_components, nodes, table, &stride);
  const SumacSize size = has_stride ? nodes : values;
  SUMAC_TRY(
      sumac_buffer_upload(p->device, source->num_elements * size * (SumacSize)sizeof *table, table, &map->buffer));
  map->slot = (SumacSlot){.offsets = map->buffer.data,
                          .element_stride = size,
                          .component_stride = stride,
                          .node_stride = has_stride ? 0 : nodes};
  return SUMAC_SUCCESS;
}

static SumacSize count_pass_bytes(const SumacPasses *passes) {
  SumacSize bytes = passes->last.groups.bytes + passes->last.targets.bytes;
  for (int k = 0; k < SUMAC_MOST_FOLDS; k++) bytes += passes->folds[k].groups.bytes + passes->folds[k].targets.bytes;
  return bytes;
}

static SumacStatus fill_plan(Planner planner, const struct SumacRestrictionData *sources, SumacSumPlan *plan) {
  const SumacExtent extent = planner.extent;
  SUMAC_SCOPED SumacIndex *counts = NULL;
  SUMAC_SCOPED uint32_t *places = NULL;
  SUMAC_SCOPED SumacIndex *order = NULL;
  SUMAC_SCOPED Class *classes = NULL;
  SUMAC_NEW(planner.device, extent.length, counts);
  SUMAC_NEW(planner.device, extent.length, places);
  SUMAC_NEW(planner.device, extent.length, order);
  planner.counts = counts;
  planner.places = places;
  planner.order = order;
  for (int i = 0; i < plan->num_maps; i++) count_contributions(&planner, &sources[i]);

  SUMAC_NEW(planner.device, 2 * ((SumacSize)planner.most + 1), classes);
  planner.classes = classes;
  SUMAC_TRY(make_passes(&planner, classes, 0, extent.owned, &plan->owned));
  SUMAC_TRY(make_passes(&planner, classes + planner.most + 1, extent.owned, extent.length, &plan->ghosts));
  for (int i = 0; i < plan->num_maps; i++) SUMAC_TRY(make_map(&planner, &sources[i], &plan->maps[i]));
  SUMAC_TRY(sumac_buffer_reserve(planner.device, planner.scratch * (SumacSize)sizeof(SumacReal), &plan->scratch));

  plan->shared.bytes = plan->scratch.bytes + count_pass_bytes(&plan->owned) + count_pass_bytes(&plan->ghosts);
  for (int i = 0; i < plan->num_maps; i++) plan->shared.bytes += plan->maps[i].buffer.bytes;
  return SUMAC_SUCCESS;
}

static SumacStatus create_plan(Planner planner, int count, const struct SumacRestrictionData *sources,
                               SumacSumPlan **plan) {
  *plan = sumac_host_allocate(planner.device, 1, sizeof **plan + (size_t)count * sizeof(SumacScatterMap));
  if (!*plan) return SUMAC_ERROR_MEMORY;
  (*plan)->shared.references = 1;
  (*plan)->num_maps = count;
  const SumacStatus status = fill_plan(planner, sources, *plan);
  if (status != SUMAC_SUCCESS) sumac_plan_release(planner.device, plan);
  return status;
}

SumacStatus sumac_plan_create_alone(SumacRestriction restriction, SumacSumPlan **plan) {
  SumacRestriction r = restriction;
  SUMAC_CHECK(r->length <= INT32_MAX && SumacRestrictionGetElementLength(r) <= INT32_MAX, r->device,
              SUMAC_ERROR_UNSUPPORTED, "a deterministic transpose is limited to 2147483647 values. Use more ranks");
  SUMAC_TRY(sumac_restriction_restore_offsets(r));
  return create_plan((Planner){.device = r->device, .extent = {r->length, r->length}, .is_alone = true}, 1, r, plan);
}

/* With one lane, packed offsets are laid out as a restriction's. The caller frees `source->offsets`. */
static SumacStatus download_source(SumacDevice device, const SumacPackedOffsets *packed,
                                   struct SumacRestrictionData *source) {
  void *copy = NULL;
  const SumacStatus status = sumac_buffer_download(device, &packed->offsets, &copy);
  *source = (struct SumacRestrictionData){.num_elements = packed->count,
                                          .num_nodes = packed->num_nodes,
                                          .num_components = packed->num_components,
                                          .offsets = copy,
                                          .element_stride = packed->slot.element_stride,
                                          .component_stride = packed->slot.component_stride,
                                          .node_stride = packed->slot.node_stride};
  return status;
}

/* The addresses can be the key, since none of them is freed while the plan has a user. */
SumacStatus sumac_plan_get(SumacDevice device, int count, SumacPackedOffsets *const *packed, SumacExtent extent,
                           SumacSumPlan **plan) {
  const SumacHash key =
      sumac_hash(sumac_hash(SUMAC_HASH_SEED, &extent, sizeof extent), packed, (size_t)count * sizeof *packed);
  *plan = count > 0 ? sumac_shared_find(packed[0]->plans, key) : NULL;
  if (*plan) return SUMAC_SUCCESS;

  SUMAC_SCOPED struct SumacRestrictionData *sources = NULL;
  SUMAC_NEW(device, count, sources);
  SumacStatus status = SUMAC_SUCCESS;
  for (int i = 0; i < count && status == SUMAC_SUCCESS; i++) status = download_source(device, packed[i], &sources[i]);
  if (status == SUMAC_SUCCESS)
    status = create_plan((Planner){.device = device, .extent = extent}, count, sources, plan);
  for (int i = 0; i < count; i++) free(sources[i].offsets);
  SUMAC_TRY(status);
  for (int i = 0; i < count; i++) (*plan)->maps[i].slot.negated = packed[i]->slot.negated;
  if (count > 0) sumac_shared_insert(&packed[0]->plans, key, &(*plan)->shared);
  return SUMAC_SUCCESS;
}

static void free_passes(SumacDevice device, SumacPasses *passes) {
  for (int k = 0; k <= SUMAC_MOST_FOLDS; k++) {
    SumacPass *pass = k < SUMAC_MOST_FOLDS ? &passes->folds[k] : &passes->last;
    sumac_buffer_free(device, &pass->groups);
    sumac_buffer_free(device, &pass->targets);
  }
}

void sumac_plan_release(SumacDevice device, SumacSumPlan **plan) {
  SumacSumPlan *p = *plan;
  *plan = NULL;
  if (!p || !sumac_shared_release(&p->shared)) return;
  free_passes(device, &p->owned);
  free_passes(device, &p->ghosts);
  for (int i = 0; i < p->num_maps; i++) sumac_buffer_free(device, &p->maps[i].buffer);
  sumac_buffer_free(device, &p->scratch);
  free(p);
}
