/* The plan of a GPU's deterministic sum, against plain loops. Its kernels run on the CPU too. */
#include "restriction/plan.h"

#include "harness.h"

enum { ELEMENTS = 1100, NODES = 3, LENGTH = 6000, CROWDED = 4 };

/* Entries get from none to a few contributions, and the first few get hundreds, which are folded. */
static SumacIndex *irregular_offsets(SumacSize count, SumacIndex end) {
  SumacIndex *offsets = host_array(count, sizeof *offsets);
  const double *x = randoms(count);
  for (SumacSize i = 0; i < count; i++)
    offsets[i] = i % 11 == 5 ? SUMAC_NO_OFFSET : (SumacIndex)(fabs(x[i]) * (i % 2 ? CROWDED : end));
  return offsets;
}

static void add_plainly(SumacSize count, const SumacIndex *entries, const double *values, double *sums) {
  for (SumacSize i = 0; i < count; i++)
    if (entries[i] != SUMAC_NO_OFFSET) sums[entries[i]] += values[i];
}

/* Destroys the restriction. */
static void expect_transpose(SumacRestriction r, const SumacIndex *entries, const bool *negated) {
  const SumacSize count = SumacRestrictionGetElementLength(r);
  double *values = randoms(count), *wanted = randoms(LENGTH), *local = to_device(LENGTH, wanted);
  const double *elements = to_device(count, values);
  for (SumacSize i = 0; negated && i < count; i++) values[i] *= negated[i] ? -1 : 1;
  for (int round = 0; round < 2; round++) {
    OK(sumac_restriction_add_by_plan(r, elements, local));
    add_plainly(count, entries, values, wanted);
    CLOSE(LENGTH, to_host(LENGTH, local), wanted);
  }
  SumacRestrictionDestroy(&r);
}

static void each_kind_of_restriction_is_transposed(void) {
  enum { SIZE = ELEMENTS * NODES };
  SumacIndex *offsets = irregular_offsets(2 * SIZE, LENGTH / 2), *entries = host_array(2 * SIZE, sizeof *entries);
  bool *negated = host_array(SIZE, sizeof *negated);
  SumacRestriction r;
  for (int i = 0; i < SIZE; i++) negated[i] = i % 5 < 2;
  OK(SumacRestrictionCreateSigned(device, ELEMENTS, NODES, LENGTH, offsets, negated, &r));
  expect_transpose(r, offsets, negated);
  OK(SumacRestrictionCreateByComponent(device, ELEMENTS, NODES, 2, LENGTH, offsets, &r));
  expect_transpose(r, offsets, NULL);

  for (int i = 0; i < 2 * SIZE; i++) {
    const SumacIndex offset = offsets[i / NODES / 2 * NODES + i % NODES];
    entries[i] = offset < 0 ? SUMAC_NO_OFFSET : offset + i / NODES % 2 * (LENGTH / 2);
  }
  OK(SumacRestrictionCreate(device, ELEMENTS, NODES, 2, LENGTH / 2, LENGTH, offsets, &r));
  expect_transpose(r, entries, NULL);

  for (int i = 0; i < 2 * SIZE; i++) entries[i] = i % NODES * 2 + i / NODES % 2 + i / NODES / 2 * 4;
  OK(SumacRestrictionCreateStrided(device, ELEMENTS, NODES, 2, 2, 1, 4, LENGTH, &r));
  expect_transpose(r, entries, NULL);
}

/* As the sum of the ghosts that a rank receives. */
static void few_entries_of_a_long_array_have_a_small_plan(void) {
  const SumacIndex offsets[] = {7, LENGTH - 1, 7, 300};
  SumacRestriction r;
  OK(SumacRestrictionCreate(device, COUNT(offsets), 1, 1, 0, LENGTH, offsets, &r));
  OK(sumac_restriction_add_by_plan(r, to_device(COUNT(offsets), zeros(COUNT(offsets))), poisoned(LENGTH)));
  EXPECT(r->sum.plan->shared.bytes < LENGTH / 4);
  expect_transpose(r, offsets, NULL);
}

typedef struct {
  SumacIndex *offsets[2];
  SumacWriter writers[2];
} Pair;

/* Two restrictions that share entries, packed as for a GPU and then destroyed. */
static Pair pack_pair(void) {
  SumacIndex *elements = host_array(ELEMENTS, sizeof *elements);
  for (int i = 0; i < ELEMENTS; i++) elements[i] = i;
  const SumacPackingOrder order = {
      .count = ELEMENTS, .elements = elements, .num_faces = 1, .lanes = 1, .nodes = (int[]){0, 1, 2}};
  Pair pair = {0};
  for (int k = 0; k < 2; k++) {
    SumacRestriction r;
    pair.offsets[k] = irregular_offsets(ELEMENTS * NODES, LENGTH);
    OK(SumacRestrictionCreate(device, ELEMENTS, NODES, 1, 0, LENGTH, pair.offsets[k], &r));
    OK(sumac_packed_get(r, &order, &pair.writers[k].packed));
    SumacRestrictionDestroy(&r);
  }
  return pair;
}

