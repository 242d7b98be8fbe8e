/* Products, transposes and diagonals, phase by phase. */
#include "operator/operator.h"

typedef struct {
  SumacKernelKind kind;
  SumacMode mode, ghost_mode;
  const SumacReal *in, *in_ghosts;
  SumacReal *out, *out_ghosts;
  int pass;
  bool stays_open;
} Application;

static SumacStatus run_phase(SumacOperator op, const Application *a, SumacPhase phase) {
  const SumacRole written = sumac_role_written(a->kind);
  const SumacExtent in = op->extents[written == SUMAC_ROLE_OUTPUT ? SUMAC_X : SUMAC_Y], out = op->extents[written];
  SumacSum *sum = sumac_operator_has_scatter_maps(op) ? &op->sums[written] : NULL;
  if (sum && phase == SUMAC_PHASE_BEFORE_GHOSTS) SUMAC_TRY(sumac_sum_begin(op->device, sum));
  if (!sum && phase == SUMAC_PHASE_BEFORE_GHOSTS && a->mode == SUMAC_OVERWRITE)
    SUMAC_TRY(sumac_device_zero(op->device, out.owned, a->out));
  if (!sum && phase == SUMAC_PHASE_GHOSTS && a->ghost_mode == SUMAC_OVERWRITE)
    SUMAC_TRY(sumac_device_zero(op->device, out.length - out.owned, a->out_ghosts));

  for (const SumacPart *part = op->parts; part; part = part->next) {
    const SumacLaunch launch = {.in = a->in,
                                .in_ghosts = a->in_ghosts,
                                .out = a->out,
                                .out_beyond = sum ? sumac_sum_scratch(sum) : a->out_ghosts,
                                .in_owned = (int)in.owned,
                                .out_owned = (int)out.owned,
                                .begin = part->begin[phase],
                                .end = part->end[phase],
                                .add = a->mode == SUMAC_ADD,
                                .pass = a->pass};
    SUMAC_TRY(sumac_kernel_launch(op, part, a->kind, launch));
  }

  if (sum && phase == SUMAC_PHASE_GHOSTS) SUMAC_TRY(sumac_sum_ghosts(op->device, sum, a->ghost_mode, a->out_ghosts));
  if (sum && phase == SUMAC_PHASE_AFTER_GHOSTS)
    SUMAC_TRY(a->stays_open ? sumac_sum_leave_open(op->device, sum, a->mode)
                            : sumac_sum_finish(op->device, sum, a->mode, a->out));
  return SUMAC_SUCCESS;
}

static SumacStatus run_phases(SumacOperator op, const Application *a) {
  for (SumacPhase phase = 0; phase <= SUMAC_PHASE_AFTER_GHOSTS; phase++) SUMAC_TRY(run_phase(op, a, phase));
  return SUMAC_SUCCESS;
}

/* Whether some trial function's value, for pass -1, or its derivative in that direction is part of the diagonal. */
static bool needs_pass(SumacOperator op, int pass) {
  for (const SumacPart *part = op->parts; part; part = part->next) {
    const SumacTermDescription *d = part->description.term;
    for (int f = 0; f < d->call.num_arguments; f++) {
      if (d->fields[f].trial == SUMAC_NONE) continue;
      const SumacFieldDescription *trial = &d->fields[d->fields[f].trial];
      if (pass < 0 ? trial->values : trial->derivatives && pass < d->cell_dim) return true;
    }
  }
  return false;
}

static SumacStatus run_diagonal(SumacOperator op, Application a) {
  for (a.pass = 2; a.pass >= -1; a.pass--) {
    const bool must_overwrite = a.pass < 0 && a.ghost_mode == SUMAC_OVERWRITE;
    if (!must_overwrite && !needs_pass(op, a.pass)) continue;
    SUMAC_TRY(run_phases(op, &a));
    a.mode = a.ghost_mode = SUMAC_ADD;
  }
  return SUMAC_SUCCESS;
}

static bool has_input(SumacOperator op, SumacRole role) {
  for (const SumacPart *part = op->parts; part; part = part->next)
    if (sumac_count_jets(part->description.term, role) > 0) return true;
  return false;
}

