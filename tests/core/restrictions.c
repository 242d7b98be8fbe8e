/* Each restriction is compared with plain loops over the list of entries that its definition gives. */
#include "box.h"

/* Destroys the restriction. */
static void expect_entries(SumacRestriction restriction, SumacSize count, const SumacIndex *entries, SumacSize length) {
  const double *local = randoms(length), *elements = randoms(count), *on_device = to_device(count, elements);
  double *gathered = zeros(count), *summed = zeros(length), *added = zeros(length), *got = poisoned(count);
  for (SumacSize i = 0; i < count; i++) {
    if (entries[i] == SUMAC_NO_OFFSET) continue;
    gathered[i] = local[entries[i]];
    summed[entries[i]] += elements[i];
  }
  for (SumacSize i = 0; i < length; i++) added[i] = local[i] + summed[i];

  EXPECT(SumacRestrictionGetElementLength(restriction) == count);
  OK(SumacRestrictionApply(restriction, to_device(length, local), got));
  EXPECT(same_bits(count, to_host(count, got), gathered));
  for (int atomic = 0; atomic < 2; atomic++) {
    double *overwritten = poisoned(length), *kept = to_device(length, local);
    OK(SumacRestrictionApplyTranspose(restriction, SUMAC_OVERWRITE, on_device, overwritten));
    OK(SumacRestrictionApplyTranspose(restriction, SUMAC_ADD, on_device, kept));
    CLOSE(length, to_host(length, overwritten), summed);
    CLOSE(length, to_host(length, kept), added);
    SumacRestrictionSetDeterministic(restriction, false);
  }
  SumacRestrictionDestroy(&restriction);
  EXPECT(!restriction);
}

static void expect_offsets(SumacRestriction restriction, SumacSize count, const SumacIndex *entries) {
  SumacIndex *offsets = host_array(count, sizeof *offsets);
  bool *negated = host_array(count, sizeof *negated);
  memset(negated, 1, count);
  OK(SumacRestrictionGetOffsets(restriction, offsets, negated));
  for (SumacSize i = 0; i < count; i++) EXPECT(offsets[i] == entries[i] && !negated[i]);
}

/* Every seventh node is essential, and the last two entries belong to no element. */
static void check_offsets(int dim, int components, bool interlaced) {
  const Box box = box_create(dim, 3, STRAIGHT, 1);
  const int nodes = power(4, dim);
  const SumacSize count = box.num_cells * components * nodes;
  SumacSize num_nodes = 0;
  SumacIndex *offsets = box_offsets(&box, 4, 1, &num_nodes), *entries = host_array(count, sizeof *entries);
  const SumacSize stride = interlaced ? 1 : num_nodes, length = num_nodes * components + 2;
  for (int i = 0; i < box.num_cells * nodes; i++)
    offsets[i] = offsets[i] % 7 == 3 ? SUMAC_NO_OFFSET : offsets[i] * (interlaced ? components : 1);
  for (SumacSize i = 0; i < count; i++) {
    const SumacIndex offset = offsets[i / nodes / components * nodes + i % nodes];
    entries[i] = offset < 0 ? SUMAC_NO_OFFSET : offset + i / nodes % components * stride;
  }
  SumacRestriction restriction;
  OK(SumacRestrictionCreate(device, box.num_cells, nodes, components, stride, length, offsets, &restriction));
  memset(offsets, 0, sizeof *offsets * box.num_cells * nodes);
  expect_offsets(restriction, count, entries);
  expect_entries(restriction, count, entries, length);
  OK(SumacRestrictionCreateByComponent(device, box.num_cells, nodes, components, length, entries, &restriction));
  expect_offsets(restriction, count, entries);
  expect_entries(restriction, count, entries, length);
}

static void offsets_in_any_dimension_and_layout(void) {
  for (int dim = 1; dim <= 3; dim++) {
    check_offsets(dim, 1, true);
    check_offsets(dim, dim + 2, true);
    check_offsets(dim, 2, false);
  }
}

/* One offset differs from what a stride between the components would give, in each place in turn. */
static void components_have_offsets_of_their_own(void) {
  enum { ELEMENTS = 2, COMPONENTS = 3, NODES = 2, VALUES = ELEMENTS * COMPONENTS * NODES };
  const Box box = box_create(1, ELEMENTS, STRAIGHT, 1);
  for (int odd = 0; odd < 2 * VALUES; odd++) {
    SumacSize length = 1;
    SumacIndex *offsets = box_offsets(&box, NODES, COMPONENTS, &length);
    SumacRestriction restriction;
    offsets[odd / 2] = odd % 2 ? 0 : SUMAC_NO_OFFSET;
    OK(SumacRestrictionCreateByComponent(device, ELEMENTS, NODES, COMPONENTS, length, offsets, &restriction));
    expect_entries(restriction, VALUES, offsets, length);
  }
}

