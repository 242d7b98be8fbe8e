/* From a form's terms to a recipe and its spaces. All that is needed only on the way belongs to the Builder, which one
 * caller frees whether or not the build succeeds. */
#include "form/form.h"

/* A field of some DM's local vectors. All the terms that take it passively share its restriction. */
typedef struct {
  DM dm;
  PetscInt number;
  PlexField plex;
  SumacRestriction restriction;
} Passive;

typedef struct {
  Form *form;
  FormUse use;
  FormOperator *op;
  Recipe *recipe;
  PlexMesh mesh;
  bool *wanted; /* Of each field of the DM. */
  Space *x, *y;
  int num_passives;
  Passive *passives;
} Builder;

static PetscErrorCode ChooseTerms(Builder *builder) {
  FormOperator *op = builder->op;
  int capacity = 0;

  PetscFunctionBegin;
  for (DMSumacTerm term = builder->form->terms; term; term = term->next) capacity++;
  PetscCall(PetscCalloc1(capacity, &op->terms));
  capacity *= RECIPE_MAX_ARGUMENTS;
  PetscCall(PetscCalloc1(capacity, &op->snapshots));
  PetscCall(PetscCalloc1(capacity, &builder->passives));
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

/* Creates the local space of the fields that some term takes as an argument of one of two kinds. */
static PetscErrorCode CreateSpace(Builder *builder, ArgumentKind one, ArgumentKind other, Space **space) {
  const FormOperator *op = builder->op;
  PetscInt num_fields;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(builder->form->dm, &num_fields));
  PetscCall(PetscFree(builder->wanted));
  PetscCall(PetscCalloc1(num_fields, &builder->wanted));
  for (int t = 0; t < op->num_terms; t++) {
    const Argument *first = op->terms[t]->arguments;

    for (const Argument *argument = first; argument < first + op->terms[t]->num_arguments; argument++) {
      if (argument->kind != one && argument->kind != other) continue;
      PetscCall(PlexGetFE(argument->dm, argument->field, &fe));
      builder->wanted[argument->field] = true;
    }
  }
  PetscCall(SpaceCreate(&builder->mesh, builder->wanted, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSpaces(Builder *builder) {
  PetscFunctionBegin;
  if (builder->use == FORM_RESIDUAL) {
    PetscCall(CreateSpace(builder, ARGUMENT_INPUT, ARGUMENT_INPUT, &builder->x));
    PetscCall(CreateSpace(builder, ARGUMENT_OUTPUT, ARGUMENT_OUTPUT, &builder->y));
  } else {
    PetscCall(CreateSpace(builder, ARGUMENT_INPUT, ARGUMENT_OUTPUT, &builder->x));
    builder->y = builder->x;
    builder->y->references++;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetPassive(Builder *builder, const Argument *argument, Passive **found) {
  Passive *passive = builder->passives;
  SumacRestriction *restriction;

  PetscFunctionBegin;
  while (passive->dm && (passive->dm != argument->dm || passive->number != argument->field)) passive++;
  *found = passive;
  if (passive->dm) PetscFunctionReturn(PETSC_SUCCESS);
  builder->num_passives++;
  *passive = (Passive){.dm = argument->dm, .number = argument->field};
  PetscCall(PlexFieldCreate(&builder->mesh, passive->dm, passive->number, &passive->plex));
  PetscCall(RecipeAddRestriction(builder->recipe, &restriction));
  PetscCall(PlexFieldCreateRestriction(&passive->plex, builder->recipe->device, restriction));
  passive->restriction = *restriction;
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
    PetscCall(RecipeAllocate(builder->recipe, length, &snapshot->array));
    snapshot->argument = argument;
    snapshot->length = length;
    op->num_snapshots++;
  }
  *array = snapshot->array;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeField(Builder *builder, DMSumacTerm term, const PlexDomain *domain,
                                    const Argument *argument, Ingredient *ingredient) {
  const bool is_input = argument->kind == ARGUMENT_INPUT;
  const PlexField *field;
  Passive *passive;

  PetscFunctionBegin;
  if (argument->kind == ARGUMENT_PASSIVE) {
    PetscCall(GetPassive(builder, argument, &passive));
    field = &passive->plex;
    *ingredient =
        (Ingredient){.kind = INGREDIENT_PASSIVE, .element = field->element, .restriction = passive->restriction};
    ingredient->element.slots = NULL;
    PetscCall(GetSnapshot(builder, term, argument, field->length, &ingredient->array));
  } else {
    field = &(is_input ? builder->x : builder->y)->fields[argument->field];
    *ingredient = (Ingredient){.kind = is_input ? INGREDIENT_INPUT : INGREDIENT_OUTPUT, .field = (int)argument->field};
  }
  const int n = field->element.num_components, dim = field->element.dim;
  ingredient->evaluation = argument->evaluation;
  ingredient->size = argument->evaluation == SUMAC_VALUE ? n : argument->evaluation == SUMAC_GRADIENT ? n * dim : 1;
  if (argument->evaluation == SUMAC_CURL && dim == 3) ingredient->size = 3;
  for (SumacIndex i = 0; i < domain->count; i++)
    PluginCheck(PlexFieldCoversCell(field, domain->cells[i]), PETSC_ERR_ARG_INCOMP,
                "QFunction %s needs field %d in cell %d, which lacks some of its values. Keep the term to the field's "
                "cells by DMSumacTermSetCells(), and call DMCreateDS() after adding a field.",
                term->name, (int)argument->field, (int)domain->cells[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeStored(Builder *builder, int t, const Argument *argument, Ingredient *ingredient) {
  const RecipeTerm *term = &builder->recipe->terms[t];
  const SumacSize points = (SumacSize)term->domain.count * RecipeCountPoints(builder->recipe, term);

  PetscFunctionBegin;
  *ingredient = (Ingredient){.kind = INGREDIENT_PASSIVE, .size = (int)argument->stored_size};
  if (argument->kind == ARGUMENT_STORED_OUTPUT)
    ingredient->kind = builder->use == FORM_MATRIX ? INGREDIENT_DROPPED_OUTPUT : INGREDIENT_STORED_OUTPUT;
  if (ingredient->kind == INGREDIENT_DROPPED_OUTPUT) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetSnapshot(builder, builder->op->terms[t], argument, points * ingredient->size, &ingredient->array));
  PetscCall(RecipeLayOutAtPoints(builder->recipe, term, ingredient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All items share the numbers of their points, and all of an item's points share its number. */
static PetscErrorCode DescribeNumbers(Recipe *recipe, const RecipeTerm *term, bool of_items, Ingredient *ingredient) {
  const int num_points = RecipeCountPoints(recipe, term);
  const SumacSize length = of_items ? term->domain.count : num_points;
  PluginDevice *device = recipe->device;
  SumacRestriction *restriction;
  SumacReal *numbers;

  PetscFunctionBegin;
  *ingredient = (Ingredient){.kind = INGREDIENT_PASSIVE, .size = 1};
  PetscCall(RecipeAllocate(recipe, length, &ingredient->array));
  PetscCall(PetscMalloc1(length, &numbers));
  for (SumacSize i = 0; i < length; i++) numbers[i] = (SumacReal)i;
  const SumacStatus status = SumacDeviceCopy(device->core, SUMAC_HOST_TO_DEVICE, length, numbers, ingredient->array);
  PetscCall(PetscFree(numbers));
  PluginCallCore(device, status);
  PetscCall(RecipeAddRestriction(recipe, &restriction));
  PluginCallCore(device, SumacRestrictionCreateStrided(device->core, term->domain.count, num_points, 1, !of_items, 0,
                                                       of_items, length, restriction));
  ingredient->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeTerm(Builder *builder, int t) {
  DMSumacTerm term = builder->op->terms[t];
  Recipe *recipe = builder->recipe;
  RecipeTerm *described = &recipe->terms[t];
  SumacQFunction *qfunction;

  PetscFunctionBegin;
  PetscCall(TermGetRule(term, &described->rule));
  /* Terms with no field take their points from the geometry, and all have the same. */
  if (t == 0 || !TermGetLeadingField(term)) recipe->rule = described->rule;
  PetscCall(RecipeAddQFunction(recipe, &qfunction));
  PetscCall(CreateQFunction(recipe->device, term, qfunction));
  described->qfunction = *qfunction;
  described->linearity = term->linearity;
  for (const Argument *argument = term->arguments; argument < term->arguments + term->num_arguments; argument++) {
    Ingredient *ingredient = &described->ingredients[described->num_ingredients++];

    if (argument->dm) {
      PetscCall(DescribeField(builder, term, &described->domain, argument, ingredient));
    } else if (argument->kind >= ARGUMENT_ITEM_NUMBER) {
      PetscCall(DescribeNumbers(recipe, described, argument->kind == ARGUMENT_ITEM_NUMBER, ingredient));
    } else if (argument->kind != ARGUMENT_BUILTIN) {
      PetscCall(DescribeStored(builder, t, argument, ingredient));
    } else {
      *ingredient = (Ingredient){.kind = INGREDIENT_BUILTIN,
                                 .builtin = argument->builtin,
                                 .size = argument->builtin >= SUMAC_TIME ? 1 : builder->mesh.dim};
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Describe(Builder *builder) {
  PetscFunctionBegin;
  PetscCall(CreateSpaces(builder));
  PetscCall(PlexCoordinatesCreate(&builder->mesh, &builder->recipe->coordinates));
  for (int t = 0; t < builder->op->num_terms; t++) PetscCall(DescribeTerm(builder, t));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(Builder *builder, const PluginOptions *options) {
  DM dm = builder->form->dm;
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  FormOperator *op = builder->op;
  RecipeTerm *term;
  VecType type;

  PetscFunctionBegin;
  PetscCall(DMGetVecType(dm, &type));
  PetscCall(RecipeCreate(comm, options, type, &builder->recipe));
  PluginCallAgreed(comm, ChooseTerms(builder));
  PetscCall(PlexMeshCreate(dm, &builder->mesh));
  for (int t = 0; t < op->num_terms; t++) {
    PetscCall(RecipeAddTerm(builder->recipe, &term));
    PetscCall(PlexDomainCreate(&builder->mesh, &op->terms[t]->selection, &term->domain));
  }
  PluginCallAgreed(comm, Describe(builder));
  if (builder->use != FORM_LOCAL) PetscCall(SpaceMakeGlobal(dm, builder->recipe->device, builder->y));
  PetscCall(ParallelOperatorCreate(builder->recipe, builder->x, builder->y, &op->parallel));
  /* What is derived from a matrix finds its fields in the DM again. */
  PetscCall(SpaceForgetFields(builder->x));
  PetscCall(SpaceForgetFields(builder->y));
  if (builder->use != FORM_MATRIX) PetscCall(RecipeForgetMesh(builder->recipe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormOperatorBuild(Form *form, FormUse use, const PluginOptions *options, FormOperator *op) {
  Builder builder = {.form = form, .use = use, .op = op, .mesh = {.with_overlap = form->like_petsc}};

  PetscFunctionBegin;
  const PetscErrorCode code = Build(&builder, options);
  for (int i = 0; i < builder.num_passives; i++) PetscCall(PlexFieldDestroy(&builder.passives[i].plex));
  PetscCall(PetscFree(builder.passives));
  PetscCall(PetscFree(builder.wanted));
  PetscCall(SpaceDestroy(&builder.x));
  PetscCall(SpaceDestroy(&builder.y));
  PetscCall(RecipeDestroy(&builder.recipe));
  PetscCall(PlexMeshDestroy(&builder.mesh));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
