#include "codegen/shape.h"

#include "codegen/banks.h"

static bool is_used(const SumacKernelDescription *kernel, int space) {
  const SumacTermDescription *term = kernel->term;
  return sumac_is_space(term, space, SUMAC_ROLE_PASSIVE) ||
         sumac_is_space(term, space, sumac_role_read(kernel->kind)) ||
         sumac_is_space(term, space, sumac_role_written(kernel->kind));
}

static SumacShape measure(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  const int read = sumac_count_jets(term, SUMAC_ROLE_PASSIVE) + sumac_count_jets(term, sumac_role_read(kernel->kind));
  SumacShape shape = {.jets = SUMAC_MAX(read, sumac_count_jets(term, sumac_role_written(kernel->kind)))};
  for (int axis = 0; axis < 3; axis++) {
    shape.points[axis] = sumac_axis_points(kernel, axis).count;
    shape.nodes[axis] = 1;
    for (int s = 0; s < term->call.num_arguments; s++)
      if (is_used(kernel, s)) shape.nodes[axis] = SUMAC_MAX(shape.nodes[axis], sumac_axis_nodes(kernel, s, axis));
    shape.longest_line = SUMAC_MAX(shape.longest_line, SUMAC_MAX(shape.nodes[axis], shape.points[axis]));
  }
  return shape;
}

static void shape_for_cpu(const SumacTarget *target, SumacShape *shape) {
  const int *nodes = shape->nodes, *points = shape->points;
  const int cube = points[0] * nodes[1] * nodes[2], plane = points[1] * nodes[2];
  shape->cube = (SumacLayout){.jet = cube, .axis = {nodes[1] * nodes[2], 1, nodes[1]}};
  shape->plane = (SumacLayout){.at = shape->jets * cube, .jet = plane, .axis = {0, nodes[2], 1}};
  shape->cell_work = (SumacSize)shape->jets * (cube + plane);
  shape->cells = target->lanes;
}

/* The number of cells whose lines of points come closest to filling about `wanted` threads. */
static int choose_cells(int lines, int wanted, int most, int warp) {
  int best = 1;
  double best_score = 0;
  for (int cells = 1; cells <= most && (cells == 1 || cells * lines <= 2 * wanted); cells++) {
    const double threads = (double)sumac_divide_up((SumacSize)cells * lines, warp) * warp;
    const double score = cells * lines / threads - 0.1 * (threads > wanted ? threads / wanted : wanted / threads);
    if (cells == 1 || score > best_score) best = cells, best_score = score;
  }
  return best;
}

static void shape_for_gpu(const SumacKernelDescription *kernel, const SumacTarget *target, SumacShape *shape) {
  enum { MOST_THREADS = 256, REGISTER_FILE = 65536 };
  int tune[4] = {0, 0, 0, 0};
  if (getenv("SUMAC_TUNE")) sscanf(getenv("SUMAC_TUNE"), "%d,%d,%d,%d", tune, tune + 1, tune + 2, tune + 3);
  const int *nodes = shape->nodes, *points = shape->points, held = shape->jets * points[2];
  const bool is_hot = kernel->kind == SUMAC_KERNEL_PRODUCT || kernel->kind == SUMAC_KERNEL_TRANSPOSE;
  shape->in_registers = is_hot && held <= 72 && points[2] <= 18;
  if (tune[2]) shape->in_registers = tune[2] == 1;
  shape->in_plane = !shape->in_registers;

  const int extents[3] = {points[0], SUMAC_MAX(nodes[1], points[1]),
                          shape->in_plane ? SUMAC_MAX(nodes[2], points[2]) : nodes[2]};
  const int lines = SUMAC_MAX(points[0] * points[1], SUMAC_MAX(points[0], nodes[1]) * nodes[2]);
  const SumacSize geometry = kernel->geometry == SUMAC_GEOMETRY_STORED ? 0 : sumac_count_geometry_numbers(kernel);
  const SumacSize room = target->shared_bytes / (int)sizeof(SumacReal);
  const SumacSize most_work = sumac_most_cell_work(shape->jets, extents);
  shape->work_is_shared = most_work + geometry <= room;
  const SumacSize most_cells = shape->work_is_shared ? room / 3 / (most_work + geometry) : 1;
  shape->cells = choose_cells(lines, tune[0] ? tune[0] : 128, (int)most_cells, target->warp);
  shape->threads =
      (int)SUMAC_MIN(sumac_divide_up((SumacSize)shape->cells * lines, target->warp) * target->warp, MOST_THREADS);

  sumac_lay_out_work(extents, is_hot && shape->work_is_shared, shape);
  shape->shared_bytes =
      (int)(shape->cells * (geometry + (shape->work_is_shared ? shape->cell_work : 0)) * (SumacSize)sizeof(SumacReal));

  const int registers = tune[1] ? tune[1] : 255;
  shape->resident_blocks = SUMAC_MAX(1, SUMAC_MIN(REGISTER_FILE / (registers * shape->threads),
                                                  (target->shared_bytes + 1024) / (shape->shared_bytes + 1024)));
  shape->resident_blocks = SUMAC_MIN(shape->resident_blocks, 16);
}

SumacShape sumac_shape(const SumacKernelDescription *kernel, const SumacTarget *target) {
  SumacShape shape = measure(kernel);
  if (sumac_target_is_gpu(target))
    shape_for_gpu(kernel, target, &shape);
  else
    shape_for_cpu(target, &shape);
  return shape;
}
