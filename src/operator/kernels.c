/* Compiling, loading and launching the kernels of an operator's parts. */
#include "operator/operator.h"

/* Blocks whose work arrays are in global memory are launched this many at a time, which bounds that memory. */
enum { BLOCKS_WITH_GLOBAL_WORK = 512 };

SumacKernelKind sumac_operator_kernel_kind(SumacOperator op, SumacAction action) {
  if (action == SUMAC_SINGLE_PRODUCT) return SUMAC_KERNEL_SINGLE;
  switch (action) {
  case SUMAC_TRANSPOSE: return op->is_symmetric ? SUMAC_KERNEL_PRODUCT : SUMAC_KERNEL_TRANSPOSE;
  case SUMAC_DIAGONAL: return SUMAC_KERNEL_DIAGONAL;
  case SUMAC_ASSEMBLY: return SUMAC_KERNEL_MATRIX;
  default: return SUMAC_KERNEL_PRODUCT;
  }
}

static SumacStatus check_action(SumacOperator op, SumacAction action) {
  static const char *const names[SUMAC_NUM_ACTIONS] = {"product", "transpose", "diagonal", "matrix", "single product"};
  const SumacExtent *x = &op->extents[SUMAC_X], *y = &op->extents[SUMAC_Y];
  SUMAC_CHECK_ARGUMENT((unsigned)action < SUMAC_NUM_ACTIONS, op->device, "%d is not an action", (int)action);
  for (int t = 0; t < op->num_terms && action != SUMAC_PRODUCT; t++)
    SUMAC_CHECK_ARGUMENT(op->terms[t]->description.linearity != SUMAC_NONLINEAR, op->device,
                         "the term %s is nonlinear, so its operator has no %s. Write its Jacobian as a linear term",
                         op->terms[t]->qfunction->name, names[action]);
  SUMAC_CHECK_ARGUMENT(action != SUMAC_DIAGONAL || (x->length == y->length && x->owned == y->owned), op->device,
                       "an operator from %" PRId64 " entries to %" PRId64 " has no diagonal: x and y need the same "
                       "length and ghosts",
                       x->length, y->length);
  return sumac_operator_fix(op);
}

static SumacGenerator generator_of(const SumacPart *part, const SumacKernelDescription *description) {
  return (SumacGenerator){sumac_write_term, description, part->term->qfunction->files, description->in_single};
}

/* Only the deterministic sums of a GPU launch a kernel of arrays.h. */
static bool sums_results(SumacOperator op, SumacAction action) {
  return sumac_operator_has_scatter_maps(op) && action != SUMAC_ASSEMBLY;
}

static SumacStatus list_kernel(SumacKernelList list, const SumacPart *part, SumacKernelKind kind) {
  const SumacKernelDescription description = sumac_part_kernel(part, kind);
  return sumac_kernel_list_add(list, generator_of(part, &description), NULL);
}

SumacStatus SumacKernelListAddOperator(SumacKernelList list, SumacOperator op, SumacAction action) {
  SUMAC_CHECK_ARGUMENT(op && op->device == list->device, list->device,
                       "a kernel list needs operators of its own device");
  SUMAC_TRY(check_action(op, action));
  for (const SumacPart *part = op->parts; part; part = part->next) {
    SUMAC_TRY(list_kernel(list, part, sumac_operator_kernel_kind(op, action)));
    if (sumac_term_needs_check(part->term)) SUMAC_TRY(list_kernel(list, part, SUMAC_KERNEL_CHECK));
  }
  /* The run for which a cache is filled may have a GPU, or ghosts to add up, where this one has not. */
  if (sums_results(op, action) || op->device->precompiles) SUMAC_TRY(sumac_arrays_list(list));
  op->is_compiled[action] |= !list->jobs;
  return SUMAC_SUCCESS;
}

bool SumacOperatorHasSingleProduct(SumacOperator op) {
  for (const SumacPart *part = op->parts; part; part = part->next)
    if (sumac_takes_single(&part->description)) return true;
  return false;
}

