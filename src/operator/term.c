#include "operator/term.h"

#include "basis/basis.h"
#include "operator/at_points.h"

#include <sumac/private/terms.h>

SumacStatus SumacTermCreate(SumacGeometry geometry, SumacQFunction qfunction, SumacLinearity linearity,
                            SumacTerm *term) {
  SumacDevice device = geometry->device;
  *term = NULL;
  SUMAC_CHECK_ARGUMENT(qfunction && qfunction->device == device, device,
                       "a term needs a QFunction of the same device as its geometry");
  SUMAC_CHECK_ARGUMENT(linearity == SUMAC_NONLINEAR || linearity == SUMAC_LINEAR || linearity == SUMAC_SYMMETRIC,
                       device, "%d is not a linearity", (int)linearity);
  SUMAC_NEW(device, 1, *term);
  (*term)->qfunction = SumacQFunctionRetain(qfunction);
  (*term)->geometry = sumac_geometry_retain(geometry);
  (*term)->count = geometry->restriction->num_elements;
  (*term)->description.call = sumac_qfunction_begin_call(qfunction, geometry->dim);
  (*term)->description.linearity = linearity;
  (*term)->description.cell_dim = geometry->cell_dim;
  (*term)->description.undoes_mirrors = geometry->undoes_mirrors;
  (*term)->description.rule = sumac_tabulation_retain(geometry->tabulation);
  return SUMAC_SUCCESS;
}

void sumac_term_drop_mesh(SumacTerm term) {
  for (int f = 0; f < SUMAC_MAX_FIELDS; f++) SumacRestrictionDestroy(&term->restrictions[f]);
  SumacGeometryDestroy(&term->geometry);
  SumacGeometryDestroy(&term->outside);
  free(term->cells);
  free(term->faces);
  term->cells = NULL;
  term->faces = NULL;
}

void SumacTermDestroy(SumacTerm *term) {
  if (!*term) return;
  sumac_term_drop_mesh(*term);
  for (int f = 0; f < SUMAC_MAX_FIELDS; f++) SumacRestrictionDestroy(&(*term)->at_points[f]);
  SumacPointsDestroy(&(*term)->points);
  free((*term)->spans);
  for (int f = 0; f < SUMAC_MAX_FIELDS; f++) sumac_tabulation_release(&(*term)->description.fields[f].tabulation);
  sumac_tabulation_release(&(*term)->description.rule);
  SumacQFunctionDestroy(&(*term)->qfunction);
  free(*term);
  *term = NULL;
}

static SumacStatus set_domain(SumacTerm term, SumacIndex count, const SumacIndex *cells, bool on_faces,
                              const int *faces) {
  SumacDevice device = term->qfunction->device;
  const SumacIndex num_cells = term->geometry->restriction->num_elements;
  const int num_faces = sumac_geometry_count_faces(term->geometry);
  SUMAC_CHECK_ARGUMENT(!term->points, device, "the domain of %s is its points, and cannot be cells or faces",
                       term->qfunction->name);
  SUMAC_CHECK_ARGUMENT(count == 0 || (count > 0 && cells && (faces || !on_faces)), device,
                       "a domain of %d cells or faces needs a list of them", count);
  SUMAC_SCOPED SumacIndex *own_cells = NULL;
  SUMAC_SCOPED int *own_faces = NULL;
  SUMAC_NEW(device, count, own_cells);
  if (on_faces) SUMAC_NEW(device, count, own_faces);
  for (SumacIndex i = 0; i < count; i++) {
    SUMAC_CHECK_ARGUMENT(cells[i] >= 0 && cells[i] < num_cells, device,
                         "cell %d, number %d of a term's domain, is out of range: the geometry has %d cells", cells[i],
                         i, num_cells);
    SUMAC_CHECK_ARGUMENT(!on_faces || (faces[i] >= 0 && faces[i] < num_faces), device,
                         "face %d, number %d of a term's domain, is out of range: a cell has %d faces", faces[i], i,
                         num_faces);
    own_cells[i] = cells[i];
    if (on_faces) own_faces[i] = faces[i];
  }
  free(term->cells);
  free(term->faces);
  term->count = count;
  term->cells = own_cells;
  term->faces = own_faces;
  own_cells = NULL;
  own_faces = NULL;
  return SUMAC_SUCCESS;
}

