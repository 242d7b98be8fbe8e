#include "codegen/points.h"

#include "basis/modes.h"
#include "codegen/matrices.h"
#include "runtime/constants.h"

typedef struct {
  SumacTiling tiling;
  SumacModeUse uses[SUMAC_MAX_FIELDS];
  int record, record_jets; /* The size of a point's record, and where the jets are in it. */
  int sums_end;
  int lines, read_modes; /* The most lines of modes in a space, and the modes that a point evaluates. */
} PointsPlan;

static SumacModes modes_of(const SumacTermDescription *term, int space) {
  return sumac_modes(term->cell_dim, &term->fields[space].nodes, term->fields[space].tabulation);
}

static bool has_modes(const SumacTermDescription *term, int space) {
  return term->fields[space].space == space && sumac_has_basis(&term->fields[space]);
}

static SumacSize count_matrix(const SumacTermDescription *term, int space) {
  const SumacTabulation *t = has_modes(term, space) ? term->fields[space].tabulation : NULL;
  return t ? (SumacSize)t->num_nodes * t->width * modes_of(term, space).count : 0;
}

SumacStatus sumac_points_tables_create(SumacDevice device, const SumacTermDescription *term, SumacTables **tables) {
  SumacSize length = 0;
  for (int s = 0; s < term->call.num_arguments; s++) length += count_matrix(term, s);
  SumacTables *t = *tables = sumac_host_allocate(device, 1, sizeof *t + (size_t)length * sizeof(SumacReal));
  if (!t) return SUMAC_ERROR_MEMORY;
  t->num_points = term->item_room;
  for (int s = 0; s < term->call.num_arguments; s++) {
    const SumacSize size = count_matrix(term, s);
    t->at[s] = size > 0 ? (int)t->length : SUMAC_NONE;
    if (size > 0)
      memcpy(t->numbers + t->length, term->fields[s].tabulation->in_modes, (size_t)size * sizeof(SumacReal));
    t->length += size;
  }
  return SUMAC_SUCCESS;
}

/* Arrays start at even places, so that a GPU can load two numbers at once. */
static int take_room(int *end, int size) {
  const int first = *end;
  *end += size + size % 2;
  return first;
}

/* Gives the spaces that are read, or those that are written, room for their nodes and their modes from `first` on. */
static int place_spaces(const SumacKernelDescription *kernel, bool written, int first, PointsPlan *plan) {
  const SumacTermDescription *term = kernel->term;
  int end = first;
  for (int s = 0; s < term->call.num_arguments; s++) {
    const SumacFieldDescription *field = &term->fields[s];
    if (!sumac_uses_space(kernel, s) || written != (sumac_role(term, s) == sumac_role_written(kernel->kind))) continue;
    const int nodes_at = take_room(&end, field->components * sumac_count_nodes(kernel, s));
    plan->tiling.uses[s].first_value = nodes_at - first;
    if (!has_modes(term, s)) continue;
    const SumacModes modes = modes_of(term, s);
    const int count = field->components * field->width * modes.count;
    plan->uses[s].coefficients_at = modes.matrix ? take_room(&end, count) : nodes_at;
    plan->lines = SUMAC_MAX(plan->lines, count / modes.size);
    if (!written) plan->read_modes += count;
    if (kernel->kind == SUMAC_KERNEL_DIAGONAL && written)
      plan->tiling.rounds = SUMAC_MAX(plan->tiling.rounds, field->width);
  }
  return end;
}

/* A point's record has the factors of the spaces that are summed into, and in a diagonal those of the trial spaces. */
static void place_records(const SumacKernelDescription *kernel, PointsPlan *plan) {
  const SumacTermDescription *term = kernel->term;
  for (int s = 0; s < term->call.num_arguments; s++) {
    if (!has_modes(term, s)) continue;
    const SumacModes modes = modes_of(term, s);
    SumacModeUse *use = &plan->uses[s];
    use->size = modes.size;
    use->simplex_dim = modes.simplex_dim;
    use->matrix_at = kernel->tables->at[s];
    if (sumac_role(term, s) == sumac_role_written(kernel->kind) ||
        (kernel->kind == SUMAC_KERNEL_DIAGONAL && sumac_role(term, s) == SUMAC_ROLE_INPUT))
      use->factors_at = take_room(&plan->record, modes.dim * (1 + term->fields[s].derivatives) * modes.size);
  }
  plan->record_jets = take_room(&plan->record, sumac_count_jets(term, sumac_role_written(kernel->kind)));
}

/* A team of threads takes an item, with about a thread for each line of modes, as timings on an H100 favour. Records
 * and work arrays are an odd number of pairs apart, so that neighbours fall in different banks. */
