/* Checks of what an operator's kernels take for granted. */
#include "operator/operator.h"
#include "restriction/plan.h"
#include "restriction/sort.h"

#include <math.h>

/* What D depends on, besides the parameters. */
typedef struct {
  bool on_place, on_arrays;
} Dependence;

static Dependence find_dependence(SumacTerm term) {
  const SumacTermDescription *d = &term->description;
  Dependence dependence = {false, false};
  for (int f = 0; f < d->call.num_arguments; f++) {
    const SumacFieldKind kind = d->fields[f].kind;
    if (sumac_role(d, f) != SUMAC_ROLE_PASSIVE || kind == SUMAC_FIELD_TIME || kind == SUMAC_FIELD_SKIPPED) continue;
    dependence.on_place = true;
    dependence.on_arrays |= kind <= SUMAC_FIELD_STORED || term->points; /* Points move with no notice. */
  }
  return dependence;
}

static SumacHash hash_settings(SumacOperator op, SumacTerm term) {
  const SumacHash hash = sumac_hash(SUMAC_HASH_SEED, term->qfunction->parameters, term->qfunction->parameter_bytes);
  return sumac_term_takes(&term->description, SUMAC_FIELD_TIME) ? sumac_hash(hash, &op->time, sizeof op->time) : hash;
}

/* A QFunction of the gallery is as linear as the gallery says, if it maps an active input to an output and its
 * parameters are finite. */
static bool is_linear_by_gallery(SumacTerm term) {
  const SumacTermDescription *d = &term->description;
  SumacQFunction qfunction = term->qfunction;
  if (qfunction->known_linearity < d->linearity || d->call.num_arguments != 2) return false;
  for (size_t i = 0; i < qfunction->parameter_bytes / sizeof(SumacReal); i++)
    if (!isfinite(qfunction->parameters[i])) return false;
  return sumac_role(d, 0) == SUMAC_ROLE_INPUT && sumac_role(d, 1) == SUMAC_ROLE_OUTPUT;
}

bool sumac_term_needs_check(SumacTerm term) { return sumac_term_is_checked(term) && !is_linear_by_gallery(term); }

static bool needs_check(SumacOperator op, const SumacPart *part) {
  if (!sumac_term_needs_check(part->term)) return false;
  return !part->has_passed || find_dependence(part->term).on_arrays || part->settings != hash_settings(op, part->term);
}

/* Where D is the same at all points, a few items stand for all. */
static SumacStatus launch_check(SumacOperator op, SumacPart *part, SumacReal *findings) {
  enum { FEW = 8 }; /* A whole batch on every target. */
  SumacLaunch launch = {.end = find_dependence(part->term).on_place ? part->count : SUMAC_MIN(FEW, part->count)};
  launch.out = findings;
  return sumac_kernel_launch(op, part, SUMAC_KERNEL_CHECK, launch);
}

/* The QFunction's array that a finding is in. */
static int find_array(const SumacCall *call, SumacReal finding) {
  int array = 0;
  for (int left = (int)finding;; array++) {
    if (call->arguments[array].role == SUMAC_ROLE_OUTPUT) left -= call->arguments[array].size;
    if (left <= 0) return array;
  }
}

static SumacStatus report(SumacDevice device, const SumacCall *call, const SumacReal found[SUMAC_NUM_FINDINGS]) {
  SUMAC_CHECK_ARGUMENT(found[SUMAC_FOUND_NOT_FINITE] == 0, device,
                       "the term %s is declared linear, but its array %d gets values that are not finite. Check its "
                       "parameters and passive fields, or declare it nonlinear",
                       call->name, find_array(call, found[SUMAC_FOUND_NOT_FINITE]));
  SUMAC_CHECK_ARGUMENT(found[SUMAC_FOUND_SOURCE] == 0, device,
                       "the term %s is declared linear, but is not linear: its array %d has a source, which remains "
                       "when the inputs are zero. Make that a term of its own, with no input",
                       call->name, find_array(call, found[SUMAC_FOUND_SOURCE]));
  SUMAC_CHECK_ARGUMENT(found[SUMAC_FOUND_NONLINEAR] == 0, device,
                       "the term %s is declared linear, but its array %d is not linear in the inputs. Declare it "
                       "nonlinear",
                       call->name, find_array(call, found[SUMAC_FOUND_NONLINEAR]));
  SUMAC_CHECK_ARGUMENT(found[SUMAC_FOUND_UNSYMMETRIC] == 0, device,
                       "the term %s is declared symmetric, but is not symmetric in its array %d. Declare it linear",
                       call->name, find_array(call, found[SUMAC_FOUND_UNSYMMETRIC]));
  return SUMAC_SUCCESS;
}