static void signs_are_given_back(void) {
  const SumacIndex offsets[] = {2, 0, SUMAC_NO_OFFSET, 1};
  const bool negated[] = {true, false, false, true};
  SumacIndex got[4];
  bool signs[4];
  SumacRestriction restriction;
  OK(SumacRestrictionCreateSigned(device, 2, 2, 3, offsets, negated, &restriction));
  OK(SumacRestrictionGetOffsets(restriction, got, signs));
  EXPECT(memcmp(got, offsets, sizeof got) == 0 && memcmp(signs, negated, sizeof signs) == 0);
  SumacRestrictionDestroy(&restriction);
}

static void strides_in_any_order_with_gaps_and_repeats(void) {
  enum { NODES = 4, COMPONENTS = 3, ELEMENTS = 31, VALUES = NODES * COMPONENTS * ELEMENTS, LENGTH = 1000 };
  static const int strides[][3] = {{1, 4, 12}, {3, 1, 12}, {1, 124, 4}, {93, 31, 1}, {2, 9, 31}, {3, 1, 9},
                                   {0, 1, 3},  {1, 0, 4},  {1, 4, 0},   {0, 0, 0},   {1, 1, 1},  {2, 3, 13}};
  for (int s = 0; s < COUNT(strides); s++) {
    const int *by = strides[s];
    SumacIndex entries[VALUES];
    for (int i = 0; i < VALUES; i++)
      entries[i] = i % NODES * by[0] + i / NODES % COMPONENTS * by[1] + i / NODES / COMPONENTS * by[2];
    SumacRestriction restriction;
    OK(SumacRestrictionCreateStrided(device, ELEMENTS, NODES, COMPONENTS, by[0], by[1], by[2], LENGTH, &restriction));
    expect_entries(restriction, VALUES, entries, LENGTH);
  }
}

static void strides_reach_past_32_bits(void) {
  const SumacSize length = (SumacSize)1 << 34;
  SumacRestriction restriction;
  OK(SumacRestrictionCreateStrided(device, 1 << 24, 256, 4, 1, 256, 1024, length, &restriction));
  EXPECT(SumacRestrictionGetElementLength(restriction) == length);
  SumacRestrictionDestroy(&restriction);
}

static void no_elements_give_zero(void) {
  enum { LENGTH = 5 };
  SumacRestriction kinds[3];
  OK(SumacRestrictionCreate(device, 0, 8, 2, 1, LENGTH, NULL, &kinds[0]));
  OK(SumacRestrictionCreateByComponent(device, 0, 8, 2, LENGTH, NULL, &kinds[1]));
  OK(SumacRestrictionCreateStrided(device, 0, 8, 2, 1, 8, 16, LENGTH, &kinds[2]));
  for (int k = 0; k < COUNT(kinds); k++) {
    double *before = randoms(LENGTH), *local = to_device(LENGTH, before);
    OK(SumacRestrictionApply(kinds[k], local, NULL));
    OK(SumacRestrictionApplyTranspose(kinds[k], SUMAC_ADD, NULL, local));
    EXPECT(same_bits(LENGTH, to_host(LENGTH, local), before));
    OK(SumacRestrictionApplyTranspose(kinds[k], SUMAC_OVERWRITE, NULL, local));
    EXPECT(same_bits(LENGTH, to_host(LENGTH, local), zeros(LENGTH)));
    SumacRestrictionDestroy(&kinds[k]);
  }
}

/* Each entry has hundreds of contributions from all over the array, so any other order shows in the last bits. */
static void transposes_repeat_bit_for_bit(void) {
  enum { ELEMENTS = 5000, NODES = 8, VALUES = ELEMENTS * NODES, LENGTH = 101 };
  SumacIndex *offsets = host_array(VALUES, sizeof *offsets);
  for (int i = 0; i < VALUES; i++) offsets[i] = i * 37 % LENGTH;
  SumacRestriction restriction;
  OK(SumacRestrictionCreate(device, ELEMENTS, NODES, 1, 0, LENGTH, offsets, &restriction));
  const double *elements = to_device(VALUES, randoms(VALUES)), *first = NULL;
  double *local = poisoned(LENGTH);
  for (int round = 0; round < 100; round++) {
    OK(SumacRestrictionApplyTranspose(restriction, SUMAC_OVERWRITE, elements, local));
    if (!first) first = to_host(LENGTH, local);
    EXPECT(same_bits(LENGTH, to_host(LENGTH, local), first));
  }
  renew_device(); /* The restriction keeps its own alive. */
  expect_entries(restriction, VALUES, offsets, LENGTH);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(offsets_in_any_dimension_and_layout);
  RUN(components_have_offsets_of_their_own);
  RUN(signs_are_given_back);
  RUN(strides_in_any_order_with_gaps_and_repeats);
  RUN(strides_reach_past_32_bits);
  RUN(no_elements_give_zero);
  RUN(transposes_repeat_bit_for_bit);
  return harness_finish();
}