static void plan_teams(const SumacKernelDescription *kernel, const SumacTarget *target, PointsPlan *plan) {
  SumacTiling *tiling = &plan->tiling;
  SumacShape *shape = &tiling->shape;
  const bool is_light = sumac_count_held_jets(kernel) <= 2 && plan->read_modes <= 64;
  tiling->workers = tiling->chunk = plan->lines <= 4 ? 4 : plan->lines <= 8 ? 8 : plan->lines <= 48 ? 16 : 32;
  plan->record |= 2;
  shape->cell_work = (tiling->jets_at + tiling->chunk * plan->record) | 2;
  shape->threads = 64;
  shape->cells = shape->threads / tiling->workers;
  const SumacSize bytes = shape->cells * shape->cell_work * (SumacSize)sizeof(SumacReal);
  shape->work_is_shared = bytes <= target->shared_bytes;
  shape->shared_bytes = shape->work_is_shared ? (int)bytes : 0;
  shape->rounds_at_once = sumac_is_hot(kernel) ? 8 : 1;
  shape->resident_blocks = sumac_count_resident_blocks(target, is_light ? 80 : 168, shape);
}

static PointsPlan make_plan(const SumacKernelDescription *kernel, const SumacTarget *target) {
  PointsPlan plan = {
      .tiling = {.shape = {.longest_line = 1, .cells = target->lanes}, .workers = 1, .chunk = 8, .rounds = 1}};
  SumacTiling *tiling = &plan.tiling;
  tiling->sums_at = place_spaces(kernel, false, 0, &plan);
  tiling->jets_at = plan.sums_end = place_spaces(kernel, true, tiling->sums_at, &plan);
  place_records(kernel, &plan);
  tiling->shape.cell_work = tiling->jets_at + tiling->chunk * plan.record + 1;
  if (sumac_target_is_gpu(target)) plan_teams(kernel, target, &plan);
  return plan;
}

SumacTiling sumac_points_tiling(const SumacKernelDescription *kernel, const SumacTarget *target) {
  return make_plan(kernel, target).tiling;
}

static void write_factors(const SumacModes *modes, FILE *out) {
  for (int d = 0; d < modes->dim; d++) {
    for (int i = 0; i < modes->size; i++) sumac_write_list_entry(modes->roots[d][i], out);
    for (int i = 0; i < modes->size; i++) sumac_write_list_entry(modes->scales[d][i], out);
    fputc('\n', out);
  }
}

static void write_mode_use(SumacModeUse use, FILE *out) {
  fprintf(out,
          "_modes = {\n  .size = %d, .simplex_dim = %d, .numbers_at = %d, .matrix_at = %d, .coefficients_at = %d, "
          ".factors_at = %d};\n",
          use.size, use.simplex_dim, use.numbers_at, use.matrix_at, use.coefficients_at, use.factors_at);
}

void sumac_write_points(const SumacKernelDescription *kernel, const SumacTarget *target, FILE *out) {
  enum { MOST_UNROLLED = 400 }; /* Modes. More take too long to compile. */
  const SumacTermDescription *term = kernel->term;
  const SumacModes geometry = sumac_modes(term->cell_dim, &term->geometry_nodes, term->rule);
  PointsPlan plan = make_plan(kernel, target);
  const int evaluated = plan.read_modes + sumac_count_geometry_numbers(kernel);
  int at = 2 * geometry.dim * geometry.size, most = geometry.size;
  fputs("SUMAC_CONSTANT SumacReal sumac_numbers[] = {\n", out);
  write_factors(&geometry, out);
  for (int s = 0; s < term->call.num_arguments; s++) {
    if (!has_modes(term, s)) continue;
    const SumacModes modes = modes_of(term, s);
    write_factors(&modes, out);
    plan.uses[s].numbers_at = at;
    at += 2 * modes.dim * modes.size;
    most = SUMAC_MAX(most, modes.size);
  }
  fputs("};\n", out);
  SUMAC_WRITE_CONSTANTS(out, SUMAC_POINTS_CONSTANTS,
                        .UNROLLS_MODES = sumac_is_hot(kernel) && evaluated <= MOST_UNROLLED, .MOST_FACTORS = most,
                        .RECORD = plan.record, .RECORD_JETS = plan.record_jets, .SUMS_END = plan.sums_end);
  fputs("SUMAC_CONSTANT SumacModeUse sumac_geometry", out);
  write_mode_use((SumacModeUse){.size = geometry.size, .simplex_dim = geometry.simplex_dim}, out);
  for (int s = 0; s < term->call.num_arguments; s++) {
    fprintf(out, "SUMAC_CONSTANT SumacModeUse sumac_space_%d", s);
    write_mode_use(plan.uses[s], out);
  }
}

double sumac_point_flops(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  double flops = 4.0 * sumac_count_geometry_numbers(kernel);
  for (int s = 0; s < term->call.num_arguments; s++) {
    if (!has_modes(term, s)) continue;
    const SumacFieldDescription *field = &term->fields[s];
    const SumacModes modes = modes_of(term, s);
    double sums = modes.count + (double)modes.count / modes.size;
    for (int d = 1; d < modes.simplex_dim; d++) sums *= (modes.size + d) / (modes.size * (d + 1.0));
    flops += (1 + field->derivatives) * (2 * sums * field->components * field->width + 4 * modes.dim * modes.size);
  }
  return flops;
}