SumacStatus SumacTermSetCells(SumacTerm term, SumacIndex count, const SumacIndex *cells) {
  return set_domain(term, count, cells, false, NULL);
}

SumacStatus SumacTermSetFaces(SumacTerm term, SumacIndex count, const SumacIndex *cells, const int *faces) {
  return set_domain(term, count, cells, true, faces);
}

void SumacTermSetModes(SumacTerm term, int size, const SumacReal *matrix) {
  term->description.has_modes = true;
  memcpy(term->description.modes, matrix, (size_t)(size * size) * sizeof *matrix);
}

void SumacTermSetSimplexDim(SumacTerm term, int simplex_dim) { term->description.simplex_dim = simplex_dim; }

void SumacTermSetOutside(SumacTerm term, SumacGeometry outside) {
  term->outside = sumac_geometry_retain(outside);
  term->description.has_outside = true;
}

void SumacTermSetSides(SumacTerm term, int sides) { term->adds_both_sides = sides == 2; }

static SumacStatus check_basis(SumacTerm term, SumacRestriction restriction, SumacBasis basis) {
  const SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  const int field = d->call.num_arguments, nodes = sumac_basis_count_nodes(basis);
  const SumacIndex cells = term->geometry->restriction->num_elements;
  SUMAC_CHECK_ARGUMENT(basis->dim == d->cell_dim, device,
                       "the basis of field %d of %s has %d dimensions, but the geometry has %d", field, d->call.name,
                       basis->dim, d->cell_dim);
  SUMAC_CHECK_ARGUMENT(
      d->at_points || !basis->tabulation == !d->rule, device,
      "the basis of field %d of %s is %s, and the geometry's is not. All bases of a term are of one kind", field,
      d->call.name, d->rule ? "a tensor basis" : "tabulated");
  SUMAC_CHECK_ARGUMENT(sumac_basis_width(basis) == 1 || restriction->num_components == 1, device,
                       "the basis of field %d of %s has %d components, so its restriction needs 1, not %d", field,
                       d->call.name, sumac_basis_width(basis), restriction->num_components);
  SUMAC_CHECK(basis->mapping <= SUMAC_MAPPING_NONE || d->cell_dim == d->call.dim, device, SUMAC_ERROR_UNSUPPORTED,
              "field %d of %s has a Piola map on embedded cells, which is not supported", field, d->call.name);
  SUMAC_CHECK_ARGUMENT(restriction->num_nodes == nodes, device,
                       "the restriction of field %d of %s has %d nodes in an element, but its basis has %d", field,
                       d->call.name, restriction->num_nodes, nodes);
  SUMAC_CHECK_ARGUMENT(restriction->num_elements == cells, device,
                       "the restriction of field %d of %s has %d elements, but the geometry has %d cells", field,
                       d->call.name, restriction->num_elements, cells);
  SUMAC_CHECK_ARGUMENT(
      d->at_points || d->points.count == 0 ||
          (sumac_samples_equal(&d->points, &basis->points) && sumac_samples_equal(&d->weights, &basis->weights)),
      device,
      "the basis of field %d of %s has other points or weights than those before it (%d a "
      "direction, against %d). All bases of a term need the same",
      field, d->call.name, basis->points.count, d->points.count);
  return SUMAC_SUCCESS;
}

