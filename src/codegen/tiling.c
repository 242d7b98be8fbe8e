#include "codegen/tiling.h"

#include "codegen/term.h"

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
    use->components = 1;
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

/* A patch's stage holds one space at a time. */
static SumacSize count_shared(const SumacKernelDescription *kernel, const SumacShape *shape) {
  const SumacSize geometry = kernel->geometry == SUMAC_GEOMETRY_STORED ? 0 : sumac_count_geometry_numbers(kernel);
  int stage = 0;
  for (int s = 0; s < kernel->term->call.num_arguments && shape->is_patch; s++)
    if (sumac_writes_space(kernel, s))
      stage = SUMAC_MAX(stage, kernel->term->fields[s].components * sumac_count_nodes(kernel, s));
  return shape->cells * (geometry + stage + (shape->work_is_shared ? shape->cell_work : 0)) *
         (SumacSize)sizeof(SumacReal);
}

/* A thread keeps either all jets in registers, or the sums and the jets of one point. Past these bounds, and wherever
 * threads would each read their own cell's stored geometry, sharing cells is faster on an H100. */
static bool try_registers(const SumacKernelDescription *kernel, const SumacTarget *target, Sizes sizes,
                          SumacTiling *tiling) {
  const int all_jets = sizes.jets * sizes.points, by_points = sizes.read + sizes.written + sizes.jets;
  const bool whole = all_jets <= by_points;
  const int held = whole ? all_jets : by_points;
  if (!sumac_is_hot(kernel) || kernel->geometry == SUMAC_GEOMETRY_STORED || sizes.products > 1500 || held > 36)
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
  shape->resident_blocks =
      sumac_count_resident_blocks(target, held <= 30 && kernel->geometry == SUMAC_GEOMETRY_AFFINE ? 128 : 168, shape);
  *tiling = tried;
  return true;
}

/* Cells lie four banks apart, since a warp reads four numbers of each. */
static bool try_tiles(const SumacKernelDescription *kernel, const SumacTarget *target, Sizes sizes,
                      SumacTiling *tiling) {
  enum { FEWEST_CELLS = 8, MOST_JETS = 160 /* Of a chunk. */, BANKS = 16 };
  bool has_tables = target->has_tiles && sumac_is_hot(kernel) && sizes.products > 0;
  for (int s = 0; s < kernel->term->call.num_arguments; s++)
    has_tables &= !sumac_uses_space(kernel, s) || kernel->term->fields[s].tabulation;
  if (!has_tables) return false;
  SumacTiling tried = *tiling;
  SumacShape *shape = &tried.shape;
  const SumacSize chunks = sumac_divide_up(sizes.points, SUMAC_MAX(1, MOST_JETS / sizes.jets));
  tried.in_tiles = shape->work_is_shared = true;
  tried.point_block = 1;
  lay_out_work_array(sizes, (int)sumac_divide_up(sizes.points, chunks), &tried);
  shape->cell_work += (BANKS + 4 - shape->cell_work % BANKS) % BANKS;
  for (shape->cells = 32; shape->cells > FEWEST_CELLS && count_shared(kernel, shape) > target->shared_bytes / 3;)
    shape->cells /= 2;
  if (count_shared(kernel, shape) > target->shared_bytes) return false;
  shape->shared_bytes = (int)count_shared(kernel, shape);
  shape->threads = shape->shared_bytes > target->shared_bytes / 6 && sizes.jets <= 4 ? 256 : 128;
  shape->rounds_at_once = ROUNDS_AT_ONCE;
  shape->resident_blocks = sumac_count_resident_blocks(target, sizes.jets <= 4 ? 80 : 128, shape);
  *tiling = tried;
  return true;
}

/* As many cells as leave room for a second block, down to one, unless they are given. Curved cells want more threads.
 */
static void share_cells(const SumacKernelDescription *kernel, const SumacTarget *target, Sizes sizes, int cells,
                        SumacTiling *tiling) {
  const bool is_curved = kernel->geometry != SUMAC_GEOMETRY_AFFINE;
  SumacShape *shape = &tiling->shape;
  shape->threads = sizes.read + sizes.written > (is_curved ? 30 : 120) ? 256 : 128;
  shape->work_is_shared = true;
  for (shape->cells = cells > 0 ? cells : 32;; shape->cells /= 2) {
    tiling->workers = shape->threads / shape->cells;
    tiling->most_sums = 1;
    choose_blocks(kernel, is_curved || !sumac_is_hot(kernel) ? 12 : 24, tiling);
    lay_out_work_array(sizes, tiling->workers, tiling);
    if (count_shared(kernel, shape) <= target->shared_bytes / 2 || shape->cells == 1 || cells > 0) break;
  }
  shape->work_is_shared = count_shared(kernel, shape) <= target->shared_bytes;
  shape->shared_bytes = (int)count_shared(kernel, shape);
  shape->rounds_at_once = sumac_is_hot(kernel) ? ROUNDS_AT_ONCE : 1;
  shape->resident_blocks = sumac_count_resident_blocks(target, 128, shape);
}

/* Only a diagonal is told its cells. */
static SumacTiling tile(const SumacKernelDescription *kernel, const SumacTarget *target, bool is_patch, int cells) {
  SumacTiling tiling = {.workers = 1, .most_sums = 1, .rounds = 1};
  const Sizes sizes = measure_tables(kernel, &tiling);
  tiling.shape = (SumacShape){.jets = sizes.jets, .longest_line = 1, .is_patch = is_patch};
  if (!sumac_target_is_gpu(target))
    tile_for_cpu(kernel, target, sizes, &tiling);
  else if (!try_registers(kernel, target, sizes, &tiling) && !try_tiles(kernel, target, sizes, &tiling))
    share_cells(kernel, target, sizes, cells, &tiling);
  return tiling;
}

static bool writes_nodes(const SumacKernelDescription *kernel) {
  for (int s = 0; s < kernel->term->call.num_arguments; s++)
    if (sumac_writes_space(kernel, s) && kernel->term->fields[s].tabulation) return true;
  return false;
}

/* A product and its diagonal share a plan, and so their patches. Tensor cells have none: a block has few of them, and
 * they share less. */
int sumac_count_patch_cells(const SumacKernelDescription *kernel, const SumacTarget *target) {
  enum { FEWEST_CELLS = 16 };
  SumacKernelDescription model = *kernel;
  if (model.kind == SUMAC_KERNEL_DIAGONAL) model.kind = SUMAC_KERNEL_PRODUCT;
  if (!sumac_stores_results(target, model.deterministic) || !sumac_is_hot(&model) || model.term->at_points ||
      model.face != SUMAC_NONE || !writes_nodes(&model))
    return 0;
  const int cells = tile(&model, target, true, 0).shape.cells;
  if (model.kind == SUMAC_KERNEL_PRODUCT) model.kind = SUMAC_KERNEL_DIAGONAL;
  return cells >= FEWEST_CELLS && tile(&model, target, true, cells).shape.work_is_shared ? cells : 0;
}

SumacTiling sumac_tiling(const SumacKernelDescription *kernel, const SumacTarget *target) {
  const int patch = sumac_count_patch_cells(kernel, target);
  return tile(kernel, target, patch > 0, patch);
}
