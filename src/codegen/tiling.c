#include "codegen/tiling.h"

enum { ROUNDS_AT_ONCE = 10 }; /* Of a GPU's gather. More spill registers. */

typedef struct {
  int points, jets;
  int read, written;  /* Values at the nodes. */
  SumacSize products; /* Of a table's numbers with such values or with jets. */
} Sizes;

/* Passive values come before the active ones that are read. */
static Sizes measure_tables(const SumacKernelDescription *kernel, SumacTiling *tiling) {
  const SumacTermDescription *term = kernel->term;
  const int passive = sumac_count_dofs(kernel, SUMAC_ROLE_PASSIVE);
  Sizes sizes = {sumac_count_points(kernel), sumac_count_held_jets(kernel),
                 passive + sumac_count_dofs(kernel, sumac_role_read(kernel->kind)),
                 sumac_count_dofs(kernel, sumac_role_written(kernel->kind)), 0};
  for (int s = 0; s < term->call.num_arguments; s++) {
    if (term->fields[s].space != s) continue;
    const SumacRole role = sumac_role(term, s);
    const int nodes = sumac_count_nodes(kernel, s);
    const int first = (role == sumac_role_read(kernel->kind) ? passive : 0) + sumac_count_dofs_before(kernel, role, s);
    tiling->uses[s] = (SumacTableUse){kernel->tables->at[s], sumac_table_stride(nodes), first, 1, 1};
    if (sumac_uses_space(kernel, s))
      sizes.products += (SumacSize)sizes.points * sumac_table_rows(term, s) * nodes * term->fields[s].components;
    if (kernel->kind == SUMAC_KERNEL_DIAGONAL && sumac_writes_space(kernel, s))
      tiling->rounds = SUMAC_MAX(tiling->rounds, term->fields[s].width);
  }
  return sizes;
}

/* Gives tasks about `budget` sums. Components that go together share each load of a table's number. */
static void choose_blocks(const SumacKernelDescription *kernel, int budget, SumacTiling *tiling) {
  const SumacTermDescription *term = kernel->term;
  int widest = 1;
  for (int s = 0; s < term->call.num_arguments; s++) {
    if (!sumac_uses_space(kernel, s)) continue;
    SumacTableUse *use = &tiling->uses[s];
    const int rows = sumac_table_rows(term, s), nodes = sumac_count_nodes(kernel, s);
    for (int together = 2; together <= 3; together++)
      if (term->fields[s].components % together == 0 && together * rows <= budget) use->components = together;
    if (!sumac_writes_space(kernel, s)) widest = SUMAC_MAX(widest, rows * use->components);

    const SumacSize turns = sumac_divide_up(nodes, SUMAC_MAX(1, budget / use->components) * tiling->workers);
    use->nodes = SUMAC_MIN(sumac_table_stride((int)sumac_divide_up(nodes, turns * tiling->workers)), nodes);
    tiling->most_sums = SUMAC_MAX(tiling->most_sums, use->nodes * use->components);
  }
  const int each = (int)sumac_divide_up(sumac_count_points(kernel), tiling->workers);
  tiling->point_block = (int)sumac_divide_up(each, sumac_divide_up(each, SUMAC_MAX(1, budget / widest)));
  tiling->most_sums = SUMAC_MAX(tiling->most_sums, tiling->point_block * widest);
}

/* The sums take the place of the nodes if those are no longer needed by then. */
static void lay_out_work_array(Sizes sizes, int blocks, SumacTiling *tiling) {
  SumacShape *shape = &tiling->shape;
  tiling->chunk = SUMAC_MIN(sizes.points, blocks * tiling->point_block);
  tiling->sums_at = shape->in_registers || (tiling->chunk == sizes.points && tiling->rounds == 1) ? 0 : sizes.read;
  tiling->jets_at = SUMAC_MAX(sizes.read, tiling->sums_at + sizes.written);
  /* An odd length puts the cells of a warp in different banks. */
  shape->cell_work = (tiling->jets_at + (shape->in_registers ? 0 : sizes.jets * tiling->chunk)) | 1;
}