SumacStatus SumacOperatorCompile(SumacOperator op, SumacAction action) {
  SUMAC_SCOPED_KERNEL_LIST list = {.device = op->device};
  SUMAC_TRY(SumacKernelListAddOperator(&list, op, action));
  SUMAC_TRY(SumacKernelListCompile(&list, NULL, NULL, NULL));
  op->is_compiled[action] = true;
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorIsCompiled(SumacOperator op, SumacAction action, bool *compiled) {
  SUMAC_SCOPED_KERNEL_LIST list = {.device = op->device};
  const SumacStatus status = SumacKernelListAddOperator(&list, op, action);
  *compiled = status == SUMAC_SUCCESS && !list.jobs;
  return status;
}

static int blocks_for_each_group(const SumacPart *part, SumacKernelKind kind) {
  return kind == SUMAC_KERNEL_MATRIX ? SUMAC_MAX(1, sumac_count_dofs(&part->description, SUMAC_ROLE_INPUT)) : 1;
}

/* How many groups of shape->cells items one launch may take. */
static SumacSize most_groups(SumacDevice device, const SumacShape *shape, int blocks_each) {
  const bool has_global_work = shape->threads > 0 && !shape->work_is_shared;
  const int most_blocks = sumac_target_most_blocks(sumac_device_target(device), shape->threads);
  return SUMAC_MAX(1, (has_global_work ? BLOCKS_WITH_GLOBAL_WORK : most_blocks) / blocks_each);
}

SumacStatus sumac_kernel_load(SumacOperator op, SumacPart *part, SumacKernelKind kind) {
  SumacKernel *kernel = &part->kernels[kind];
  if (kernel->function) return SUMAC_SUCCESS;
  const SumacTarget *target = sumac_device_target(op->device);
  const SumacKernelDescription description = sumac_part_kernel(part, kind);
  SUMAC_TRY(sumac_module_load(op->device, generator_of(part, &description), &kernel->module));
  part->term->qfunction->size_is_fixed = true;

  const SumacShape *shape = &kernel->shape;
  kernel->shape = sumac_kernel_shape(&description, target);
  const int each = blocks_for_each_group(part, kind);
  const SumacSize blocks =
      shape->threads == 0 ? 1 : SUMAC_MIN(most_groups(op->device, shape, each), part->count) * each;
  if (!shape->work_is_shared)
    SUMAC_TRY(sumac_buffer_reserve(op->device, blocks * shape->cells * shape->cell_work * (SumacSize)sizeof(SumacReal),
                                   &op->workspace));
  return sumac_module_find(op->device, kernel->module, "sumac_term", shape->shared_bytes, &kernel->function);
}

SumacStatus SumacOperatorSetUp(SumacOperator op, SumacAction action) {
  if ((unsigned)action < SUMAC_NUM_ACTIONS && op->is_ready[action] && !sumac_operator_is_stale(op))
    return SUMAC_SUCCESS;
  SUMAC_TRY(check_action(op, action));
  if (!op->is_compiled[action]) SUMAC_TRY(SumacOperatorCompile(op, action));
  const SumacKernelKind kind = sumac_operator_kernel_kind(op, action);
  const SumacRole written = sumac_role_written(kind);
  for (SumacPart *part = op->parts; part; part = part->next) SUMAC_TRY(sumac_kernel_load(op, part, kind));
  if (!op->is_checked) SUMAC_TRY(SumacOperatorCheck(op));
  if (action == SUMAC_DIAGONAL) SUMAC_TRY(sumac_operator_check_diagonal(op));
  if (sums_results(op, action)) SUMAC_TRY(sumac_arrays_load(op->device));
  if (sums_results(op, action)) SUMAC_TRY(sumac_operator_plan_sum(op, written));
  op->is_ready[action] = true;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_kernel_launch(SumacOperator op, const SumacPart *part, SumacKernelKind kind, SumacLaunch launch) {
  const SumacKernel *kernel = &part->kernels[kind];
  SumacSlot slots[SUMAC_MAX_FIELDS];
  sumac_part_fill_launch(part, kind, &launch, slots);
  launch.workspace = op->workspace.data;
  launch.time = op->time;
  launch.component = op->diagonal_component;
  launch.directly = !sumac_operator_has_scatter_maps(op) && sumac_device_adds_directly(op->device, launch.out) &&
                    sumac_device_adds_directly(op->device, launch.out_beyond);

  const int each = blocks_for_each_group(part, kind), end = launch.end;
  const SumacSize step = most_groups(op->device, &kernel->shape, each) * kernel->shape.cells;
  for (; launch.begin < end; launch.begin = launch.end) {
    launch.end = (int)SUMAC_MIN(launch.begin + step, end);
    const SumacGrid grid = {(int)sumac_divide_up(launch.end - launch.begin, kernel->shape.cells) * each,
                            kernel->shape.threads, kernel->shape.shared_bytes};
    void *arguments[] = {&launch, slots, part->term->qfunction->passed};
    SUMAC_TRY(op->device->runtime->launch(op->device, kernel->function, grid, arguments));
    if (kind == SUMAC_KERNEL_MATRIX)
      launch.out +=
          (SumacSize)(launch.end - launch.begin) * each * sumac_count_dofs(&part->description, SUMAC_ROLE_OUTPUT);
  }
  return SUMAC_SUCCESS;
}
