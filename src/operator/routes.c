#include "operator/routes.h"

/* Entries that have the same number of contributions. Contribution k to the i-th is at first + k * stride + i. */
typedef struct {
  SumacSize size, stride, first, first_target, placed;
} Class;

typedef struct {
  SumacDevice device;
  SumacExtent extent;
  SumacIndex *counts; /* By entry: its contributions. */
  uint32_t *places;   /* By entry: its first chunk, and once it is placed the route of its next contribution. */
  SumacIndex *order;  /* The entries as the sums take them: the owned ones, and then the ghosts. */
  SumacIndex chunks;  /* So far. */
  Class *classes;     /* By [whether ghosts][contributions]. */
  SumacIndex most;    /* Contributions to one entry. */
  SumacSize scratch;
} Router;

/* Scattered stores are slow, and a mesh may number its faces and edges across the order of its cells. So contributions
 * are laid out by the chunk of cells that first meets their entry, and only within a chunk by the entry. */
enum { CHUNK_ITEMS = 512 };

static bool is_direct(const Router *r, SumacSize entry) { return r->counts[entry] == 1 && entry < r->extent.owned; }

static Class *class_of(const Router *r, SumacSize entry) {
  return &r->classes[(entry < r->extent.owned ? 0 : r->most + 1) + r->counts[entry]];
}

static SumacStatus count_part(Router *r, const SumacHostOffsets *offsets) {
  const SumacPart *part = offsets->part;
  SUMAC_SCOPED SumacIndex *entries = NULL;
  SUMAC_NEW(r->device, offsets->size, entries);
  for (SumacIndex place = 0; place < part->count; place++) {
    sumac_host_offsets_get(offsets, place, entries);
    if (place % CHUNK_ITEMS == 0) r->chunks++;
    for (const SumacIndex *entry = entries; entry < entries + offsets->size; entry++) {
      if (*entry < 0) continue;
      if (r->counts[*entry] == 0) r->places[*entry] = (uint32_t)r->chunks;
      if (r->counts[*entry] < INT32_MAX / 2) r->counts[*entry]++;
    }
  }
  return SUMAC_SUCCESS;
}

static SumacStatus sort_by_chunk(Router *r, SumacSize begin, SumacSize end) {
  SUMAC_SCOPED SumacIndex *starts = NULL;
  SUMAC_NEW(r->device, (SumacSize)r->chunks + 2, starts);
  for (SumacSize entry = begin; entry < end; entry++) starts[r->places[entry] + 1]++;
  for (SumacIndex chunk = 0; chunk < r->chunks; chunk++) starts[chunk + 1] += starts[chunk];
  for (SumacSize entry = begin; entry < end; entry++) r->order[begin + starts[r->places[entry]]++] = (SumacIndex)entry;
  return SUMAC_SUCCESS;
}

