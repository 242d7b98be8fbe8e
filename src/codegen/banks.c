/* No one layout is free of conflicts in all three stages, so the candidates are counted out: sixteen threads load their
 * doubles together, and take as many turns as the most of them that fall in one of sixteen banks. */
#include "codegen/banks.h"

enum { BANKS = 16, MOST_TASKS = 128 };

/* Where the first threads of a block start in one stage, as {axis 0, axis 1, axis 2, cell}. */
typedef struct {
  int count, accesses;
  int starts[MOST_TASKS][4];
} Stage;

SumacSize sumac_most_cell_work(int jets, const int extents[3]) {
  const SumacSize dense = (SumacSize)jets * extents[0] * extents[1] * extents[2];
  return dense + dense / 8 + BANKS;
}

static void describe_stage(const SumacShape *shape, int fast, int fast_count, int slow, int slow_count, int accesses,
                           Stage *stage) {
  *stage = (Stage){.count = SUMAC_MIN(shape->cells * fast_count * slow_count, MOST_TASKS), .accesses = accesses};
  for (int task = 0; task < stage->count; task++) {
    stage->starts[task][fast] = task % fast_count;
    stage->starts[task][slow] = task / fast_count % slow_count;
    stage->starts[task][3] = task / fast_count / slow_count;
  }
  stage->accesses = accesses * 64 * shape->cells * fast_count * slow_count / stage->count;
}

static int count_turns(const Stage *stage, const int steps[4]) {
  int turns = 0;
  for (int first = 0; first < stage->count; first += BANKS) {
    unsigned char users[BANKS] = {0}, most = 0;
    for (int task = first; task < first + BANKS && task < stage->count; task++) {
      const int *at = stage->starts[task];
      const unsigned bank =
          (unsigned)(at[0] * steps[0] + at[1] * steps[1] + at[2] * steps[2] + at[3] * steps[3]) % BANKS;
      if (++users[bank] > most) most = users[bank];
    }
    turns += most;
  }
  return turns;
}

void sumac_lay_out_work(const int extents[3], bool search, SumacShape *shape) {
  static const int orders[6][3] = {{1, 0, 2}, {0, 1, 2}, {1, 2, 0}, {0, 2, 1}, {2, 0, 1}, {2, 1, 0}};
  const int *nodes = shape->nodes, *points = shape->points;
  Stage stages[3];
  describe_stage(shape, 1, nodes[1], 2, nodes[2], 2 * points[0], &stages[0]);
  describe_stage(shape, 0, points[0], 2, nodes[2], 2 * nodes[1] + 3 * points[1], &stages[1]);
  describe_stage(shape, 1, points[1], 0, points[0], 3 * nodes[2] + (shape->in_plane ? 6 * points[2] : 0), &stages[2]);

  const SumacSize most = sumac_most_cell_work(shape->jets, extents);
  double best = 0;
  for (int candidate = 0; candidate < (search ? 6 * 2 * BANKS * BANKS : 1); candidate++) {
    const int *order = orders[candidate % 6],
              pads[3] = {candidate / 6 % 2, candidate / 12 % BANKS, candidate / 12 / BANKS};
    int steps[4];
    steps[order[0]] = 1;
    steps[order[1]] = extents[order[0]] + pads[0];
    steps[order[2]] = steps[order[1]] * extents[order[1]] + pads[1];
    const int jet = steps[order[2]] * extents[order[2]] - pads[1];
    steps[3] = shape->jets * jet + pads[2];
    if (steps[3] > most || (pads[2] > 0 && shape->cells == 1)) continue;
    double cost = 0;
    for (int s = 0; s < 3; s++) cost += (double)stages[s].accesses * count_turns(&stages[s], steps);
    cost *= 1 + 0.5 * steps[3] / (double)most; /* Padding costs resident blocks. */
    if (candidate > 0 && cost >= best) continue;
    best = cost;
    shape->cube = shape->plane = (SumacLayout){.jet = jet, .axis = {steps[0], steps[1], steps[2]}};
    shape->cell_work = steps[3];
  }
}
