/* The device builds a plan by sorting: the contributions by their entries, and the entries by their classes. The host
 * sees only the sizes of the classes. */
#include "restriction/plan.h"

#include "restriction/sort.h"

typedef struct {
  SumacDevice device;
  SumacExtent extent;
  bool is_alone; /* The source is the caller's restriction, and entries that it does not take are left out. */
  SumacSumPlan *plan;
  SumacContributions *sources; /* Of each map. */
  SumacIndex most;             /* Contributions to one entry. */
  SumacSize scratch;
  SumacPlanArguments arguments;
} Planner;

/* Scattered stores are slow, and a mesh may number its faces and edges across the order of its cells. So contributions
 * are laid out by the chunk of cells that first meets their entry, and only within a chunk by the entry. */
enum { CHUNK_ITEMS = 512 };

static SumacStatus check_limit(SumacDevice device, SumacSize count) {
  SUMAC_CHECK(count < INT32_MAX, device, SUMAC_ERROR_UNSUPPORTED,
              "an array's entries and the contributions to shared ones are past the limit of 2147483647 for a "
              "deterministic sum. Use more devices, or atomic sums");
  return SUMAC_SUCCESS;
}

static SumacStatus sort_contributions(const Planner *p, int *entries, int *numbers) {
  SumacSize first = 0;
  for (int i = 0; i < p->plan->num_maps; first += sumac_count_contributions(p->sources[i++])) {
    SumacListArguments list = {p->sources[i],   entries + first,
                               numbers + first, sumac_count_contributions(p->sources[i]),
                               (int)first,      (int)p->extent.length};
    SUMAC_TRY(sumac_arrays_run(p->device, "sumac_list_entries", list.count, &list));
  }
  return sumac_sort(p->device, first, p->extent.length, entries, numbers);
}

static SumacStatus find_starts(SumacDevice device, SumacStartsArguments arguments) {
  return sumac_arrays_run(device, "sumac_find_starts", arguments.num_starts, &arguments);
}

static SumacSize count_classes(const Planner *p) { return 2 * ((SumacSize)p->most + 1); }

static SumacStatus sort_entries(Planner *p) {
  SumacPlanArguments *a = &p->arguments;
  SUMAC_TRY(p->device->runtime->zero(p->device, sizeof *a->most, a->most));
  SUMAC_TRY(sumac_arrays_run(p->device, "sumac_key_by_chunk", a->length, a));
  SUMAC_TRY(sumac_sort(p->device, a->length, a->count / a->chunk, a->keys, a->order));
  SUMAC_TRY(sumac_integers_download(p->device, 1, a->most, &p->most));
  SUMAC_TRY(check_limit(p->device, count_classes(p)));
  SUMAC_TRY(sumac_arrays_run(p->device, "sumac_key_by_class", a->length, a));
  return sumac_sort(p->device, a->length, count_classes(p) - 1, a->keys, a->order);
}