static SumacStatus describe_evaluation(SumacTerm term, SumacEvaluation evaluation, bool is_output,
                                       SumacFieldDescription *field, SumacArgument *argument) {
  static const struct {
    SumacFieldKind kind;
    const char *input, *output;
  } evaluations[] = {
      [SUMAC_VALUE] = {SUMAC_FIELD_VALUE, "an input's value", "an output's value"},
      [SUMAC_GRADIENT] = {SUMAC_FIELD_GRADIENT, "an input's gradient", "an output against a gradient"},
      [SUMAC_DIVERGENCE] = {SUMAC_FIELD_DIVERGENCE, "an input's divergence", "an output against a divergence"},
      [SUMAC_CURL] = {SUMAC_FIELD_CURL, "an input's curl", "an output against a curl"}};
  const SumacCall *call = &term->description.call;
  SumacDevice device = term->qfunction->device;
  const int sides = 1 + field->has_both_sides, n = field->components * field->width / sides, dim = call->dim;
  SUMAC_CHECK_ARGUMENT((unsigned)evaluation <= SUMAC_CURL, device, "%d is not an evaluation", (int)evaluation);
  SUMAC_CHECK_ARGUMENT(evaluation == SUMAC_VALUE || sumac_has_basis(field), device,
                       "field %d of %s has no basis, so it only has a value", call->num_arguments, call->name);
  SUMAC_CHECK_ARGUMENT(evaluation <= SUMAC_GRADIENT || (n == dim && (evaluation != SUMAC_CURL || dim > 1)), device,
                       "field %d of %s has %d components in %d dimensions, so it has no %s", call->num_arguments,
                       call->name, n, dim, evaluation == SUMAC_CURL ? "curl" : "divergence");
  const int sizes[] = {n, n * (call->is_libceeds ? term->description.cell_dim : dim), 1, dim == 3 ? 3 : 1};
  field->kind = evaluations[evaluation].kind;
  argument->size = sides * sizes[evaluation];
  argument->what = is_output ? evaluations[evaluation].output : evaluations[evaluation].input;
  return SUMAC_SUCCESS;
}

/* Fields with equal restrictions get the same object, so that they share what is built from it. */
static SumacStatus find_equal_restriction(SumacTerm term, SumacRestriction *restriction) {
  bool equal = false;
  for (int f = 0; f < term->description.call.num_arguments && !equal; f++) {
    if (term->restrictions[f]) SUMAC_TRY(sumac_restrictions_compare(term->restrictions[f], *restriction, &equal));
    if (equal) *restriction = term->restrictions[f];
  }
  return SUMAC_SUCCESS;
}

