/* Building an operator, up to the point where its structure is fixed. */
#include "operator/operator.h"

#include "operator/at_points.h"

SumacStatus SumacOperatorCreate(SumacDevice device, SumacSize x_length, SumacSize y_length, SumacOperator *op) {
  *op = NULL;
  SUMAC_CHECK_ARGUMENT(x_length >= 0 && y_length >= 0, device, "an operator cannot map %" PRId64 " entries to %" PRId64,
                       x_length, y_length);
  SUMAC_CHECK(x_length <= INT32_MAX && y_length <= INT32_MAX, device, SUMAC_ERROR_UNSUPPORTED,
              "an operator from %" PRId64 " entries to %" PRId64 " is past the limit of 2147483647. Use more ranks",
              x_length, y_length);
  SUMAC_NEW(device, 1, *op);
  **op = (struct SumacOperatorData){.device = sumac_device_retain(device),
                                    .extents = {{x_length, x_length}, {y_length, y_length}},
                                    .deterministic = true,
                                    .diagonal_component = -1};
  return SUMAC_SUCCESS;
}

void SumacOperatorDestroy(SumacOperator *op) {
  SumacOperator o = *op;
  *op = NULL;
  if (!o) return;
  sumac_sum_free(o->device, &o->sums[SUMAC_X]);
  sumac_sum_free(o->device, &o->sums[SUMAC_Y]);
  sumac_parts_free(o->device, &o->parts);
  sumac_buffer_free(o->device, &o->workspace);
  sumac_buffer_free(o->device, &o->findings);
  for (int t = 0; t < o->num_terms; t++) SumacTermDestroy(&o->terms[t]);
  SumacDeviceDestroy(&o->device);
  free(o->terms);
  free(o);
}