static SumacStatus measure_classes(const Planner *p, SumacSumClass *classes) {
  const SumacSize count = count_classes(p);
  SUMAC_SCOPED_INTEGERS on_device = {0};
  SUMAC_SCOPED int *starts = NULL;
  SUMAC_NEW(p->device, count + 1, starts);
  SUMAC_TRY(sumac_integers_create(p->device, count + 1, &on_device));
  SUMAC_TRY(
      find_starts(p->device, (SumacStartsArguments){p->arguments.keys, on_device.at, p->extent.length, count + 1}));
  SUMAC_TRY(sumac_integers_download(p->device, count + 1, on_device.at, starts));
  for (SumacSize k = 0; k < count; k++)
    classes[k] = (SumacSumClass){.start = starts[k], .size = starts[k + 1] - starts[k]};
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

/* Gives the classes of the owned entries, or of the ghosts, their room in the scratch array and in a sum. */
static SumacStatus place_classes(Planner *p, bool are_ghosts, SumacSumClass *classes, SumacPass *sum) {
  for (SumacIndex k = 1; k <= p->most + 1; k++) {
    const SumacIndex contributions = k % (p->most + 1);
    const bool is_summed = contributions == 0 ? !p->is_alone : contributions > 1 || are_ghosts;
    SumacSumClass *class = &classes[contributions];
    const SumacSize stride = is_summed * sumac_divide_up(class->size, SUMAC_SUM_GROUP) * SUMAC_SUM_GROUP;
    SUMAC_TRY(
        check_limit(p->device, SUMAC_MAX(p->extent.owned + p->scratch + contributions * stride, sum->count + stride)));
    class->stride = (int)stride;
    class->first = (int)p->scratch;
    class->first_target = (int)sum->count;
    class->unfolded = (int)count_unfolded(contributions, SUMAC_MOST_FOLDS);
    sum->touched = sum->count;
    sum->count += stride;
    p->scratch += contributions * stride;
  }
  SUMAC_TRY(sumac_buffer_reserve(p->device, sum->count * (SumacSize)sizeof(int), &sum->targets));
  return sumac_buffer_reserve(p->device, sum->count / SUMAC_SUM_GROUP * (SumacSize)sizeof(SumacSumGroup), &sum->groups);
}

/* Where n contributions are left, contribution j becomes the sum of j, j + n, j + 2n and so on. */
static SumacStatus make_fold(const Planner *p, const SumacSumClass *classes, int fold, SumacPass *pass) {
  SUMAC_SCOPED SumacIndex *targets = NULL;
  SUMAC_SCOPED SumacSumGroup *groups = NULL;
  for (SumacIndex k = 1; k <= p->most; k++)
    if (count_unfolded(k, fold + 1) < count_unfolded(k, fold))
      pass->count += count_unfolded(k, fold + 1) * classes[k].stride;
  if (pass->count == 0) return SUMAC_SUCCESS;
  SUMAC_NEW(p->device, pass->count, targets);
  SUMAC_NEW(p->device, pass->count / SUMAC_SUM_GROUP, groups);
  for (SumacSize k = 1, target = 0; k <= p->most; k++) {
    const SumacSumClass *class = &classes[k];
    const SumacSize before = count_unfolded(k, fold), left = count_unfolded(k, fold + 1);
    for (SumacSize i = 0; left < before && i < left * class->stride; i++, target++) {
      targets[target] = i % class->stride < class->size ? (SumacIndex)(class->first + i) : -1;
      if (i % SUMAC_SUM_GROUP == 0)
        groups[target / SUMAC_SUM_GROUP] = (SumacSumGroup){(int)(class->first + i), (int)(left * class->stride),
                                                           (int)sumac_divide_up(before - i / class->stride, left)};
    }
  }
  SUMAC_TRY(sumac_buffer_upload(p->device, pass->count * (SumacSize)sizeof *targets, targets, &pass->targets));
  return sumac_buffer_upload(p->device, pass->count / SUMAC_SUM_GROUP * (SumacSize)sizeof *groups, groups,
                             &pass->groups);
}

static SumacStatus make_passes(Planner *p, SumacIntegers *on_device) {
  SUMAC_SCOPED SumacSumClass *classes = NULL;
  SUMAC_NEW(p->device, count_classes(p), classes);
  SUMAC_TRY(measure_classes(p, classes));
  for (int ghosts = 0; ghosts < 2; ghosts++) {
    SumacPasses *passes = ghosts ? &p->plan->ghosts : &p->plan->owned;
    SumacSumClass *own = classes + ghosts * ((SumacSize)p->most + 1);
    SUMAC_TRY(place_classes(p, ghosts, own, &passes->last));
    for (int fold = 0; fold < SUMAC_MOST_FOLDS; fold++) SUMAC_TRY(make_fold(p, own, fold, &passes->folds[fold]));
    p->arguments.targets[ghosts] = passes->last.targets.data;
    p->arguments.groups[ghosts] = passes->last.groups.data;
  }
  on_device->device = p->device;
  SUMAC_TRY(sumac_buffer_upload(p->device, count_classes(p) * (SumacSize)sizeof *classes, classes, &on_device->buffer));
  p->arguments.classes = on_device->buffer.data;
  return sumac_arrays_run(p->device, "sumac_place_entries", p->extent.length, &p->arguments);
}

/* Gives `map` the place of each contribution. */
static SumacStatus place_contributions(Planner *p, SumacIntegers *map) {
  SumacPlanArguments *a = &p->arguments;
  const SumacSize length = p->extent.length;
  SUMAC_SCOPED_INTEGERS sorted = {0};
  SUMAC_SCOPED_INTEGERS by_entry = {0};
  SUMAC_SCOPED_INTEGERS classes = {0};
  SUMAC_TRY(sumac_integers_create(p->device, 2 * a->count, &sorted));
  SUMAC_TRY(sort_contributions(p, sorted.at, sorted.at + a->count));
  SUMAC_TRY(sumac_integers_create(p->device, 4 * length + 2, &by_entry));
  a->entries = sorted.at;
  a->numbers = sorted.at + a->count;
  a->starts = by_entry.at;
  a->most = by_entry.at + length + 1;
  a->keys = a->most + 1;
  a->order = a->keys + length;
  a->places = a->order + length;
  SUMAC_TRY(find_starts(p->device, (SumacStartsArguments){a->entries, by_entry.at, a->count, length + 1}));
  SUMAC_TRY(sort_entries(p));
  SUMAC_TRY(make_passes(p, &classes));
  SUMAC_TRY(sumac_integers_create(p->device, a->count + 1, map));
  a->map = map->at;
  return sumac_arrays_run(p->device, "sumac_place_contributions", a->count, a);
}

/* Where the components share their offsets, they mostly can share their places too. `flag` is work space. */
static SumacStatus make_map(SumacDevice device, SumacContributions source, const int *places, int *flag,
                            SumacScatterMap *map) {
  const int nodes = source.num_nodes, components = source.num_components;
  SumacMapArguments copy = {places,     NULL,       flag,  sumac_count_contributions(source),
                            components, components, nodes, (int)source.slot.component_stride,
                            1};
  if (map->patches.data) {
    copy.to = (int *)source.slot.offsets;
    copy.step = (int)source.slot.element_stride;
    return sumac_arrays_run(device, "sumac_copy_map", copy.count, &copy);
  }
  int is_irregular = components > 1;
  if (components > 1 && source.slot.offsets && source.slot.node_stride == 0) {
    SUMAC_TRY(device->runtime->zero(device, sizeof *flag, flag));
    SUMAC_TRY(sumac_arrays_run(device, "sumac_check_map", copy.count, &copy));
    SUMAC_TRY(sumac_integers_download(device, 1, flag, &is_irregular));
  }
  copy.kept = is_irregular ? components : 1;
  copy.count = (SumacSize)source.num_elements * copy.kept * nodes;
  SUMAC_TRY(sumac_buffer_reserve(device, copy.count * (SumacSize)sizeof(int), &map->buffer));
  copy.to = map->buffer.data;
  map->slot = (SumacSlot){.offsets = copy.to,
                          .element_stride = (SumacSize)copy.kept * nodes,
                          .component_stride = copy.kept < components ? copy.stride : 0,
                          .node_stride = is_irregular ? nodes : 0};
  return sumac_arrays_run(device, "sumac_copy_map", copy.count, &copy);
}

static SumacSize count_pass_bytes(const SumacPasses *passes) {
  SumacSize bytes = passes->last.groups.bytes + passes->last.targets.bytes;
  for (int k = 0; k < SUMAC_MOST_FOLDS; k++) bytes += passes->folds[k].groups.bytes + passes->folds[k].targets.bytes;
  return bytes;
}

/* The sources have so many items in all. */
static SumacStatus fill_plan(Planner *p, SumacSize items) {
  SumacSumPlan *plan = p->plan;
  SUMAC_SCOPED_INTEGERS map = {0};
  SumacSize count = 0;
  for (int i = 0; i < plan->num_maps; i++) count += sumac_count_contributions(p->sources[i]);
  SUMAC_TRY(check_limit(p->device, SUMAC_MAX(count, p->extent.length)));
  p->arguments = (SumacPlanArguments){.count = count,
                                      .length = (int)p->extent.length,
                                      .owned = (int)p->extent.owned,
                                      .chunk = (int)(1 + count * CHUNK_ITEMS / SUMAC_MAX(items, CHUNK_ITEMS))};
  SUMAC_TRY(place_contributions(p, &map));
  const int *places = map.at;
  for (int i = 0; i < plan->num_maps; places += sumac_count_contributions(p->sources[i++]))
    SUMAC_TRY(make_map(p->device, p->sources[i], places, map.at + count, &plan->maps[i]));
  SUMAC_TRY(sumac_buffer_reserve(p->device, p->scratch * (SumacSize)sizeof(SumacReal), &plan->scratch));

  plan->length = p->extent.owned;
  plan->shared.bytes = plan->scratch.bytes + count_pass_bytes(&plan->owned) + count_pass_bytes(&plan->ghosts);
  for (int i = 0; i < plan->num_maps; i++)
    plan->shared.bytes += plan->maps[i].buffer.bytes + plan->maps[i].patches.bytes;
  return SUMAC_SUCCESS;
}

static SumacStatus begin_plan(SumacDevice device, int count, SumacSumPlan **plan) {
  *plan = sumac_host_allocate(device, 1, sizeof **plan + (size_t)count * sizeof(SumacScatterMap));
  if (!*plan) return SUMAC_ERROR_MEMORY;
  (*plan)->shared.references = 1;
  (*plan)->num_maps = count;
  return SUMAC_SUCCESS;
}

static SumacStatus keep_plan_if(SumacDevice device, SumacStatus status, SumacSumPlan **plan) {
  if (status != SUMAC_SUCCESS) sumac_plan_release(device, plan);
  return status;
}

SumacStatus sumac_plan_create_alone(SumacRestriction restriction, SumacSlot slot, SumacSumPlan **plan) {
  SumacRestriction r = restriction;
  SumacContributions source = {slot, r->num_elements, r->num_components, r->num_nodes};
  SUMAC_CHECK(r->length < INT32_MAX && sumac_count_contributions(source) < INT32_MAX, r->device,
              SUMAC_ERROR_UNSUPPORTED, "a deterministic transpose is limited to 2147483647 values. Use more ranks");
  SUMAC_TRY(begin_plan(r->device, 1, plan));
  Planner planner = {r->device, {r->length, r->length}, true, *plan, .sources = &source};
  return keep_plan_if(r->device, fill_plan(&planner, r->num_elements), plan);
}

static SumacStatus plan_writers(SumacDevice device, const SumacWriter *writers, SumacExtent extent,
                                SumacSumPlan *plan) {
  SUMAC_SCOPED SumacContributions *sources = NULL;
  SumacSize items = 0;
  SUMAC_NEW(device, plan->num_maps, sources);
  for (int i = 0; i < plan->num_maps; i++) {
    const SumacPackedOffsets *packed = writers[i].packed;
    sources[i] = sumac_packed_contributions(packed);
    items += packed->count;
    SUMAC_TRY(check_limit(device, sumac_count_contributions(sources[i]) + packed->count));
    if (writers[i].patch > 0)
      SUMAC_TRY(sumac_patches_create(device, writers[i], extent.length, &plan->maps[i], &sources[i]));
  }
  SUMAC_TRY(fill_plan(&(Planner){device, extent, false, plan, .sources = sources}, items));
  for (int i = 0; i < plan->num_maps; i++) plan->maps[i].slot.negated = writers[i].packed->slot.negated;
  return SUMAC_SUCCESS;
}

/* The addresses can be the key, since none of them is freed while the plan has a user. */
SumacStatus sumac_plan_get(SumacDevice device, int count, const SumacWriter *writers, SumacExtent extent,
                           SumacSumPlan **plan) {
  const SumacHash key =
      sumac_hash(sumac_hash(SUMAC_HASH_SEED, &extent, sizeof extent), writers, (size_t)count * sizeof *writers);
  *plan = count > 0 ? sumac_shared_find(writers->packed->plans, key) : NULL;
  if (*plan) return SUMAC_SUCCESS;
  SUMAC_TRY(begin_plan(device, count, plan));
  SUMAC_TRY(keep_plan_if(device, plan_writers(device, writers, extent, *plan), plan));
  if (count > 0) sumac_shared_insert(&writers->packed->plans, key, &(*plan)->shared);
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
  for (int i = 0; i < p->num_maps; i++) {
    sumac_buffer_free(device, &p->maps[i].buffer);
    sumac_buffer_free(device, &p->maps[i].patches);
  }
  sumac_buffer_free(device, &p->targets_by_entry);
  sumac_buffer_free(device, &p->scratch);
  free(p);
}
