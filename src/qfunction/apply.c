/* A QFunction with no term around it: applied to arrays, or built as a plain function. */
#include "qfunction/qfunction.h"

#include "restriction/sum.h"

#include <sumac/private/products.h>

static bool same_call(const SumacCall *a, const SumacCall *b) {
  if (a->dim != b->dim || a->num_arguments != b->num_arguments) return false;
  for (int i = 0; i < a->num_arguments; i++)
    if (a->arguments[i].size != b->arguments[i].size || a->arguments[i].role != b->arguments[i].role) return false;
  return true;
}

/* The blocks that share a sum depend on the number of points alone, and so does the order of the sum. */
enum { MOST_SUMMING_BLOCKS = 2048, MOST_BLOCKS = 1 << 22, POINTS_A_THREAD = 2 };

static SumacStatus add_array(SumacQFunction qfunction, SumacArray array, SumacCall *call) {
  static const SumacArgument uses[] = {[SUMAC_ARRAY_INPUT] = {SUMAC_ROLE_INPUT, 0, "an input"},
                                       [SUMAC_ARRAY_OUTPUT] = {SUMAC_ROLE_OUTPUT, 0, "an output"},
                                       [SUMAC_ARRAY_UNIFORM] = {SUMAC_ROLE_PASSIVE, 0, "a uniform input"},
                                       [SUMAC_ARRAY_SUM] = {SUMAC_ROLE_STORED_OUTPUT, 0, "a sum"}};
  SumacDevice device = qfunction->device;
  SUMAC_CHECK_ARGUMENT((unsigned)array.use <= SUMAC_ARRAY_SUM && array.size > 0, device,
                       "array %d of %s has the use %d and the size %d", call->num_arguments, qfunction->name,
                       (int)array.use, array.size);
  return sumac_call_add(device, call, (SumacArgument){uses[array.use].role, array.size, uses[array.use].what});
}

static SumacStatus describe_call(SumacQFunction qfunction, int dim, int num_arrays, const SumacArray *arrays,
                                 SumacCall *call) {
  SumacDevice device = qfunction->device;
  SUMAC_CHECK_ARGUMENT(dim >= 1 && dim <= 3, device, "a QFunction works in 1 to 3 dimensions, not %d", dim);
  SUMAC_CHECK_ARGUMENT(num_arrays > 0 && arrays, device, "the QFunction %s needs its arrays", qfunction->name);
  *call = sumac_qfunction_begin_call(qfunction, dim);
  for (int i = 0; i < num_arrays; i++) SUMAC_TRY(add_array(qfunction, arrays[i], call));
  return SUMAC_SUCCESS;
}

SumacStatus SumacKernelListAddQFunction(SumacKernelList list, SumacQFunction qfunction, int dim, int num_arrays,
                                        const SumacArray *arrays) {
  SumacCall call;
  SUMAC_CHECK_ARGUMENT(qfunction && qfunction->device == list->device, list->device,
                       "a kernel list needs QFunctions of its own device");
  SUMAC_TRY(describe_call(qfunction, dim, num_arrays, arrays, &call));
  return sumac_kernel_list_add(list, (SumacGenerator){sumac_write_pointwise, &call, qfunction->files, false}, NULL);
}

static SumacStatus load(SumacQFunction qfunction, const SumacCall *call) {
  SumacDevice device = qfunction->device;
  const int sums = sumac_call_count_values(call, SUMAC_ROLE_STORED_OUTPUT);
  qfunction->alone_kernel = NULL;
  if (sums > 0 && sumac_target_is_gpu(sumac_device_target(device))) {
    SUMAC_TRY(sumac_buffer_reserve(device, (1 + sums * MOST_SUMMING_BLOCKS) * (SumacSize)sizeof(SumacReal),
                                   &qfunction->alone_work));
    SUMAC_TRY(sumac_device_zero(device, 1, qfunction->alone_work.data));
  }
  SUMAC_TRY(sumac_module_load(device, (SumacGenerator){sumac_write_pointwise, call, qfunction->files, false},
                              &qfunction->alone));
  qfunction->alone_call = *call;
  qfunction->size_is_fixed = true;
  return sumac_module_find(device, qfunction->alone, "sumac_pointwise", 0, &qfunction->alone_kernel);
}

SumacStatus SumacQFunctionApplyClosing(SumacQFunction qfunction, int dim, SumacSize num_points, int num_arrays,
                                       const SumacArray *arrays, SumacOpenSum open) {
  SumacDevice device = qfunction->device;
  SumacCall call;
  SUMAC_CHECK_ARGUMENT(num_points >= 0, device, "a QFunction cannot be applied at %" PRId64 " points", num_points);
  SUMAC_TRY(describe_call(qfunction, dim, num_arrays, arrays, &call));
  SumacPointwiseArguments arguments = {.count = num_points, .open = sumac_sum_view(open)};
  for (int i = 0; i < num_arrays; i++) {
    SUMAC_CHECK_ARGUMENT(arrays[i].values || (num_points == 0 && arrays[i].use <= SUMAC_ARRAY_OUTPUT), device,
                         "array %d of %s is NULL", i, qfunction->name);
    arguments.arrays[i] = arrays[i].values;
  }
  if (!qfunction->alone_kernel || !same_call(&call, &qfunction->alone_call)) SUMAC_TRY(load(qfunction, &call));

  const SumacSize most = sumac_call_count_values(&call, SUMAC_ROLE_STORED_OUTPUT) ? MOST_SUMMING_BLOCKS : MOST_BLOCKS;
  const SumacSize blocks = sumac_divide_up(num_points, SUMAC_POINTWISE_THREADS * POINTS_A_THREAD);
  const SumacGrid grid = {.blocks = (int)SUMAC_MAX(1, SUMAC_MIN(blocks, most)), .threads = SUMAC_POINTWISE_THREADS};
  arguments.work = qfunction->alone_work.data;
  return device->runtime->launch(device, qfunction->alone_kernel, grid, (void *[]){&arguments, qfunction->passed});
}

SumacStatus SumacQFunctionApply(SumacQFunction qfunction, int dim, SumacSize num_points, int num_arrays,
                                const SumacArray *arrays) {
  return SumacQFunctionApplyClosing(qfunction, dim, num_points, num_arrays, arrays, NULL);
}

SumacStatus SumacKernelListAddScalar(SumacKernelList list, SumacQFunction qfunction, int dim, int num_arrays,
                                     const SumacArray *arrays) {
  SumacCall call;
  SUMAC_TRY(describe_call(qfunction, dim, num_arrays, arrays, &call));
  return sumac_kernel_list_add(list, (SumacGenerator){sumac_write_scalar, &call, qfunction->files, false}, NULL);
}

SumacStatus SumacQFunctionLoadScalar(SumacQFunction qfunction, int dim, int num_arrays, const SumacArray *arrays,
                                     SumacScalarFn **function) {
  SumacDevice device = qfunction->device;
  SumacCall call;
  void *symbol;
  SUMAC_TRY(describe_call(qfunction, dim, num_arrays, arrays, &call));
  qfunction->alone_kernel = NULL;
  SUMAC_TRY(sumac_module_load(device, (SumacGenerator){sumac_write_scalar, &call, qfunction->files, false},
                              &qfunction->alone));
  qfunction->size_is_fixed = true;
  SUMAC_TRY(sumac_module_find(device, qfunction->alone, "sumac_scalar", 0, &symbol));
  memcpy(function, &symbol, sizeof symbol);
  return SUMAC_SUCCESS;
}