static SumacStatus add_field(SumacTerm term, SumacRole role, SumacEvaluation evaluation, SumacRestriction restriction,
                             SumacBasis basis, const SumacReal *array) {
  SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  const int f = d->call.num_arguments;
  SUMAC_CHECK_ARGUMENT(restriction && restriction->device == device, device,
                       "field %d of %s needs a restriction of the term's device", f, d->call.name);
  SUMAC_TRY(sumac_points_check_field(term, restriction, basis));
  SUMAC_CHECK_ARGUMENT(role != SUMAC_ROLE_STORED_OUTPUT || sumac_restriction_is_one_to_one(restriction), device,
                       "field %d of %s is a stored output, so it needs strides that give each value its own entry", f,
                       d->call.name);
  if (basis) SUMAC_TRY(check_basis(term, restriction, basis));
  SUMAC_CHECK(!restriction->negated || d->rule || d->at_points, device, SUMAC_ERROR_UNSUPPORTED,
              "field %d of %s has signs, which only a term with tabulated bases takes", f, d->call.name);
  SumacFieldDescription field = {
      .components = restriction->num_components, .width = 1, .is_signed = restriction->negated};
  if (basis) {
    field.has_both_sides = term->adds_both_sides;
    field.nodes = basis->nodes;
    field.tabulation = basis->tabulation;
    field.width = sumac_basis_width(basis);
    field.mapping = d->call.is_libceeds ? SUMAC_MAPPING_NONE : basis->mapping;
    field.own_mapping = basis->mapping;
  }
  SumacArgument argument = {.role = role};
  const bool is_output = role == SUMAC_ROLE_OUTPUT || role == SUMAC_ROLE_STORED_OUTPUT;
  SUMAC_TRY(describe_evaluation(term, evaluation, is_output, &field, &argument));
  if (role >= SUMAC_ROLE_STORED_OUTPUT && !basis && restriction->is_strided) field.kind = SUMAC_FIELD_STORED;
  SUMAC_CHECK(field.kind == SUMAC_FIELD_STORED || restriction->length <= INT32_MAX, device, SUMAC_ERROR_UNSUPPORTED,
              "field %d of %s has %" PRId64 " entries; the limit is 2147483647. Use more ranks", f, d->call.name,
              restriction->length);
  SUMAC_TRY(find_equal_restriction(term, &restriction));
  SUMAC_TRY(sumac_call_add(device, &d->call, argument));

  d->fields[f] = field;
  sumac_tabulation_retain(field.tabulation);
  term->restrictions[f] = sumac_restriction_retain(restriction);
  term->arrays[f] = (SumacReal *)array;
  if (basis && d->points.count == 0) {
    d->points = basis->points;
    d->weights = basis->weights;
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacTermAddInput(SumacTerm term, SumacEvaluation evaluation, SumacRestriction restriction,
                              SumacBasis basis) {
  return add_field(term, SUMAC_ROLE_INPUT, evaluation, restriction, basis, NULL);
}

SumacStatus SumacTermAddOutput(SumacTerm term, SumacEvaluation evaluation, SumacRestriction restriction,
                               SumacBasis basis) {
  return add_field(term, SUMAC_ROLE_OUTPUT, evaluation, restriction, basis, NULL);
}

SumacStatus SumacTermAddPassiveInput(SumacTerm term, SumacEvaluation evaluation, SumacRestriction restriction,
                                     SumacBasis basis, const SumacReal *array) {
  return add_field(term, SUMAC_ROLE_PASSIVE, evaluation, restriction, basis, array);
}

SumacStatus SumacTermAddStoredOutput(SumacTerm term, SumacRestriction restriction, SumacReal *array) {
  return add_field(term, SUMAC_ROLE_STORED_OUTPUT, SUMAC_VALUE, restriction, NULL, array);
}

SumacStatus SumacTermAddBuiltin(SumacTerm term, SumacBuiltin builtin) {
  static const struct {
    SumacFieldKind kind;
    const char *what;
  } builtins[] = {[SUMAC_POSITION] = {SUMAC_FIELD_POSITION, "the position"},
                  [SUMAC_NORMAL] = {SUMAC_FIELD_NORMAL, "the normal"},
                  [SUMAC_TIME] = {SUMAC_FIELD_TIME, "the time"},
                  [SUMAC_DETERMINANT] = {SUMAC_FIELD_DETERMINANT, "the determinant"},
                  [SUMAC_WEIGHT] = {SUMAC_FIELD_WEIGHT, "the weight"},
                  [SUMAC_JACOBIAN] = {SUMAC_FIELD_JACOBIAN, "the Jacobian"},
                  [SUMAC_CELL_SIZE] = {SUMAC_FIELD_CELL_SIZE, "the size of the cell"},
                  [SUMAC_METRIC] = {SUMAC_FIELD_METRIC, "the metric"},
                  [SUMAC_FACE_SIZE] = {SUMAC_FIELD_FACE_SIZE, "the size of the face"}};
  SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  SUMAC_CHECK_ARGUMENT((unsigned)builtin <= SUMAC_FACE_SIZE, device, "%d is not a built-in input", (int)builtin);
  const int size = builtin == SUMAC_JACOBIAN ? d->cell_dim * d->call.dim
                   : builtin == SUMAC_METRIC ? d->call.dim * d->call.dim
                   : builtin >= SUMAC_TIME   ? 1
                                             : d->call.dim;
  SUMAC_TRY(sumac_call_add(device, &d->call, (SumacArgument){SUMAC_ROLE_PASSIVE, size, builtins[builtin].what}));
  d->fields[d->call.num_arguments - 1] =
      (SumacFieldDescription){.kind = builtins[builtin].kind, .components = size, .width = 1};
  return SUMAC_SUCCESS;
}

SumacStatus SumacTermSkipArgument(SumacTerm term, int size, bool is_output) {
  SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  SUMAC_CHECK_ARGUMENT(size > 0, device, "a skipped argument of %s cannot have %d values", d->call.name, size);
  SUMAC_TRY(sumac_call_add(device, &d->call,
                           is_output ? (SumacArgument){SUMAC_ROLE_STORED_OUTPUT, size, "a skipped output"}
                                     : (SumacArgument){SUMAC_ROLE_PASSIVE, size, "a skipped input"}));
  d->fields[d->call.num_arguments - 1] =
      (SumacFieldDescription){.kind = SUMAC_FIELD_SKIPPED, .components = size, .width = 1};
  return SUMAC_SUCCESS;
}

static SumacStatus check_points_of(SumacTerm term, int face) {
  const SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  const int points = sumac_count_term_points(d, face);
  for (int f = 0; f < d->call.num_arguments; f++) {
    const SumacFieldDescription *field = &d->fields[f];
    SumacRestriction r = term->restrictions[f];
    SUMAC_CHECK_ARGUMENT(!r || sumac_has_basis(field) || (r->num_nodes == points && r->num_elements == term->count),
                         device, "field %d of %s lies at the points, so it needs %d elements of %d nodes, not %d of %d",
                         f, d->call.name, term->count, points, r->num_elements, r->num_nodes);
    SUMAC_CHECK_ARGUMENT(
        !field->tabulation || sumac_tabulations_share_points(field->tabulation, d->rule, face), device,
        "the basis of field %d of %s has other points or weights than the geometry's, on %s. All bases "
        "of a term need the same",
        f, d->call.name, face == SUMAC_NONE ? "the cell" : "a face");
  }
  return SUMAC_SUCCESS;
}

/* The faces of a tabulated cell may differ in their points. */
static SumacStatus check_points(SumacTerm term) {
  if (!term->faces || !term->description.rule) return check_points_of(term, term->faces ? 0 : SUMAC_NONE);
  bool is_checked[SUMAC_MAX_FACES] = {false};
  for (const int *face = term->faces; face < term->faces + term->count; face++) {
    if (!is_checked[*face]) SUMAC_TRY(check_points_of(term, *face));
    is_checked[*face] = true;
  }
  return SUMAC_SUCCESS;
}

static SumacStatus check_arguments(SumacTerm term) {
  const SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  const int inputs = sumac_call_values_before(&d->call, SUMAC_ROLE_OUTPUT);
  const int outputs = sumac_call_count_values(&d->call, SUMAC_ROLE_OUTPUT);
  SUMAC_CHECK_ARGUMENT(sumac_call_values_before(&d->call, SUMAC_ROLE_PASSIVE) > inputs, device,
                       "the term %s has no output", d->call.name);
  SUMAC_CHECK_ARGUMENT(d->linearity != SUMAC_SYMMETRIC || inputs == outputs, device,
                       "the term %s is declared symmetric, but has %d input values and %d output values", d->call.name,
                       inputs, outputs);
  SUMAC_CHECK_ARGUMENT(term->faces || !sumac_term_takes(d, SUMAC_FIELD_NORMAL), device,
                       "the term %s takes the normal, but its domain is cells and not faces", d->call.name);
  SUMAC_CHECK_ARGUMENT(term->faces || !sumac_term_takes(d, SUMAC_FIELD_FACE_SIZE), device,
                       "the term %s takes the size of a face, but its domain is cells", d->call.name);
  return SUMAC_SUCCESS;
}

/* The domain may have been set after the fields. */
static SumacStatus fit_to_faces(SumacTerm term) {
  SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  for (int f = 0; f < d->call.num_arguments; f++) {
    SumacFieldDescription *field = &d->fields[f];
    SUMAC_CHECK(!d->call.is_libceeds || field->kind == SUMAC_FIELD_VALUE || field->kind > SUMAC_FIELD_CURL, device,
                SUMAC_ERROR_UNSUPPORTED,
                "field %d of %s is a derivative on faces, which a QFunction of libCEED's form cannot take. Write it as "
                "a SUMAC_QFUNCTION",
                f, d->call.name);
    if (field->kind != SUMAC_FIELD_JACOBIAN) continue;
    SUMAC_CHECK_ARGUMENT(d->cell_dim > 1, device, "the term %s takes the Jacobian of faces that are points",
                         d->call.name);
    d->call.arguments[f].size = field->components = (d->cell_dim - 1) * d->call.dim;
  }
  return SUMAC_SUCCESS;
}

static bool share_a_space(SumacTerm term, int f, int g) {
  const SumacTermDescription *d = &term->description;
  return sumac_is_space(d, g, sumac_role(d, f)) && sumac_have_same_basis(&d->fields[f], &d->fields[g]) &&
         (sumac_role(d, f) != SUMAC_ROLE_PASSIVE || (term->arrays[f] && term->arrays[f] == term->arrays[g])) &&
         term->restrictions[f] == term->restrictions[g];
}

static void group_into_spaces(SumacTerm term) {
  SumacTermDescription *d = &term->description;
  for (int f = 0; f < d->call.num_arguments; f++) {
    SumacFieldDescription *field = &d->fields[f];
    field->space = field->trial = SUMAC_NONE;
    if (field->kind >= SUMAC_FIELD_STORED) continue;
    int space = 0;
    while (space < f && !share_a_space(term, f, space)) space++;
    field->space = space;
    if (field->kind == SUMAC_FIELD_VALUE)
      d->fields[space].values = true;
    else
      d->fields[space].derivatives = true;
  }
  for (int test = 0; test < d->call.num_arguments; test++)
    for (int trial = 0; trial < d->call.num_arguments && sumac_is_space(d, test, SUMAC_ROLE_OUTPUT); trial++)
      if (sumac_is_space(d, trial, SUMAC_ROLE_INPUT) &&
          sumac_has_basis(&d->fields[test]) == sumac_has_basis(&d->fields[trial]) &&
          d->fields[test].width == d->fields[trial].width && term->restrictions[test] == term->restrictions[trial])
        d->fields[test].trial = trial;
}

static SumacStatus fill_copy(SumacTerm term, SumacTerm copy) {
  if (term->cells) SUMAC_TRY(set_domain(copy, term->count, term->cells, term->faces != NULL, term->faces));
  if (term->outside) copy->outside = sumac_geometry_retain(term->outside);
  copy->description = term->description;
  for (int f = 0; f < SUMAC_MAX_FIELDS; f++) {
    copy->restrictions[f] = sumac_restriction_retain(term->restrictions[f]);
    copy->arrays[f] = term->arrays[f];
    sumac_tabulation_retain(copy->description.fields[f].tabulation);
  }
  if (copy->description.points.count == 0) {
    copy->description.points = term->geometry->points;
    copy->description.weights = term->geometry->weights;
  }
  if (copy->faces) SUMAC_TRY(fit_to_faces(copy));
  SUMAC_TRY(check_arguments(copy));
  if (!term->points) SUMAC_TRY(check_points(copy));
  group_into_spaces(copy);
  copy->points = sumac_points_retain(term->points);
  if (term->points) sumac_points_complete(copy);
  return SUMAC_SUCCESS;
}

SumacStatus sumac_term_complete(SumacTerm term, SumacTerm *copy) {
  SUMAC_TRY(SumacTermCreate(term->geometry, term->qfunction, term->description.linearity, copy));
  const SumacStatus status = fill_copy(term, *copy);
  if (status != SUMAC_SUCCESS) SumacTermDestroy(copy);
  return status;
}
