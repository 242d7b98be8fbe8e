/* No one layout is free of conflicts in all stages, so the candidates are counted out: sixteen threads load their
 * doubles together, and take as many turns as the most of them that fall in one of sixteen banks. For floats both
 * numbers are twice that. */
#include "codegen/banks.h"

#include <math.h>

enum { BANKS = 16, MOST_TASKS = 128 };
enum { COMPONENT = 3, CELL, NUM_INDICES }; /* After the three axes. */

/* Where the first threads of a block start in one stage. */
typedef struct {
  int count;
  double weight;
  int starts[MOST_TASKS][NUM_INDICES];
} Stage;

typedef struct {
  const int *order; /* Of the axes, from the fastest. */
  int line_pad, plane_pad, jet_pad, cell_pad;
} Candidate;

typedef struct {
  const int *extents;
  SumacShape *shape;
  Stage stages[3];
  Candidate best;
  double best_cost;
} Search;

SumacSize sumac_most_cell_work(int jets, const int extents[3]) {
  const SumacSize dense = (SumacSize)jets * extents[0] * extents[1] * extents[2];
  return dense + dense / 8 + BANKS;
}

/* A stage's tasks count through three indices, from the fastest, and then through the cells. */
static Stage describe_stage(int cells, const int indices[3], const int counts[3], int accesses) {
  const int tasks = cells * counts[0] * counts[1] * counts[2];
  Stage stage = {.count = SUMAC_MIN(tasks, MOST_TASKS)};
  stage.weight = (double)accesses * tasks / stage.count;
  for (int task = 0; task < stage.count; task++) {
    int rest = task;
    for (int i = 0; i < 3; rest /= counts[i++]) stage.starts[task][indices[i]] = rest % counts[i];
    stage.starts[task][CELL] = rest;
  }
  return stage;
}

static int count_banks(const SumacShape *shape) { return BANKS * (int)sizeof(double) / shape->number_bytes; }

static int count_turns(const Stage *stage, const int steps[NUM_INDICES], int banks) {
  int turns = 0;
  for (int first = 0; first < stage->count; first += banks) {
    unsigned char users[2 * BANKS] = {0}, most = 0;
    for (int task = first; task < first + banks && task < stage->count; task++) {
      unsigned place = 0;
      for (int i = 0; i < NUM_INDICES; i++) place += (unsigned)(stage->starts[task][i] * steps[i]);
      if (++users[place & (banks - 1)] > most) most = users[place & (banks - 1)];
    }
    turns += most;
  }
  return turns;
}

static void try_candidate(Search *search, Candidate c) {
  const int *extents = search->extents;
  SumacShape *shape = search->shape;
  int steps[NUM_INDICES];
  steps[c.order[0]] = 1;
  steps[c.order[1]] = extents[c.order[0]] + c.line_pad;
  steps[c.order[2]] = steps[c.order[1]] * extents[c.order[1]] + c.plane_pad;
  const int jet = steps[c.order[2]] * extents[c.order[2]] - c.plane_pad + c.jet_pad;
  steps[COMPONENT] = shape->component_jets * jet;
  steps[CELL] = shape->jets * jet + c.cell_pad;
  const SumacSize most = sumac_most_cell_work(shape->jets, extents);
  if (steps[CELL] > most || (c.cell_pad > 0 && shape->cells == 1)) return;

  double cost = 0;
  for (int s = 0; s < 3; s++)
    cost += search->stages[s].weight * count_turns(&search->stages[s], steps, count_banks(shape));
  cost *= 1 + 0.5 * steps[CELL] / (double)most; /* Padding costs resident blocks. */
  if (cost >= search->best_cost) return;
  search->best = c;
  search->best_cost = cost;
  shape->cube = shape->plane = (SumacLayout){.jet = jet, .axis = {steps[0], steps[1], steps[2]}};
  shape->cell_work = steps[CELL];
}

static void describe_stages(const SumacShape *shape, Stage stages[3]) {
  const int *n = shape->nodes, *q = shape->points, cells = shape->cells, c = shape->components;
  const int jets = shape->component_jets, branches = SUMAC_MIN(jets, 2);
  stages[0] = describe_stage(cells, (int[]){COMPONENT, 1, 2}, (int[]){c, n[1], n[2]}, branches * q[0]);
  if (shape->own_plane) {
    stages[1] = describe_stage(cells, (int[]){0, 1, 2}, (int[]){q[0], 1, 1}, c * branches * n[1] * n[2]);
    return;
  }
  stages[1] = describe_stage(cells, (int[]){0, 2, 1}, (int[]){q[0], n[2], 1}, c * (branches * n[1] + jets * q[1]));
  stages[2] = describe_stage(cells, (int[]){1, 0, 2}, (int[]){q[1], q[0], 1},
                             c * jets * (n[2] + (shape->in_plane ? 2 * q[2] : 0)));
}

void sumac_lay_out_work(const int extents[3], bool is_worth_a_search, SumacShape *shape) {
  static const int orders[6][3] = {{1, 0, 2}, {0, 1, 2}, {1, 2, 0}, {0, 2, 1}, {2, 0, 1}, {2, 1, 0}};
  Search search = {.extents = extents, .shape = shape, .best = {.order = orders[0]}, .best_cost = INFINITY};
  try_candidate(&search, search.best);
  if (!is_worth_a_search) return;

  const int banks = count_banks(shape);
  describe_stages(shape, search.stages);
  search.best_cost = INFINITY;
  for (int k = 0; k < 6 * 2 * banks * banks; k++)
    try_candidate(&search, (Candidate){orders[k % 6], k / 6 % 2, k / 12 % banks, 0, k / 12 / banks});
  Candidate padded = search.best;
  for (int k = 0; k < banks * banks && shape->components > 1; k++) {
    padded.jet_pad = k % banks;
    padded.cell_pad = k / banks;
    try_candidate(&search, padded);
  }
}
