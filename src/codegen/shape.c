#include "codegen/shape.h"

#include "codegen/banks.h"

/* Of a block. Plans are for a unit with PLANNED_REGISTERS, and a larger unit gives its threads more in proportion. */
enum { MOST_THREADS = 256, PLANNED_REGISTERS = 65536 };

static SumacShape measure_lines(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  SumacShape shape = {.components = 1,
                      .jets = sumac_count_held_jets(kernel),
                      .number_bytes = kernel->in_single ? sizeof(float) : sizeof(double)};
  for (int axis = 0; axis < 3; axis++) {
    shape.points[axis] = sumac_axis_points(kernel, axis).count;
    shape.nodes[axis] = 1;
    for (int s = 0; s < term->call.num_arguments; s++)
      if (sumac_uses_space(kernel, s))
        shape.nodes[axis] = SUMAC_MAX(shape.nodes[axis], sumac_axis_nodes(kernel, s, axis));
    shape.longest_line = SUMAC_MAX(shape.longest_line, SUMAC_MAX(shape.nodes[axis], shape.points[axis]));
  }
  for (int s = 0; s < term->call.num_arguments; s++) {
    const SumacFieldDescription *field = &term->fields[s];
    if (!sumac_uses_space(kernel, s) || field->components < shape.components) continue;
    shape.components = field->components;
    shape.component_jets = field->values + field->derivatives * term->cell_dim;
  }
  return shape;
}

static void shape_for_cpu(const SumacTarget *target, bool is_hot, SumacShape *shape) {
  const int *nodes = shape->nodes, *points = shape->points;
  const int cube = points[0] * nodes[1] * nodes[2], plane = points[1] * nodes[2];
  shape->cube = (SumacLayout){.jet = cube, .axis = {nodes[1] * nodes[2], 1, nodes[1]}};
  shape->plane = (SumacLayout){.jet = plane, .axis = {0, nodes[2], 1}};
  shape->cell_work = (SumacSize)shape->jets * (cube + plane);
  shape->cells = target->lanes;
  shape->own_plane = true;
  shape->in_registers = is_hot && shape->jets * points[2] <= 18;
}

/* Where a thread keeps the jets of the points that it works on. */
typedef enum { LINE_IN_REGISTERS = 1, LINE_IN_PLANE, PLANE_IN_REGISTERS } Holding;

typedef struct {
  Holding holding;
  int registers; /* That the compiler may give a thread. */
} RegisterPlan;

/* These thresholds come from timing mass, diffusion and elasticity at degrees 1 to 8 on an H100 and an H200. */
static RegisterPlan plan_registers(const SumacKernelDescription *kernel, const SumacShape *shape, bool is_hot) {
  const int points = shape->points[2], jets = shape->jets, line = jets * points;
  const int plane = jets * shape->points[1] * shape->nodes[2];
  const bool is_curved = kernel->geometry == SUMAC_GEOMETRY_QUADRATIC && sumac_needs_jacobian(kernel) && points > 3;
  const bool is_gradient = jets == 3; /* Of one component. */
  if (!is_hot) return (RegisterPlan){LINE_IN_PLANE, 168};
  if (kernel->term->has_outside) return (RegisterPlan){LINE_IN_PLANE, 128};
  if (plane <= (points <= 4 ? 36 : 20) && !is_curved)
    return (RegisterPlan){PLANE_IN_REGISTERS, kernel->in_single ? 96 : 168};
  if (kernel->in_single && line <= 72 && points <= 18)
    return (RegisterPlan){LINE_IN_REGISTERS, jets <= 4 && line <= 30 ? 64 : 128};
  if (is_gradient && kernel->geometry == SUMAC_GEOMETRY_STORED && points >= 6 && points <= 10)
    return (RegisterPlan){LINE_IN_PLANE, 64};
  if (line > 45 || points > 18 || (is_gradient && points == 10))
    return (RegisterPlan){LINE_IN_PLANE, jets <= 9 && points <= 10 ? 96 : 168};
  if (line <= 10 && !sumac_needs_jacobian(kernel)) return (RegisterPlan){LINE_IN_REGISTERS, 64};
  if (!is_curved && line <= (is_gradient ? 18 : 12)) return (RegisterPlan){LINE_IN_REGISTERS, 96};
  return (RegisterPlan){LINE_IN_REGISTERS, line <= 36 ? 128 : 168};
}

/* More cells fill the last warp better, but fewer threads wait less for each other. */
static int choose_cells(const SumacShape *shape, int lines, int most, int warp) {
  enum { FEWEST_THREADS = 64 };
  const double cost_of_size = shape->components > 1 ? 0.1 : 0.03;
  int best = 1;
  double best_score = 0;
  for (int cells = 1; cells <= most && cells * lines <= MOST_THREADS; cells++) {
    const double threads = (double)SUMAC_MAX(sumac_divide_up((SumacSize)cells * lines, warp) * warp, FEWEST_THREADS);
    const double score = cells * lines / threads - cost_of_size * threads / FEWEST_THREADS;
    if (score > best_score) best = cells, best_score = score;
  }
  return best;
}

