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

static SumacStatus run_folds(SumacDevice device, const SumacPasses *passes, SumacReal *scratch) {
  for (int k = 0; k < SUMAC_MOST_FOLDS; k++)
    SUMAC_TRY(run_pass(device, &passes->folds[k], SUMAC_OVERWRITE, scratch, scratch));
  return SUMAC_SUCCESS;
}

SumacStatus sumac_sum_ghosts(SumacDevice device, const SumacSum *sum, SumacMode mode, SumacReal *ghosts) {
  SUMAC_TRY(run_folds(device, &sum->plan->ghosts, sumac_sum_scratch(sum)));
  return run_pass(device, &sum->plan->ghosts.last, mode, sumac_sum_scratch(sum), ghosts);
}

static SumacStatus begin_to_finish(SumacDevice device, const SumacSum *sum) {
  SumacSumPlan *plan = sum->plan;
  if (plan->user == sum) {
    plan->state = SUMAC_SCRATCH_DONE;
    plan->stream = device->stream;
  }
  return run_folds(device, &plan->owned, sumac_sum_scratch(sum));
}

SumacStatus sumac_sum_finish(SumacDevice device, const SumacSum *sum, SumacMode mode, SumacReal *owned) {
  SUMAC_TRY(begin_to_finish(device, sum));
  return run_pass(device, &sum->plan->owned.last, mode, sumac_sum_scratch(sum), owned);
}

static SumacStatus invert_targets(SumacDevice device, SumacSumPlan *plan) {
  const SumacPass *last = &plan->owned.last;
  SUMAC_TRY(sumac_buffer_reserve(device, plan->length * (SumacSize)sizeof(int), &plan->targets_by_entry));
  plan->shared.bytes += plan->targets_by_entry.bytes;
  SUMAC_TRY(device->runtime->zero(device, (size_t)plan->targets_by_entry.bytes, plan->targets_by_entry.data));
  return sumac_arrays_run(device, "sumac_invert_targets", last->count,
                          &(SumacMapArguments){last->targets.data, plan->targets_by_entry.data, .count = last->count});
}

SumacStatus sumac_sum_leave_open(SumacDevice device, SumacSum *sum, SumacMode mode) {
  SumacSumPlan *plan = sum->plan;
  if (!plan->targets_by_entry.data && plan->owned.last.count > 0) SUMAC_TRY(invert_targets(device, plan));
  sum->open = (SumacOpenSumView){plan->targets_by_entry.data, plan->owned.last.groups.data, sumac_sum_scratch(sum),
                                 mode == SUMAC_ADD};
  return begin_to_finish(device, sum);
}

void sumac_sum_free(SumacDevice device, SumacSum *sum) {
  if (sum->plan && sum->plan->user == sum) {
    sum->plan->user = NULL;
    sum->plan->state = SUMAC_SCRATCH_DONE;
  }
  sumac_plan_release(device, &sum->plan);
  sumac_buffer_free(device, &sum->own_scratch);
}