static SumacStatus check_arrays(SumacOperator op, SumacAction action, const Application *a) {
  const SumacExtent in = op->extents[action == SUMAC_TRANSPOSE ? SUMAC_Y : SUMAC_X];
  const SumacExtent out = op->extents[action == SUMAC_TRANSPOSE ? SUMAC_X : SUMAC_Y];
  const bool reads = has_input(op, sumac_role_read(a->kind));
  SUMAC_CHECK_ARGUMENT(!reads || ((a->in || in.owned == 0) && (a->in_ghosts || in.owned == in.length)), op->device,
                       "an operator's input, or its ghosts, are NULL. One with ghosts is applied by phases");
  SUMAC_CHECK_ARGUMENT((a->out || out.owned == 0) && (a->out_ghosts || out.owned == out.length), op->device,
                       "an operator's output, or its ghosts, are NULL. One with ghosts is applied by phases");
  const uintptr_t from = (uintptr_t)a->in, to = (uintptr_t)a->out;
  SUMAC_CHECK_ARGUMENT(!reads || from + (uintptr_t)in.owned * sizeof *a->in <= to ||
                           to + (uintptr_t)out.owned * sizeof *a->out <= from || in.owned == 0 || out.owned == 0,
                       op->device, "an operator's input and output overlap");
  return sumac_operator_check_arrays(op, action == SUMAC_PRODUCT);
}

SumacStatus SumacOperatorApplyPhase(SumacOperator op, SumacAction action, SumacPhase phase, SumacMode mode,
                                    const SumacReal *in, const SumacReal *in_ghosts, SumacReal *out,
                                    SumacReal *out_ghosts) {
  SUMAC_CHECK_ARGUMENT(action != SUMAC_ASSEMBLY && (unsigned)phase <= SUMAC_PHASE_AFTER_GHOSTS, op->device,
                       "action %d has no phase %d", (int)action, (int)phase);
  SUMAC_TRY(SumacOperatorSetUp(op, action));
  const Application a = {
      sumac_operator_kernel_kind(op, action), mode, SUMAC_OVERWRITE, in, in_ghosts, out, out_ghosts, 0, false};
  SUMAC_TRY(check_arrays(op, action, &a));
  if (action != SUMAC_DIAGONAL) return run_phase(op, &a, phase);
  return phase == SUMAC_PHASE_GHOSTS ? run_diagonal(op, a) : SUMAC_SUCCESS;
}

/* For an operator with no ghosts. The last sum stays open if there is a place to say so. */
static SumacStatus apply_whole(SumacOperator op, SumacAction action, SumacMode mode, const SumacReal *in,
                               SumacReal *out, SumacOpenSum *open) {
  SUMAC_TRY(SumacOperatorSetUp(op, action));
  const Application a = {
      sumac_operator_kernel_kind(op, action), mode, SUMAC_OVERWRITE, .in = in, .out = out, .stays_open = open != NULL};
  SUMAC_TRY(check_arrays(op, action, &a));
  SUMAC_TRY(action == SUMAC_DIAGONAL ? run_diagonal(op, a) : run_phases(op, &a));
  if (open && sumac_operator_has_scatter_maps(op)) *open = &op->sums[sumac_role_written(a.kind)].open;
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorApplyOpen(SumacOperator op, SumacAction action, SumacMode mode, const SumacReal *in,
                                   SumacReal *out, SumacOpenSum *open) {
  *open = NULL;
  return apply_whole(op, action, mode, in, out, open);
}

SumacStatus SumacOperatorApply(SumacOperator op, SumacMode mode, const SumacReal *x, SumacReal *y) {
  return apply_whole(op, SUMAC_PRODUCT, mode, x, y, NULL);
}

SumacStatus SumacOperatorApplyTranspose(SumacOperator op, SumacMode mode, const SumacReal *y, SumacReal *x) {
  return apply_whole(op, SUMAC_TRANSPOSE, mode, y, x, NULL);
}

SumacStatus SumacOperatorGetDiagonal(SumacOperator op, SumacMode mode, SumacReal *diagonal) {
  return apply_whole(op, SUMAC_DIAGONAL, mode, NULL, diagonal, NULL);
}