int sumac_count_resident_blocks(const SumacTarget *target, int planned_registers, const SumacShape *shape) {
  const SumacUnit *unit = &target->unit;
  const int registers = planned_registers * (unit->registers / PLANNED_REGISTERS);
  const int by_registers = unit->registers / (registers * shape->threads);
  const int by_memory =
      (target->shared_bytes + unit->reserved_bytes) / SUMAC_MAX(1, shape->shared_bytes + unit->reserved_bytes);
  return SUMAC_MAX(1, SUMAC_MIN(SUMAC_MIN(by_registers, by_memory), unit->blocks));
}

/* The tasks of a cell by which a block is sized. A face has many more lines of nodes than of points, but its points
 * are most of its work. */
static int count_lines(const SumacKernelDescription *kernel, const SumacShape *shape) {
  const int *nodes = shape->nodes, *points = shape->points;
  if (shape->own_plane) return points[0];
  if (kernel->term->has_outside && sumac_is_hot(kernel)) return SUMAC_MAX(points[1], nodes[2]);
  return SUMAC_MAX(points[0] * points[1], SUMAC_MAX(points[0], nodes[1]) * nodes[2]);
}

static void shape_for_gpu(const SumacKernelDescription *kernel, const SumacTarget *target, SumacShape *shape) {
  const bool is_hot = sumac_is_hot(kernel);
  const int *nodes = shape->nodes, *points = shape->points;
  const RegisterPlan plan = plan_registers(kernel, shape, is_hot);
  shape->in_plane = plan.holding == LINE_IN_PLANE;
  shape->in_registers = !shape->in_plane;
  shape->own_plane = plan.holding == PLANE_IN_REGISTERS;
  shape->rounds_at_once = is_hot ? SUMAC_MAX(1, 32 / nodes[0]) : 1;

  const int extents[3] = {points[0], shape->own_plane ? nodes[1] : SUMAC_MAX(nodes[1], points[1]),
                          shape->in_plane ? SUMAC_MAX(nodes[2], points[2]) : nodes[2]};
  const int lines = count_lines(kernel, shape);
  const SumacSize geometry = kernel->geometry == SUMAC_GEOMETRY_STORED ? 0 : sumac_count_geometry_numbers(kernel);
  const SumacSize room = target->shared_bytes / shape->number_bytes;
  const SumacSize most_work = sumac_most_cell_work(shape->jets, extents);
  shape->work_is_shared = most_work + geometry <= room;
  SumacSize most_cells = shape->work_is_shared ? room / 3 / (most_work + geometry) : 1;
  if (points[2] <= 8 && sumac_needs_jacobian(kernel)) most_cells = SUMAC_MIN(most_cells, MOST_THREADS / 2 / lines);
  shape->cells = choose_cells(shape, lines, (int)most_cells, target->warp);
  shape->threads =
      (int)SUMAC_MIN(sumac_divide_up((SumacSize)shape->cells * lines, target->warp) * target->warp, MOST_THREADS);

  sumac_lay_out_work(extents, is_hot && shape->work_is_shared, shape);
  if (shape->own_plane) shape->plane = (SumacLayout){.jet = points[1] * nodes[2], .axis = {0, nodes[2], 1}};
  shape->shared_bytes =
      (int)(shape->cells * (geometry + (shape->work_is_shared ? shape->cell_work : 0)) * shape->number_bytes);

  shape->resident_blocks = sumac_count_resident_blocks(target, plan.registers, shape);
}

SumacShape sumac_shape(const SumacKernelDescription *kernel, const SumacTarget *target) {
  SumacShape shape = measure_lines(kernel);
  if (sumac_target_is_gpu(target))
    shape_for_gpu(kernel, target, &shape);
  else
    shape_for_cpu(target, sumac_is_hot(kernel), &shape);
  return shape;
}

bool sumac_keeps_values_in_memory(const SumacTermDescription *term, const SumacTarget *target) {
  enum { MOST_INLINED_VALUES = 40 };
  return !sumac_target_is_gpu(target) && sumac_call_values_before(&term->call, SUMAC_NUM_ROLES) > MOST_INLINED_VALUES;
}

bool sumac_rolls_diagonal(const SumacTermDescription *term) {
  enum { MOST_UNROLLED_COMPONENTS = 4 }; /* A velocity and a pressure. */
  int components = 0;
  for (int s = 0; s < term->call.num_arguments; s++)
    if (sumac_is_space(term, s, SUMAC_ROLE_OUTPUT) && term->fields[s].trial != SUMAC_NONE)
      components += term->fields[s].components * term->fields[s].width;
  return components > MOST_UNROLLED_COMPONENTS;
}