static SumacStatus check_not_fixed(SumacOperator op, const char *what) {
  SUMAC_CHECK_ARGUMENT(!op->is_fixed, op->device,
                       "an operator's %s cannot change once it has been compiled, set up or applied", what);
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorAddTerm(SumacOperator op, SumacTerm term) {
  SUMAC_TRY(check_not_fixed(op, "terms"));
  SUMAC_CHECK_ARGUMENT(term && term->qfunction->device == op->device, op->device,
                       "an operator needs terms of its own device");
  for (int f = 0; f < term->description.call.num_arguments; f++) {
    const SumacRole role = sumac_role(&term->description, f);
    SUMAC_CHECK_ARGUMENT(
        role > SUMAC_ROLE_OUTPUT || term->restrictions[f]->length == op->extents[role].length, op->device,
        "the restriction of field %d of %s indexes %" PRId64 " entries, but the operator's %s has %" PRId64, f,
        term->qfunction->name, term->restrictions[f]->length, role == SUMAC_ROLE_INPUT ? "x" : "y",
        op->extents[role].length);
  }
  SumacTerm *terms = realloc(op->terms, (size_t)(op->num_terms + 1) * sizeof(SumacTerm));
  SUMAC_CHECK(terms, op->device, SUMAC_ERROR_MEMORY, "the host has no memory left for another term");
  op->terms = terms;
  SUMAC_TRY(sumac_term_complete(term, &terms[op->num_terms]));
  op->num_terms++;
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorSetGhosts(SumacOperator op, SumacSize x_ghosts, SumacSize y_ghosts) {
  const SumacSize ghosts[2] = {x_ghosts, y_ghosts};
  SUMAC_TRY(check_not_fixed(op, "ghosts"));
  for (int i = 0; i < 2; i++)
    SUMAC_CHECK_ARGUMENT(ghosts[i] >= 0 && ghosts[i] <= op->extents[i].length, op->device,
                         "an array of %" PRId64 " entries cannot have %" PRId64 " ghosts", op->extents[i].length,
                         ghosts[i]);
  for (int i = 0; i < 2; i++) op->extents[i].owned = op->extents[i].length - ghosts[i];
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorSetDeterministic(SumacOperator op, bool deterministic) {
  SUMAC_TRY(check_not_fixed(op, "way of summing"));
  op->deterministic = deterministic;
  return SUMAC_SUCCESS;
}

void SumacOperatorSetTime(SumacOperator op, SumacReal time) { op->time = time; }

void SumacOperatorSetDiagonalComponent(SumacOperator op, int component) { op->diagonal_component = component; }

static bool takes_array(const SumacTermDescription *d, int field) {
  return sumac_role(d, field) > SUMAC_ROLE_OUTPUT && d->fields[field].kind <= SUMAC_FIELD_STORED;
}

static int slot_of(const SumacTermDescription *d, int field) {
  return d->fields[field].space == SUMAC_NONE ? field : d->fields[field].space;
}

SumacStatus SumacOperatorSetArray(SumacOperator op, int term, int field, SumacReal *array) {
  SUMAC_CHECK_ARGUMENT(term >= 0 && term < op->num_terms, op->device, "an operator of %d terms has no term %d",
                       op->num_terms, term);
  const SumacTermDescription *d = &op->terms[term]->description;
  SUMAC_CHECK_ARGUMENT(field >= 0 && field < d->call.num_arguments && takes_array(d, field), op->device,
                       "%s has no field %d that is a passive input or a stored output", d->call.name, field);
  op->terms[term]->arrays[slot_of(d, field)] = array;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_operator_check_arrays(SumacOperator op, bool stored) {
  for (const SumacPart *part = op->parts; part; part = part->next) {
    const SumacTermDescription *d = part->description.term;
    for (int f = 0; f < d->call.num_arguments; f++) {
      const bool needed = takes_array(d, f) && (stored || sumac_role(d, f) == SUMAC_ROLE_PASSIVE);
      SUMAC_CHECK_ARGUMENT(!needed || part->term->arrays[slot_of(d, f)], op->device,
                           "the array of field %d of %s is NULL", f, d->call.name);
    }
  }
  return SUMAC_SUCCESS;
}

static int next_field(const SumacTermDescription *d, SumacRole role, int field) {
  do field++;
  while (field < d->call.num_arguments && sumac_role(d, field) != role);
  return field;
}

/* Whether D is symmetric, and each output is tested as its input is evaluated. */
static bool term_is_symmetric(const SumacTermDescription *d) {
  const int end = d->call.num_arguments;
  if (d->linearity != SUMAC_SYMMETRIC || next_field(d, SUMAC_ROLE_STORED_OUTPUT, -1) < end) return false;
  int i = next_field(d, SUMAC_ROLE_INPUT, -1), o = next_field(d, SUMAC_ROLE_OUTPUT, -1);
  for (; i < end && o < end; i = next_field(d, SUMAC_ROLE_INPUT, i), o = next_field(d, SUMAC_ROLE_OUTPUT, o)) {
    const SumacFieldDescription *in = &d->fields[i], *out = &d->fields[o];
    if (in->kind != out->kind || in->mapping != out->mapping || d->fields[out->space].trial != in->space ||
        !sumac_has_basis(in) || !sumac_have_same_basis(in, out))
      return false;
  }
  return true;
}

/* Such an operator makes its parts anew when the points change, and so keeps what they are made from. */
static bool has_points(SumacOperator op) {
  for (int t = 0; t < op->num_terms; t++)
    if (op->terms[t]->points) return true;
  return false;
}

static SumacStatus create_parts(SumacOperator op, SumacPart **parts) {
  SumacPart **link = parts;
  for (int t = 0; t < op->num_terms; t++) {
    if (sumac_term_is_stale(op->terms[t])) SUMAC_TRY(sumac_points_cut(op->terms[t]));
    SUMAC_TRY(sumac_term_mark_ghost_cells(op->terms[t], op->extents));
  }
  for (int t = 0; t < op->num_terms; t++) {
    SUMAC_TRY(sumac_parts_create(op->terms[t], t, op->extents, op->deterministic, link));
    while (*link) link = &(*link)->next;
  }
  for (int t = 0; t < op->num_terms && !has_points(op); t++) SUMAC_TRY(sumac_term_drop_offsets(op->terms[t], *parts));
  return SUMAC_SUCCESS;
}

bool sumac_operator_is_stale(SumacOperator op) {
  bool is_stale = op->lacks_parts;
  for (int t = 0; t < op->num_terms; t++) is_stale |= sumac_term_is_stale(op->terms[t]);
  return is_stale;
}

/* New points give the same parts with other items, so the new parts take over the modules and keep them loaded. */
static SumacStatus renew_parts(SumacOperator op) {
  SumacPart *parts = NULL;
  memset(op->is_ready, 0, sizeof op->is_ready);
  op->is_checked = false;
  sumac_sum_free(op->device, &op->sums[SUMAC_X]);
  sumac_sum_free(op->device, &op->sums[SUMAC_Y]);
  const SumacStatus status = create_parts(op, &parts);
  op->lacks_parts = status != SUMAC_SUCCESS;
  if (op->lacks_parts) sumac_parts_free(op->device, &parts);
  for (SumacPart *part = parts, *old = op->parts; part && old; part = part->next, old = old->next) {
    for (int k = 0; k < SUMAC_NUM_KERNEL_KINDS; k++) {
      part->kernels[k].module = old->kernels[k].module;
      old->kernels[k].module = (SumacModule){0};
    }
  }
  sumac_parts_free(op->device, &op->parts);
  op->parts = parts;
  return status;
}

SumacStatus sumac_operator_fix(SumacOperator op) {
  for (int t = 0; t < op->num_terms; t++) {
    SumacQFunction qfunction = op->terms[t]->qfunction;
    op->terms[t]->description.call.parameter_bytes = (int)qfunction->parameter_bytes;
  }
  if (op->is_fixed && !sumac_operator_is_stale(op)) return SUMAC_SUCCESS;
  SUMAC_TRY(renew_parts(op));
  op->is_fixed = true;
  op->is_symmetric = memcmp(&op->extents[SUMAC_X], &op->extents[SUMAC_Y], sizeof(SumacExtent)) == 0;
  for (int t = 0; t < op->num_terms; t++) {
    op->is_symmetric &= term_is_symmetric(&op->terms[t]->description);
    if (!has_points(op)) sumac_term_drop_mesh(op->terms[t]);
  }
  return SUMAC_SUCCESS;
}
