#include "restriction/plan.h"

/* Sums take turns with the plan's scratch array, since one stream runs them in order. Only one that begins between the
 * phases of another, or behind another on a different stream, needs an array of its own. It keeps that. */
SumacStatus sumac_sum_begin(SumacDevice device, SumacSum *sum) {
  SumacSumPlan *plan = sum->plan;
  const bool is_free = plan->state == SUMAC_SCRATCH_UNUSED || plan->user == sum ||
                       (plan->state == SUMAC_SCRATCH_DONE && plan->stream == device->stream);
  if (!is_free || sum->own_scratch.data) return sumac_buffer_reserve(device, plan->scratch.bytes, &sum->own_scratch);
  plan->user = sum;
  plan->stream = device->stream;
  plan->state = SUMAC_SCRATCH_BUSY;
  return SUMAC_SUCCESS;
}

SumacReal *sumac_sum_scratch(const SumacSum *sum) {
  return sum->own_scratch.data ? sum->own_scratch.data : sum->plan->scratch.data;
}

static SumacStatus run_pass(SumacDevice device, const SumacPass *pass, SumacMode mode, const SumacReal *scratch,
                            SumacReal *out) {
  SumacSumArguments arguments = {.groups = pass->groups.data,
                                 .targets = pass->targets.data,
                                 .contributions = scratch,
                                 .out = out,
                                 .count = mode == SUMAC_ADD ? pass->touched : pass->count,
                                 .add = mode == SUMAC_ADD};
  return sumac_arrays_run(device, "sumac_sum", arguments.count, &arguments);
}

static SumacStatus run_passes(SumacDevice device, const SumacPasses *passes, SumacMode mode, SumacReal *scratch,
                              SumacReal *out) {
  for (int k = 0; k < SUMAC_MOST_FOLDS; k++)
    SUMAC_TRY(run_pass(device, &passes->folds[k], SUMAC_OVERWRITE, scratch, scratch));
  return run_pass(device, &passes->last, mode, scratch, out);
}

SumacStatus sumac_sum_ghosts(SumacDevice device, const SumacSum *sum, SumacMode mode, SumacReal *ghosts) {
  return run_passes(device, &sum->plan->ghosts, mode, sumac_sum_scratch(sum), ghosts);
}

SumacStatus sumac_sum_finish(SumacDevice device, const SumacSum *sum, SumacMode mode, SumacReal *owned) {
  SumacSumPlan *plan = sum->plan;
  if (plan->user == sum) {
    plan->state = SUMAC_SCRATCH_DONE;
    plan->stream = device->stream;
  }
  return run_passes(device, &plan->owned, mode, sumac_sum_scratch(sum), owned);
}

void sumac_sum_free(SumacDevice device, SumacSum *sum) {
  if (sum->plan && sum->plan->user == sum) {
    sum->plan->user = NULL;
    sum->plan->state = SUMAC_SCRATCH_DONE;
  }
  sumac_plan_release(device, &sum->plan);
  sumac_buffer_free(device, &sum->own_scratch);
}