static void tile_for_cpu(const SumacKernelDescription *kernel, const SumacTarget *target, Sizes sizes,
                         SumacTiling *tiling) {
  enum { JETS_IN_CACHE = 256 };
  choose_blocks(kernel, target->lanes == 8 ? 24 : 12, tiling);
  lay_out_work_array(sizes, SUMAC_MAX(1, JETS_IN_CACHE / SUMAC_MAX(1, sizes.jets * tiling->point_block)), tiling);
  tiling->shape.cells = target->lanes;
}

static SumacSize count_shared(const SumacKernelDescription *kernel, const SumacShape *shape) {
  const SumacSize geometry = kernel->geometry == SUMAC_GEOMETRY_STORED ? 0 : sumac_count_geometry_numbers(kernel);
  return shape->cells * (geometry + (shape->work_is_shared ? shape->cell_work : 0)) * (SumacSize)sizeof(SumacReal);
}

/* A thread keeps either all jets in registers, or the sums and the jets of one point. Past these bounds, and wherever
 * threads would each read their own cell's stored geometry, sharing cells is faster on an H100. */
static bool try_registers(const SumacKernelDescription *kernel, const SumacTarget *target, Sizes sizes,
                          SumacTiling *tiling) {
  const int all_jets = sizes.jets * sizes.points, by_points = sizes.read + sizes.written + sizes.jets;
  const bool whole = all_jets <= by_points;
  const int held = whole ? all_jets : by_points;
  if (!sumac_is_hot(kernel) || kernel->geometry == SUMAC_GEOMETRY_STORED || sizes.products > 1500 || held > 32)
    return false;
  SumacTiling tried = *tiling;
  SumacShape *shape = &tried.shape;
  shape->in_registers = shape->work_is_shared = true;
  shape->cells = shape->threads = 64;
  choose_blocks(kernel, SUMAC_MAX(1, whole ? all_jets : sizes.jets), &tried);
  lay_out_work_array(sizes, whole ? sizes.points : 1, &tried);
  if (count_shared(kernel, shape) > target->shared_bytes) return false;
  shape->shared_bytes = (int)count_shared(kernel, shape);
  shape->rounds_at_once = ROUNDS_AT_ONCE;
  shape->resident_blocks = sumac_count_resident_blocks(target, held <= 16 ? 128 : 168, shape);
  *tiling = tried;
  return true;
}

/* As many cells as leave room for a second block, down to one. Stored geometry wants more threads waiting for it. */
static void share_cells(const SumacKernelDescription *kernel, const SumacTarget *target, Sizes sizes,
                        SumacTiling *tiling) {
  const bool is_stored = kernel->geometry == SUMAC_GEOMETRY_STORED;
  SumacShape *shape = &tiling->shape;
  shape->threads = sizes.read + sizes.written > (is_stored ? 30 : 120) ? 256 : 128;
  shape->work_is_shared = true;
  for (shape->cells = 32;; shape->cells /= 2) {
    tiling->workers = shape->threads / shape->cells;
    tiling->most_sums = 1;
    choose_blocks(kernel, is_stored || !sumac_is_hot(kernel) ? 12 : 24, tiling);
    lay_out_work_array(sizes, tiling->workers, tiling);
    if (count_shared(kernel, shape) <= target->shared_bytes / 2 || shape->cells == 1) break;
  }
  shape->work_is_shared = count_shared(kernel, shape) <= target->shared_bytes;
  shape->shared_bytes = (int)count_shared(kernel, shape);
  shape->rounds_at_once = sumac_is_hot(kernel) ? ROUNDS_AT_ONCE : 1;
  shape->resident_blocks = sumac_count_resident_blocks(target, 128, shape);
}

SumacTiling sumac_tiling(const SumacKernelDescription *kernel, const SumacTarget *target) {
  SumacTiling tiling = {.workers = 1, .most_sums = 1, .rounds = 1};
  const Sizes sizes = measure_tables(kernel, &tiling);
  tiling.shape = (SumacShape){.jets = sizes.jets, .longest_line = 1};
  if (!sumac_target_is_gpu(target))
    tile_for_cpu(kernel, target, sizes, &tiling);
  else if (!try_registers(kernel, target, sizes, &tiling))
    share_cells(kernel, target, sizes, &tiling);
  return tiling;
}