/* The host stores the values by the maps, as a term's kernel would, over NaN. */
static void ghosts_and_unused_entries_are_overwritten(void) {
  enum { OWNED = LENGTH - 1000, GHOSTS = LENGTH - OWNED, SIZE = ELEMENTS * NODES };
  Pair pair = pack_pair();
  SumacSum sum = {0};
  OK(sumac_plan_get(device, 2, pair.writers, (SumacExtent){LENGTH, OWNED}, &sum.plan));
  const SumacSize room = sum.plan->scratch.bytes / (SumacSize)sizeof(double);
  double *wanted = zeros(LENGTH), *places = to_host(OWNED + room, poisoned(OWNED + room));
  for (int k = 0; k < 2; k++) {
    const double *values = randoms(SIZE);
    void *copy;
    OK(sumac_buffer_download(device, &sum.plan->maps[k].buffer, &copy));
    const SumacIndex *map = copy;
    for (int i = 0; i < SIZE; i++) {
      EXPECT(map[i] == SUMAC_NO_OFFSET || (map[i] < OWNED + room && isnan(places[map[i]])));
      if (map[i] != SUMAC_NO_OFFSET) places[map[i]] = values[i];
    }
    free(copy);
    add_plainly(SIZE, pair.offsets[k], values, wanted);
  }
  double *owned = to_device(OWNED, places), *ghosts = poisoned(GHOSTS);
  OK(sumac_sum_begin(device, &sum));
  OK(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, room, places + OWNED, sumac_sum_scratch(&sum)));
  OK(sumac_sum_ghosts(device, &sum, SUMAC_OVERWRITE, ghosts));
  CLOSE(GHOSTS, to_host(GHOSTS, ghosts), wanted + OWNED);
  OK(sumac_sum_finish(device, &sum, SUMAC_OVERWRITE, owned));
  CLOSE(OWNED, to_host(OWNED, owned), wanted);
  sumac_sum_free(device, &sum);
  for (int k = 0; k < 2; k++) sumac_packed_release(device, &pair.writers[k].packed);
}

static void scratch_is_shared_only_by_sums_that_cannot_overlap(void) {
  Pair pair = pack_pair();
  SumacSum sums[4] = {0}, other = {0};
  double *out = poisoned(LENGTH);
  for (int k = 0; k < COUNT(sums); k++)
    OK(sumac_plan_get(device, 2, pair.writers, (SumacExtent){LENGTH, LENGTH}, &sums[k].plan));
  OK(sumac_plan_get(device, 2, pair.writers, (SumacExtent){LENGTH, LENGTH - 1}, &other.plan));
  EXPECT(sums[3].plan == sums[0].plan && other.plan != sums[0].plan);

  OK(sumac_sum_begin(device, &sums[0]));
  const double *scratch = sumac_sum_scratch(&sums[0]);
  OK(sumac_sum_begin(device, &sums[1]));
  EXPECT(sumac_sum_scratch(&sums[1]) != scratch);
  OK(sumac_sum_finish(device, &sums[0], SUMAC_OVERWRITE, out));
  OK(sumac_sum_begin(device, &sums[2]));
  EXPECT(sumac_sum_scratch(&sums[2]) == scratch);
  sumac_sum_free(device, &sums[2]);

  SumacDeviceSetStream(device, &other); /* Nothing is queued on it. */
  OK(sumac_sum_begin(device, &sums[3]));
  SumacDeviceSetStream(device, NULL);
  OK(sumac_sum_begin(device, &sums[0]));
  EXPECT(sumac_sum_scratch(&sums[3]) != scratch && sumac_sum_scratch(&sums[0]) == scratch);
  for (int k = 0; k < COUNT(sums); k++) sumac_sum_free(device, &sums[k]);
  sumac_sum_free(device, &other);
  for (int k = 0; k < 2; k++) sumac_packed_release(device, &pair.writers[k].packed);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(each_kind_of_restriction_is_transposed);
  RUN(few_entries_of_a_long_array_have_a_small_plan);
  RUN(ghosts_and_unused_entries_are_overwritten);
  RUN(scratch_is_shared_only_by_sums_that_cannot_overlap);
  return harness_finish();
}