/* Each part has findings of its own, so that the device is waited for once. */
static SumacStatus check_parts(SumacOperator op, SumacSize length) {
  SumacDevice device = op->device;
  SUMAC_SCOPED SumacReal *found = NULL;
  SUMAC_NEW(device, length, found);
  SUMAC_TRY(sumac_buffer_reserve(device, length * (SumacSize)sizeof *found, &op->findings));
  SUMAC_TRY(sumac_device_zero(device, length, op->findings.data));
  SumacReal *next = op->findings.data;
  for (SumacPart *part = op->parts; part; part = part->next) {
    if (!needs_check(op, part)) continue;
    SUMAC_TRY(launch_check(op, part, next));
    next += SUMAC_NUM_FINDINGS;
  }
  SUMAC_TRY(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, length, op->findings.data, found));
  next = found;
  for (SumacPart *part = op->parts; part; part = part->next) {
    if (!needs_check(op, part)) continue;
    SUMAC_TRY(report(device, &part->term->description.call, next));
    next += SUMAC_NUM_FINDINGS;
    part->has_passed = true;
    part->settings = hash_settings(op, part->term);
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorCheck(SumacOperator op) {
  SumacSize length = 0;
  SUMAC_TRY(sumac_operator_fix(op));
  SUMAC_TRY(sumac_operator_check_arrays(op, false));
  for (SumacPart *part = op->parts; part; part = part->next) {
    if (!needs_check(op, part)) continue;
    SUMAC_TRY(sumac_kernel_load(op, part, SUMAC_KERNEL_CHECK));
    length += SUMAC_NUM_FINDINGS;
  }
  if (length > 0) SUMAC_TRY(check_parts(op, length));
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

/* Returns the offsets that are the part's only ones for x and for y, or NULL. */
static const SumacPackedOffsets *find_only_offsets(const SumacPart *part) {
  const SumacTermDescription *d = part->description.term;
  const SumacPackedOffsets *only = NULL;
  int count = 0;
  for (int s = 0; s < d->call.num_arguments; s++) {
    count += sumac_is_space(d, s, SUMAC_ROLE_INPUT) + sumac_is_space(d, s, SUMAC_ROLE_OUTPUT);
    if (sumac_is_space(d, s, SUMAC_ROLE_OUTPUT) && d->fields[s].trial != SUMAC_NONE) only = part->offsets[s];
  }
  return count == 2 ? only : NULL;
}

/* A GPU that has the kernel clears a part with one field by itself. */
static SumacStatus may_repeat_entries(SumacOperator op, const SumacPart *part, int *may) {
  const SumacPackedOffsets *packed = sumac_operator_has_scatter_maps(op) ? find_only_offsets(part) : NULL;
  SUMAC_SCOPED_INTEGERS flag = {0};
  const SumacSize count = packed ? sumac_count_contributions(sumac_packed_contributions(packed)) : 0;
  *may = true;
  if (!packed || count > INT32_MAX) return SUMAC_SUCCESS;
  SUMAC_TRY(sumac_integers_create(op->device, 1, &flag));
  SUMAC_TRY(op->device->runtime->zero(op->device, sizeof *flag.at, flag.at));
  SUMAC_TRY(sumac_arrays_run(op->device, "sumac_find_repeats", count,
                             &(SumacListArguments){sumac_packed_contributions(packed), flag.at, .count = count}));
  return sumac_integers_download(op->device, 1, flag.at, may);
}

SumacStatus sumac_operator_check_diagonal(SumacOperator op) {
  SUMAC_SCOPED int *marks = NULL;
  SUMAC_NEW(op->device, op->extents[SUMAC_X].length, marks);
  for (const SumacPart *part = op->parts; part; part = part->next) {
    int is_suspect;
    SUMAC_TRY(may_repeat_entries(op, part, &is_suspect));
    if (is_suspect) SUMAC_TRY(check_diagonal_of_part(op->device, part, marks));
  }
  return SUMAC_SUCCESS;
}