/* Gives the classes of the entries from `begin` to `end` their room in the scratch array and in a sum. */
static SumacStatus place_classes(Router *r, Class *classes, SumacSize begin, SumacSize end, SumacPass *sum) {
  for (SumacSize entry = begin; entry < end; entry++) classes[r->counts[entry]].size += !is_direct(r, entry);
  sum->count = 0;
  for (SumacIndex k = 1; k <= r->most + 1; k++) {
    const SumacIndex contributions = k % (r->most + 1);
    Class *class = &classes[contributions];
    class->stride = sumac_divide_up(class->size, SUMAC_SUM_GROUP) * SUMAC_SUM_GROUP;
    class->first = r->scratch;
    class->first_target = sum->touched = sum->count;
    sum->count += class->stride;
    r->scratch += contributions * class->stride;
    SUMAC_CHECK(r->extent.owned + r->scratch < INT32_MAX, r->device, SUMAC_ERROR_UNSUPPORTED,
                "an operator's entries and the contributions to shared ones are past the limit of 2147483647 for a "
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
static SumacStatus make_fold(const Router *r, const Class *classes, int fold, SumacPass *pass) {
  SUMAC_SCOPED SumacIndex *targets = NULL;
  SUMAC_SCOPED SumacSumGroup *groups = NULL;
  pass->count = 0;
  for (SumacIndex k = 1; k <= r->most; k++)
    if (count_unfolded(k, fold + 1) < count_unfolded(k, fold))
      pass->count += count_unfolded(k, fold + 1) * classes[k].stride;
  SUMAC_NEW(r->device, pass->count, targets);
  SUMAC_NEW(r->device, pass->count / SUMAC_SUM_GROUP, groups);
  for (SumacSize k = 1, target = 0; k <= r->most; k++) {
    const Class *class = &classes[k];
    const SumacSize before = count_unfolded(k, fold), left = count_unfolded(k, fold + 1);
    for (SumacSize i = 0; left < before && i < left * class->stride; i++, target++) {
      targets[target] = i % class->stride < class->size ? (SumacIndex)(class->first + i) : -1;
      if (i % SUMAC_SUM_GROUP == 0)
        groups[target / SUMAC_SUM_GROUP] = (SumacSumGroup){(int)(class->first + i), (int)(left * class->stride),
                                                           (int)sumac_divide_up(before - i / class->stride, left)};
    }
  }
  return upload_pass(r->device, targets, groups, pass);
}

static SumacStatus make_sum(Router *r, Class *classes, SumacSize begin, SumacSize end, SumacSum *whole) {
  SumacPass *sum = &whole->last;
  SUMAC_TRY(sort_by_chunk(r, begin, end));
  SUMAC_TRY(place_classes(r, classes, begin, end, sum));
  for (int fold = 0; fold < SUMAC_MOST_FOLDS; fold++) SUMAC_TRY(make_fold(r, classes, fold, &whole->folds[fold]));
  SUMAC_SCOPED SumacIndex *targets = NULL;
  SUMAC_SCOPED SumacSumGroup *groups = NULL;
  SUMAC_NEW(r->device, sum->count, targets);
  SUMAC_NEW(r->device, sum->count / SUMAC_SUM_GROUP, groups);
  memset(targets, -1, (size_t)sum->count * sizeof *targets);
  for (SumacSize k = begin; k < end; k++) {
    const SumacIndex entry = r->order[k];
    r->places[entry] = (uint32_t)entry;
    if (is_direct(r, entry)) continue;
    Class *class = class_of(r, entry);
    const SumacSize i = class->placed++, target = class->first_target + i;
    r->places[entry] = (uint32_t)(r->extent.owned + class->first + i);
    targets[target] = (SumacIndex)(entry - begin);
    if (i % SUMAC_SUM_GROUP == 0)
      groups[target / SUMAC_SUM_GROUP] = (SumacSumGroup){(int)(class->first + i), (int)class->stride,
                                                         (int)count_unfolded(r->counts[entry], SUMAC_MOST_FOLDS)};
  }
  return upload_pass(r->device, targets, groups, sum);
}

static SumacStatus route_space(Router *r, SumacPart *part, const SumacHostOffsets *offsets, int space) {
  SumacOffsets *routes = &part->routes[space];
  const int components = part->description.term->fields[space].components;
  const int first = sumac_count_dofs_before(&part->description, offsets->role, space);
  const SumacSize nodes = sumac_count_nodes(&part->description, space);
  SUMAC_SCOPED SumacIndex *entries = NULL;
  SUMAC_SCOPED SumacIndex *larger = NULL;
  SUMAC_NEW(r->device, offsets->size, entries);
  /* The routes take the place of the offsets, if those are as many and no other space will read them. */
  const bool in_place = part->offsets[space].slot.element_stride == offsets->size;
  if (!in_place) SUMAC_NEW(r->device, part->count * nodes * components, larger);
  SumacIndex *table = in_place ? offsets->copies[space] : larger, *route = table;
  for (SumacIndex place = 0; place < part->count; place++) {
    sumac_host_offsets_get(offsets, place, entries);
    for (int i = first; i < first + nodes * components; i++) {
      const SumacIndex entry = entries[i];
      *route++ = entry < 0 ? SUMAC_NO_OFFSET : (SumacIndex)r->places[entry];
      if (entry >= 0 && r->counts[entry] > 1) r->places[entry] += (uint32_t)class_of(r, entry)->stride;
    }
  }

  SumacSize stride = 0;
  const bool shared = sumac_offsets_compress(part->count, components, nodes, table, &stride);
  const SumacSize size = shared ? nodes : nodes * components;
  SUMAC_TRY(sumac_buffer_upload(r->device, part->count * size * (SumacSize)sizeof *table, table, &routes->buffer));
  routes->slot =
      (SumacSlot){routes->buffer.data, part->offsets[space].slot.negated, NULL, size, stride, shared ? 0 : nodes};
  return SUMAC_SUCCESS;
}

static SumacStatus route_parts(SumacDevice device, SumacPart *parts, const SumacHostOffsets *offsets,
                               SumacExtent extent, SumacSums *sums, SumacBuffer *scratch) {
  SUMAC_SCOPED SumacIndex *counts = NULL;
  SUMAC_SCOPED uint32_t *places = NULL;
  SUMAC_SCOPED Class *classes = NULL;
  SUMAC_SCOPED SumacIndex *order = NULL;
  SUMAC_NEW(device, extent.length, order);
  SUMAC_NEW(device, extent.length, counts);
  SUMAC_NEW(device, extent.length, places);
  Router router = {.device = device, .extent = extent, .counts = counts, .places = places, .order = order};
  for (const SumacHostOffsets *own = offsets; own->part; own++) SUMAC_TRY(count_part(&router, own));
  for (SumacSize entry = 0; entry < extent.length; entry++) router.most = SUMAC_MAX(router.most, counts[entry]);

  SUMAC_NEW(device, 2 * ((SumacSize)router.most + 1), classes);
  router.classes = classes;
  SUMAC_TRY(make_sum(&router, classes, 0, extent.owned, &sums->owned));
  SUMAC_TRY(make_sum(&router, classes + router.most + 1, extent.owned, extent.length, &sums->ghosts));
  for (SumacPart *part = parts; part; part = part->next, offsets++)
    for (int s = 0; s < SUMAC_MAX_FIELDS; s++)
      if (offsets->copies[s]) SUMAC_TRY(route_space(&router, part, offsets, s));

  SUMAC_TRY(sumac_buffer_reserve(device, router.scratch * (SumacSize)sizeof(SumacReal), scratch));
  sums->ready = true;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_routes_create(SumacDevice device, SumacPart *parts, SumacRole role, SumacExtent extent,
                                SumacSums *sums, SumacBuffer *scratch) {
  int count = 0;
  for (const SumacPart *part = parts; part; part = part->next) count++;
  SUMAC_SCOPED SumacHostOffsets *offsets = NULL; /* Of each part, up to one that is empty. */
  SUMAC_NEW(device, count + 1, offsets);
  SumacStatus status = SUMAC_SUCCESS;
  SumacHostOffsets *next = offsets;
  for (const SumacPart *part = parts; part && status == SUMAC_SUCCESS; part = part->next)
    status = sumac_host_offsets_create(part, role, next++);
  if (status == SUMAC_SUCCESS) status = route_parts(device, parts, offsets, extent, sums, scratch);
  for (int i = 0; i < count; i++) sumac_host_offsets_free(&offsets[i]);
  return status;
}

static void free_sum(SumacDevice device, SumacSum *sum) {
  for (int k = 0; k <= SUMAC_MOST_FOLDS; k++) {
    SumacPass *pass = k < SUMAC_MOST_FOLDS ? &sum->folds[k] : &sum->last;
    sumac_buffer_free(device, &pass->groups);
    sumac_buffer_free(device, &pass->targets);
  }
}

void sumac_sums_free(SumacDevice device, SumacSums *sums) {
  free_sum(device, &sums->owned);
  free_sum(device, &sums->ghosts);
}

SumacSize sumac_sum_bytes(const SumacSum *sum) {
  SumacSize bytes = sum->last.groups.bytes + sum->last.targets.bytes;
  for (int k = 0; k < SUMAC_MOST_FOLDS; k++) bytes += sum->folds[k].groups.bytes + sum->folds[k].targets.bytes;
  return bytes;
}

static SumacStatus run_pass(SumacDevice device, const SumacPass *pass, SumacMode mode, const SumacBuffer *scratch,
                            SumacReal *out) {
  SumacSumArguments arguments = {.groups = pass->groups.data,
                                 .targets = pass->targets.data,
                                 .contributions = scratch->data,
                                 .out = out,
                                 .count = mode == SUMAC_ADD ? pass->touched : pass->count,
                                 .add = mode == SUMAC_ADD};
  return sumac_arrays_run(device, "sumac_sum", arguments.count, &arguments);
}

SumacStatus sumac_sum_run(SumacDevice device, const SumacSum *sum, SumacMode mode, const SumacBuffer *scratch,
                          SumacReal *out) {
  for (int k = 0; k < SUMAC_MOST_FOLDS; k++)
    SUMAC_TRY(run_pass(device, &sum->folds[k], SUMAC_OVERWRITE, scratch, scratch->data));
  return run_pass(device, &sum->last, mode, scratch, out);
}
