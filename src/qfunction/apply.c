/* A QFunction applied alone. */
#include "qfunction/qfunction.h"

static bool same_call(const SumacCall *a, const SumacCall *b) {
  if (a->dim != b->dim || a->num_arguments != b->num_arguments) return false;
  for (int i = 0; i < a->num_arguments; i++)
    if (a->arguments[i].size != b->arguments[i].size || a->arguments[i].role != b->arguments[i].role) return false;
  return true;
}

SumacStatus SumacQFunctionApply(SumacQFunction qfunction, int dim, SumacSize num_points, int num_inputs,
                                int num_outputs, const int *sizes, const SumacReal *const *inputs,
                                SumacReal *const *outputs) {
  SumacDevice device = qfunction->device;
  SUMAC_CHECK_ARGUMENT(dim >= 1 && dim <= 3, device, "a QFunction works in 1 to 3 dimensions, not %d", dim);
  SUMAC_CHECK_ARGUMENT(num_points >= 0, device, "a QFunction cannot be applied at %" PRId64 " points", num_points);
  SUMAC_CHECK_ARGUMENT(num_inputs >= 0 && num_outputs > 0 && sizes && outputs && (inputs || num_inputs == 0), device,
                       "a QFunction needs its sizes, its arrays and at least one output");
  SumacCall call = sumac_qfunction_begin_call(qfunction, dim);
  SumacPointwiseArguments arguments = {.count = num_points};
  for (int i = 0; i - num_inputs < num_outputs; i++) {
    const bool is_input = i < num_inputs;
    SUMAC_CHECK_ARGUMENT(sizes[i] > 0, device, "field %d of %s has the size %d", i, qfunction->name, sizes[i]);
    SUMAC_TRY(sumac_call_add(device, &call,
                             (SumacArgument){is_input ? SUMAC_ROLE_INPUT : SUMAC_ROLE_OUTPUT, sizes[i],
                                             is_input ? "an input" : "an output"}));
    arguments.arrays[i] = is_input ? (SumacReal *)inputs[i] : outputs[i - num_inputs];
    SUMAC_CHECK_ARGUMENT(arguments.arrays[i] || num_points == 0, device, "the array of field %d of %s is NULL", i,
                         qfunction->name);
  }
  if (!qfunction->alone.binary || !same_call(&call, &qfunction->alone_call)) {
    SUMAC_TRY(
        sumac_module_load(device, (SumacGenerator){sumac_write_pointwise, &call, qfunction->files}, &qfunction->alone));
    qfunction->alone_call = call;
    qfunction->size_is_fixed = true;
  }
  memcpy(arguments.parameters, qfunction->parameters, sizeof arguments.parameters);
  return sumac_module_run(device, qfunction->alone, "sumac_pointwise", num_points, &arguments);
}
