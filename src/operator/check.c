/* Checks of what an operator's kernels take for granted. */
#include "operator/operator.h"

/* Runs the check kernel on the first, the middle and the last few items. */
static SumacStatus check_part(SumacOperator op, SumacPart *part) {
  enum { FEW = 8 }; /* A whole batch on every target. */
  SumacDevice device = op->device;
  const char *name = part->term->qfunction->name;
  SumacReal found[SUMAC_NUM_FINDINGS];
  SUMAC_TRY(sumac_kernel_load(op, part, SUMAC_KERNEL_CHECK));
  SUMAC_TRY(sumac_buffer_reserve(device, sizeof found, &op->findings));
  SUMAC_TRY(sumac_device_zero(device, SUMAC_NUM_FINDINGS, op->findings.data));
  for (SumacSize half = 0; half <= 2; half++) {
    const SumacSize begin = (part->count - 1) * half / 2 / FEW * FEW;
    const SumacLaunch launch = {
        .out = op->findings.data, .begin = (int)begin, .end = (int)SUMAC_MIN(begin + FEW, part->count)};
    SUMAC_TRY(sumac_kernel_launch(op, part, SUMAC_KERNEL_CHECK, launch));
  }
  SUMAC_TRY(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, SUMAC_NUM_FINDINGS, op->findings.data, found));
  SUMAC_CHECK_ARGUMENT(found[SUMAC_FOUND_NOT_FINITE] == 0, device,
                       "the term %s is declared linear, but gives values that are not finite. Check its parameters and "
                       "passive fields, or declare it nonlinear",
                       name);
  SUMAC_CHECK_ARGUMENT(found[SUMAC_FOUND_NONLINEAR] == 0, device,
                       "the term %s is declared linear, but is not linear in its inputs. Declare it nonlinear, or make "
                       "its source a term of its own",
                       name);
  SUMAC_CHECK_ARGUMENT(found[SUMAC_FOUND_UNSYMMETRIC] == 0, device,
                       "the term %s is declared symmetric, but is not symmetric. Declare it linear", name);
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorCheck(SumacOperator op) {
  SUMAC_TRY(sumac_operator_fix(op));
  SUMAC_TRY(sumac_operator_check_arrays(op, false));
  for (SumacPart *part = op->parts; part; part = part->next)
    if (part->description.term->linearity != SUMAC_NONLINEAR) SUMAC_TRY(check_part(op, part));
  op->is_checked = true;
  return SUMAC_SUCCESS;
}

/* For each row of an element matrix, the column that the diagonal's kernel takes, or SUMAC_NONE. */
static void pair_rows(const SumacKernelDescription *kernel, int *columns) {
  const SumacTermDescription *d = kernel->term;
  for (int s = 0; s < d->call.num_arguments; s++) {
    if (!sumac_is_space(d, s, SUMAC_ROLE_OUTPUT)) continue;
    const int trial = d->fields[s].trial, first = sumac_count_dofs_before(kernel, SUMAC_ROLE_INPUT, trial);
    for (int i = 0; i < d->fields[s].components * sumac_count_nodes(kernel, s); i++)
      *columns++ = trial == SUMAC_NONE ? SUMAC_NONE : first + i;
  }
}

/* `marks` is zero between items. Within one it holds 1 + the column that has each entry, or -1 where several have it.
 */
static SumacStatus check_diagonal_of_part(SumacDevice device, const SumacPart *part, int *marks) {
  SUMAC_SCOPED_OFFSETS x = {0};
  SUMAC_SCOPED_OFFSETS y = {0};
  SUMAC_SCOPED SumacIndex *columns = NULL;
  SUMAC_SCOPED SumacIndex *rows = NULL;
  SUMAC_SCOPED int *paired = NULL;
  SUMAC_TRY(sumac_host_offsets_create(part, SUMAC_ROLE_INPUT, &x));
  SUMAC_TRY(sumac_host_offsets_create(part, SUMAC_ROLE_OUTPUT, &y));
  SUMAC_NEW(device, x.size, columns);
  SUMAC_NEW(device, y.size, rows);
  SUMAC_NEW(device, y.size, paired);
  pair_rows(&part->description, paired);
  for (SumacIndex place = 0; place < part->count; place++) {
    sumac_host_offsets_get(&x, place, columns);
    sumac_host_offsets_get(&y, place, rows);
    for (int j = 0; j < x.size; j++)
      if (columns[j] >= 0) marks[columns[j]] = marks[columns[j]] == 0 ? 1 + j : -1;
    for (int i = 0; i < y.size; i++)
      SUMAC_CHECK(rows[i] < 0 || marks[rows[i]] == 1 + paired[i], device, SUMAC_ERROR_UNSUPPORTED,
                  "the term %s has no matrix-free diagonal, since a cell takes entry %d at two different nodes, as one "
                  "that is its own periodic neighbour does. Assemble the operator instead",
                  part->term->qfunction->name, rows[i]);
    for (int j = 0; j < x.size; j++)
      if (columns[j] >= 0) marks[columns[j]] = 0;
  }
  return SUMAC_SUCCESS;
}

SumacStatus sumac_operator_check_diagonal(SumacOperator op) {
  SUMAC_SCOPED int *marks = NULL;
  SUMAC_NEW(op->device, op->extents[SUMAC_X].length, marks);
  for (const SumacPart *part = op->parts; part; part = part->next)
    SUMAC_TRY(check_diagonal_of_part(op->device, part, marks));
  return SUMAC_SUCCESS;
}
