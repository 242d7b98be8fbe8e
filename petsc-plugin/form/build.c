/* From a form's terms to a parallel operator. All that is needed only on the way belongs to the Builder, which one
 * caller frees whether or not the build succeeds. */
#include "form/form.h"

/* A field of some DM. All the terms that use it share its restrictions. */
typedef struct {
  DM dm;
  PetscInt number;
  PlexField plex;
  bool is_global; /* Some term takes it from a global vector, or sums it into one. */
  SumacSize local_length;
  SumacRestriction local, global;
  SumacBasis basis; /* At the points of the term in hand. */
} Field;

typedef struct {
  Form *form;
  FormUse use;
  FormOperator *op;
  PluginDevice *device;
  PlexMesh mesh;
  PlexDomain *domains; /* Of each term. */
  int num_fields, num_global_fields;
  Field *fields;
  const PlexField **global_fields;
  PlexNumbering numbering;
  SumacGeometry geometry;
  SumacTerm term;
  SumacRestriction stored;
} Builder;

static PetscErrorCode ChooseTerms(Builder *builder) {
  FormOperator *op = builder->op;
  int capacity = 0;

  PetscFunctionBegin;
  for (DMSumacTerm term = builder->form->terms; term; term = term->next) capacity++;
  PetscCall(PetscCalloc1(capacity, &op->terms));
  PetscCall(PetscCalloc1(capacity, &op->qfunctions));
  PetscCall(PetscCalloc1(capacity, &op->counts));
  PetscCall(PetscCalloc1(capacity, &builder->domains));
  capacity *= FORM_MAX_ARGUMENTS;
  PetscCall(PetscCalloc1(capacity, &op->snapshots));
  PetscCall(PetscCalloc1(capacity, &builder->fields));
  PetscCall(PetscCalloc1(capacity, &builder->global_fields));
  for (DMSumacTerm term = builder->form->terms; term; term = term->next) {
    if (builder->use == FORM_MATRIX && !TermHasArgument(term, ARGUMENT_INPUT)) continue;
    PluginCheck(builder->use != FORM_MATRIX || term->linearity != SUMAC_NONLINEAR, PETSC_ERR_ARG_WRONG,
                "QFunction %s of the form \"%s\" is nonlinear, so it has no matrix. Put its linearization in a form of "
                "its own.",
                term->name, builder->form->name);
    op->terms[op->num_terms++] = term;
  }
  PluginCheck(op->num_terms > 0, PETSC_ERR_ARG_WRONG, "no term of the form \"%s\" has an input, so it has no matrix.",
              builder->form->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsGlobal(const Builder *builder, const Argument *argument) {
  return (argument->kind == ARGUMENT_OUTPUT && builder->use != FORM_LOCAL) ||
         (argument->kind == ARGUMENT_INPUT && builder->use == FORM_MATRIX);
}

/* Returns the argument's field, or the first unused one. */
static Field *FindField(const Builder *builder, const Argument *argument) {
  Field *field = builder->fields;

  while (field->dm && (field->dm != argument->dm || field->number != argument->field)) field++;
  return field;
}

static PetscErrorCode DescribeField(Builder *builder, const Argument *argument, int t) {
  const PlexDomain *domain = &builder->domains[t];
  Field *field = FindField(builder, argument);

  PetscFunctionBegin;
  if (!field->dm) {
    builder->num_fields++;
    field->dm = argument->dm;
    field->number = argument->field;
    PetscCall(PlexFieldCreate(&builder->mesh, field->dm, field->number, &field->plex));
  }
  if (!IsGlobal(builder, argument) && !field->local) {
    field->local_length = field->plex.length;
    PetscCall(PlexFieldCreateRestriction(&field->plex, builder->device, &field->local));
  }
  if (IsGlobal(builder, argument) && !field->is_global) {
    field->is_global = true;
    builder->global_fields[builder->num_global_fields++] = &field->plex;
  }
  for (SumacIndex i = 0; i < domain->count; i++)
    PluginCheck(PlexFieldCoversCell(&field->plex, domain->cells[i]), PETSC_ERR_ARG_INCOMP,
                "QFunction %s needs field %d in cell %d, which lacks some of its values. Keep the term to the field's "
                "cells by DMSumacTermSetCells(), and call DMCreateDS() after adding a field.",
                builder->op->terms[t]->name, (int)field->number, (int)domain->cells[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeFields(Builder *builder) {
  PetscFunctionBegin;
  for (int t = 0; t < builder->op->num_terms; t++) {
    DMSumacTerm term = builder->op->terms[t];
    for (int i = 0; i < term->num_arguments; i++)
      if (term->arguments[i].dm) PetscCall(DescribeField(builder, &term->arguments[i], t));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSides(Builder *builder) {
  PlexNumbering *numbering = &builder->numbering;
  ParallelOperator *parallel = builder->op->parallel;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(builder->form->dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &parallel->x.length));
  parallel->y = parallel->x;
  if (builder->use == FORM_LOCAL) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexNumberingCreate(builder->form->dm, builder->num_global_fields, builder->global_fields, numbering));
  parallel->y.length = numbering->layout->n;
  PetscCall(ExchangeCreate(builder->device, numbering->layout, numbering->num_ghosts, numbering->ghosts,
                           &parallel->y.exchange));
  if (builder->use == FORM_MATRIX) parallel->x = parallel->y;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateQFunction(PluginDevice *device, DMSumacTerm term, SumacQFunction *qfunction) {
  PetscFunctionBegin;
  if (term->source) {
    PluginCallCore(device, SumacQFunctionCreateFromString(device->core, term->source, term->name, qfunction));
  } else if (term->file) {
    PluginCallCore(device, SumacQFunctionCreateFromFile(device->core, term->file, term->name, qfunction));
  } else {
    PluginCallCore(device, SumacQFunctionCreateFromGallery(device->core, term->name, qfunction));
  }
  if (term->parameter_size > 0)
    PluginCallCore(device, SumacQFunctionSetParameters(*qfunction, term->parameter_size, term->parameters));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ShareValues(const Argument *a, const Argument *b) {
  return a->vec && a->vec == b->vec && (a->kind == ARGUMENT_STORED_OUTPUT) == (b->kind == ARGUMENT_STORED_OUTPUT);
}

/* Gives the device's copy of the argument's vector, which must have `length` entries. */
static PetscErrorCode GetSnapshot(Builder *builder, DMSumacTerm term, const Argument *argument, SumacSize length,
                                  SumacReal **array) {
  FormOperator *op = builder->op;
  Snapshot *snapshot = op->snapshots;
  PetscInt actual;

  PetscFunctionBegin;
  if (argument->vec) PetscCall(VecGetLocalSize(argument->vec, &actual));
  PluginCheck(!argument->vec || actual == length, PETSC_ERR_ARG_SIZ,
              "the vector of array %d of QFunction %s has %" PetscInt_FMT " entries, but %lld are needed. %s",
              (int)(argument - term->arguments), term->name, actual, (long long)length,
              argument->dm ? "It must be a local vector." : "It was made for another domain or quadrature.");
  while (snapshot->argument && !ShareValues(snapshot->argument, argument)) snapshot++;
  if (!snapshot->argument) {
    PetscCall(ParallelOperatorAllocate(op->parallel, length, &snapshot->array));
    snapshot->argument = argument;
    snapshot->length = length;
    op->num_snapshots++;
  }
  *array = snapshot->array;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddField(Builder *builder, DMSumacTerm term, const Argument *argument, const PlexRule *rule) {
  const bool is_global = IsGlobal(builder, argument);
  Field *field = FindField(builder, argument);
  PluginDevice *device = builder->device;
  SumacReal *array;

  PetscFunctionBegin;
  if (!field->basis) PetscCall(PlexElementCreateBasis(&field->plex.element, rule, device, &field->basis));
  if (is_global && !field->global) {
    PlexNumberingTranslate(&builder->numbering, &field->plex);
    PetscCall(PlexFieldCreateRestriction(&field->plex, device, &field->global));
  }
  SumacRestriction restriction = is_global ? field->global : field->local;
  if (argument->kind == ARGUMENT_INPUT) {
    PluginCallCore(device, SumacTermAddInput(builder->term, argument->evaluation, restriction, field->basis));
  } else if (argument->kind == ARGUMENT_OUTPUT) {
    PluginCallCore(device, SumacTermAddOutput(builder->term, argument->evaluation, restriction, field->basis));
  } else {
    PetscCall(GetSnapshot(builder, term, argument, field->local_length, &array));
    PluginCallCore(device,
                   SumacTermAddPassiveInput(builder->term, argument->evaluation, restriction, field->basis, array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddStored(Builder *builder, int t, const Argument *argument, const PlexRule *rule) {
  const PlexDomain *domain = &builder->domains[t];
  const int num_points = PlexRuleCountPoints(rule, domain->faces ? builder->mesh.dim - 1 : builder->mesh.dim);
  const SumacSize stride = (SumacSize)num_points * argument->stored_size, length = domain->count * stride;
  PluginDevice *device = builder->device;
  SumacReal *array;

  PetscFunctionBegin;
  PetscCall(GetSnapshot(builder, builder->op->terms[t], argument, length, &array));
  PluginCallCore(device,
                 SumacRestrictionCreateStrided(device->core, domain->count, num_points, (int)argument->stored_size, 1,
                                               num_points, stride, length, &builder->stored));
  if (argument->kind == ARGUMENT_STORED_INPUT) {
    PluginCallCore(device, SumacTermAddPassiveInput(builder->term, SUMAC_VALUE, builder->stored, NULL, array));
  } else {
    PluginCallCore(device, SumacTermAddStoredOutput(builder->term, builder->stored, array));
  }
  SumacRestrictionDestroy(&builder->stored);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All items share the numbers of their points, and all of an item's points share its number. */
static PetscErrorCode AddNumbers(Builder *builder, int t, bool of_items, const PlexRule *rule) {
  const PlexDomain *domain = &builder->domains[t];
  const int num_points = PlexRuleCountPoints(rule, builder->mesh.dim - (domain->faces != NULL));
  const SumacSize length = of_items ? domain->count : num_points;
  PluginDevice *device = builder->device;
  SumacReal *array, *numbers;

  PetscFunctionBegin;
  PetscCall(ParallelOperatorAllocate(builder->op->parallel, length, &array));
  PetscCall(PetscMalloc1(length, &numbers));
  for (SumacSize i = 0; i < length; i++) numbers[i] = (SumacReal)i;
  const SumacStatus status = SumacDeviceCopy(device->core, SUMAC_HOST_TO_DEVICE, length, numbers, array);
  PetscCall(PetscFree(numbers));
  PluginCallCore(device, status);
  PluginCallCore(device, SumacRestrictionCreateStrided(device->core, domain->count, num_points, 1, !of_items, 0,
                                                       of_items, length, &builder->stored));
  PluginCallCore(device, SumacTermAddPassiveInput(builder->term, SUMAC_VALUE, builder->stored, NULL, array));
  SumacRestrictionDestroy(&builder->stored);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(Builder *builder, int t) {
  const PlexDomain *domain = &builder->domains[t];
  PluginDevice *device = builder->device;
  FormOperator *op = builder->op;
  DMSumacTerm term = op->terms[t];
  PlexRule rule;

  PetscFunctionBegin;
  op->counts[t] = domain->count;
  PetscCall(TermGetRule(term, &rule));
  PetscCall(CreateQFunction(device, term, &op->qfunctions[t]));
  PluginCallCore(device, SumacTermCreate(builder->geometry, op->qfunctions[t], term->linearity, &builder->term));
  if (domain->faces) {
    PluginCallCore(device, SumacTermSetFaces(builder->term, domain->count, domain->cells, domain->faces));
  } else if (domain->count < builder->mesh.num_cells) {
    PluginCallCore(device, SumacTermSetCells(builder->term, domain->count, domain->cells));
  }
  for (const Argument *argument = term->arguments; argument < term->arguments + term->num_arguments; argument++) {
    if (argument->dm) {
      PetscCall(AddField(builder, term, argument, &rule));
    } else if (argument->kind >= ARGUMENT_ITEM_NUMBER) {
      PetscCall(AddNumbers(builder, t, argument->kind == ARGUMENT_ITEM_NUMBER, &rule));
    } else if (argument->kind != ARGUMENT_BUILTIN) {
      PetscCall(AddStored(builder, t, argument, &rule));
    } else {
      PluginCallCore(device, SumacTermAddBuiltin(builder->term, argument->builtin));
    }
  }
  PluginCallCore(device, SumacOperatorAddTerm(op->parallel->core, builder->term));
  SumacTermDestroy(&builder->term);
  for (int f = 0; f < builder->num_fields; f++) SumacBasisDestroy(&builder->fields[f].basis);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A symmetric QFunction makes a symmetric matrix only if each output is tested as its input is taken. */
static bool IsSymmetric(DMSumacTerm term) {
  const Argument *input = term->arguments, *output = term->arguments, *end = term->arguments + term->num_arguments;

  for (; term->linearity == SUMAC_SYMMETRIC; input++, output++) {
    while (input < end && input->kind != ARGUMENT_INPUT) input++;
    while (output < end && output->kind != ARGUMENT_OUTPUT) output++;
    if (input == end || output == end) return input == output;
    if (input->field != output->field || input->evaluation != output->evaluation) break;
  }
  return false;
}

static PetscErrorCode AddTerms(Builder *builder) {
  FormOperator *op = builder->op;
  DMSumacTerm leader = op->terms[0];
  PlexRule rule;

  PetscFunctionBegin;
  /* Terms with no field take their points from the geometry, and all have the same. */
  for (int t = 0; t < op->num_terms; t++)
    if (!TermGetLeadingField(op->terms[t])) leader = op->terms[t];
  PetscCall(TermGetRule(leader, &rule));
  PetscCall(PlexGeometryCreate(&builder->mesh, &rule, builder->device, &builder->geometry));
  PetscCall(ParallelOperatorCreateCore(op->parallel));
  op->parallel->symmetric = builder->use == FORM_MATRIX;
  for (int t = 0; t < op->num_terms; t++) {
    PetscCall(AddTerm(builder, t));
    if (!IsSymmetric(op->terms[t])) op->parallel->symmetric = false;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(Builder *builder) {
  FormOperator *op = builder->op;
  MPI_Comm comm = op->parallel->comm;
  DM dm = builder->form->dm;

  PetscFunctionBegin;
  PluginCallAgreed(comm, ChooseTerms(builder));
  PetscCall(PlexMeshCreate(dm, &builder->mesh));
  for (int t = 0; t < op->num_terms; t++)
    PetscCall(PlexDomainCreate(&builder->mesh, &op->terms[t]->selection, &builder->domains[t]));
  PluginCallAgreed(comm, DescribeFields(builder));
  PetscCall(CreateSides(builder));
  PluginCallAgreed(comm, AddTerms(builder));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyBuilder(Builder *builder) {
  PetscFunctionBegin;
  SumacRestrictionDestroy(&builder->stored);
  SumacTermDestroy(&builder->term);
  SumacGeometryDestroy(&builder->geometry);
  PetscCall(PlexNumberingDestroy(&builder->numbering));
  for (int f = 0; f < builder->num_fields; f++) {
    SumacRestrictionDestroy(&builder->fields[f].local);
    SumacRestrictionDestroy(&builder->fields[f].global);
    SumacBasisDestroy(&builder->fields[f].basis);
    PetscCall(PlexFieldDestroy(&builder->fields[f].plex));
  }
  PetscCall(PetscFree(builder->fields));
  PetscCall(PetscFree(builder->global_fields));
  for (int t = 0; t < builder->op->num_terms; t++) PetscCall(PlexDomainDestroy(&builder->domains[t]));
  PetscCall(PetscFree(builder->domains));
  PetscCall(PlexMeshDestroy(&builder->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormOperatorBuild(Form *form, FormUse use, FormOperator *op) {
  Builder builder = {
      .form = form, .use = use, .op = op, .device = op->parallel->device, .mesh = {.with_overlap = form->like_petsc}};

  PetscFunctionBegin;
  const PetscErrorCode code = Build(&builder);
  PetscCall(DestroyBuilder(&builder));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
