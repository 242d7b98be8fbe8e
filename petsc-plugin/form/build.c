/* From a form's terms to a recipe and its spaces. All that is needed only on the way belongs to the Builder, which one
 * caller frees whether or not the build succeeds. */
#include "form/form.h"

/* A field of some DM's local vectors. All the terms that take it passively share its restriction. */
typedef struct {
  DM dm;
  PetscInt number;
  int shape;
  PlexField plex;
  SumacRestriction restriction;
} Passive;

typedef struct {
  Form *form;
  FormUse use;
  FormOperator *op;
  Recipe *recipe;
  PlexMesh mesh;
  PlexDomains *domains; /* Of each term, until the recipe takes them. */
  bool *wanted;         /* Of each field of a space. */
  Space *x, *y;
  int num_passives;
  Passive *passives;
} Builder;

static PetscErrorCode ChooseTerms(Builder *builder) {
  FormOperator *op = builder->op;
  size_t num_terms = 0, num_arguments = 0;

  PetscFunctionBegin;
  for (DMSumacTerm term = builder->form->terms; term; term = term->next) {
    num_terms++;
    num_arguments += (size_t)term->num_arguments;
  }
  PetscCall(PetscCalloc1(num_terms, &op->terms));
  PetscCall(PetscCalloc1(num_terms, &builder->domains));
  PetscCall(PetscCalloc1(num_arguments + 1, &op->snapshots));
  PetscCall(PetscCalloc1(num_arguments * PLEX_MAX_SHAPES + 1, &builder->passives));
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
  const int num_shapes = builder->mesh.num_shapes;
  PetscInt num_fields;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(builder->form->dm, &num_fields));
  PetscCall(PetscFree(builder->wanted));
  PetscCall(PetscCalloc1(SpaceNumberField(num_shapes, num_fields, 0), &builder->wanted));
  for (int t = 0; t < op->num_terms; t++) {
    const Argument *first = op->terms[t]->arguments;

    for (const Argument *argument = first; argument < first + op->terms[t]->num_arguments; argument++) {
      if (argument->kind != one && argument->kind != other) continue;
      PetscCall(PlexGetFE(argument->dm, argument->field, &fe));
      for (int d = 0; d < builder->domains[t].count; d++)
        builder->wanted[SpaceNumberField(num_shapes, argument->field, builder->domains[t].at[d].shape)] = true;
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

static PetscErrorCode GetPassive(Builder *builder, const Argument *argument, int shape, Passive **found) {
  Passive *passive = builder->passives;
  SumacRestriction *restriction;

  PetscFunctionBegin;
  while (passive->dm && (passive->dm != argument->dm || passive->number != argument->field || passive->shape != shape))
    passive++;
  *found = passive;
  if (passive->dm) PetscFunctionReturn(PETSC_SUCCESS);
  builder->num_passives++;
  *passive = (Passive){.dm = argument->dm, .number = argument->field, .shape = shape};
  PetscCall(PlexFieldCreate(&builder->mesh, passive->dm, passive->number, shape, &passive->plex));
  PetscCall(RecipeKeep(builder->recipe, passive->plex.element.fe));
  PetscCall(RecipeAddRestriction(builder->recipe, &restriction));
  PetscCall(PlexFieldCreateRestriction(&passive->plex, builder->recipe->device, restriction));
  passive->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateQFunction(PluginDevice *device, DMSumacTerm term, SumacQFunction *qfunction) {
  PetscFunctionBegin;
  if (term->model) {
    PluginCallCore(device, SumacQFunctionCreateCopy(device->core, term->model, qfunction));
  } else {
    PluginCallCore(device, SumacQFunctionCreateFromString(device->core, term->source, term->name, qfunction));
    SumacQFunctionTrustLinearity(*qfunction);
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

static PetscErrorCode DescribeField(Builder *builder, DMSumacTerm term, const RecipeTerm *described,
                                    const Argument *argument, Ingredient *ingredient) {
  const PlexDomain *domain = &described->domain;
  const bool is_input = argument->kind == ARGUMENT_INPUT;
  const PlexField *field;
  Passive *passive;

  PetscFunctionBegin;
  if (argument->kind == ARGUMENT_PASSIVE) {
    PetscCall(GetPassive(builder, argument, domain->shape, &passive));
    field = &passive->plex;
    *ingredient =
        (Ingredient){.kind = INGREDIENT_PASSIVE, .element = field->element, .restriction = passive->restriction};
    PetscCall(GetSnapshot(builder, term, argument, field->length, &ingredient->array));
  } else {
    const int number = SpaceNumberField(builder->mesh.num_shapes, argument->field, domain->shape);

    field = &(is_input ? builder->x : builder->y)->fields[number];
    *ingredient = (Ingredient){.kind = is_input ? INGREDIENT_INPUT : INGREDIENT_OUTPUT, .field = number};
  }
  const int dim = SumacQFunctionUsesReferenceSpace(described->qfunction) ? builder->mesh.dim : builder->mesh.space_dim;
  ingredient->evaluation = argument->evaluation;
  ingredient->size = PlexElementCountValues(&field->element, argument->evaluation, dim);
  for (SumacIndex i = 0; i < domain->count; i++)
    PluginCheck(PlexFieldCoversCell(field, domain->cells[i]), PETSC_ERR_ARG_INCOMP,
                "QFunction %s needs field %d in cell %d, which lacks some of its values. Keep the term to the field's "
                "cells by DMSumacTermSetCells(), and call DMCreateDS() after adding a field. Prisms and mixed meshes "
                "need DMSumacSetUpSection().",
                term->name, (int)argument->field, (int)domain->cells[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A stored vector has the points of the term's domains one after another. */
typedef struct {
  SumacSize before, all;
} StoredPoints;

static PetscErrorCode DescribeStored(Builder *builder, DMSumacTerm term, const RecipeTerm *described,
                                     StoredPoints points, const Argument *argument, Ingredient *ingredient) {
  PetscFunctionBegin;
  *ingredient = (Ingredient){.kind = INGREDIENT_PASSIVE, .size = (int)argument->stored_size};
  if (argument->kind == ARGUMENT_STORED_OUTPUT)
    ingredient->kind = builder->use == FORM_MATRIX ? INGREDIENT_DROPPED_OUTPUT : INGREDIENT_STORED_OUTPUT;
  if (ingredient->kind == INGREDIENT_DROPPED_OUTPUT) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCheck(argument->swarm == term->swarm, PETSC_ERR_ARG_WRONG,
              "QFunction %s is at particles, so it takes fields of the swarm and no stored vector.", term->name);
  if (term->swarm) points = (StoredPoints){.all = term->swarm->places.count};
  PetscCall(GetSnapshot(builder, term, argument, points.all * ingredient->size, &ingredient->array));
  ingredient->array += points.before * ingredient->size;
  PetscCall(term->swarm ? SwarmLayOut(term->swarm, builder->recipe, described, ingredient)
                        : RecipeLayOutAtPoints(builder->recipe, described, ingredient));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All items share the numbers of their points, and all of an item's points share its number. */
static PetscErrorCode DescribeNumbers(Recipe *recipe, const RecipeTerm *term, bool of_items, Ingredient *ingredient) {
  const int num_points = RecipeTermCountPoints(term);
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

static PetscErrorCode DescribeArguments(Builder *builder, DMSumacTerm term, StoredPoints points,
                                        RecipeTerm *described) {
  Recipe *recipe = builder->recipe;

  PetscFunctionBegin;
  for (const Argument *argument = term->arguments; argument < term->arguments + term->num_arguments; argument++) {
    Ingredient *ingredient = &described->ingredients[described->num_ingredients++];

    if (argument->dm) {
      PetscCall(DescribeField(builder, term, described, argument, ingredient));
    } else if (argument->kind >= ARGUMENT_ITEM_NUMBER) {
      PetscCall(DescribeNumbers(recipe, described, argument->kind == ARGUMENT_ITEM_NUMBER, ingredient));
    } else if (argument->kind != ARGUMENT_BUILTIN) {
      PetscCall(DescribeStored(builder, term, described, points, argument, ingredient));
    } else {
      *ingredient = (Ingredient){.kind = INGREDIENT_BUILTIN,
                                 .builtin = argument->builtin,
                                 .size = argument->builtin >= SUMAC_TIME ? 1 : builder->mesh.space_dim};
      if (argument->builtin == SUMAC_JACOBIAN)
        ingredient->size = (builder->mesh.dim - (described->domain.faces != NULL)) * builder->mesh.space_dim;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product's kernel may rely on linearity, which then has to be checked whenever the term's data change. Where those
 * vary in space that is a pass over the mesh, so a residual does without. */
static SumacLinearity ChooseLinearity(FormUse use, DMSumacTerm term) {
  for (const Argument *a = term->arguments; use == FORM_RESIDUAL && a < term->arguments + term->num_arguments; a++)
    if (a->kind == ARGUMENT_PASSIVE || a->kind == ARGUMENT_STORED_INPUT ||
        (a->kind == ARGUMENT_BUILTIN && a->builtin != SUMAC_TIME))
      return SUMAC_NONLINEAR;
  return term->linearity;
}

/* The recipe gets a term for each of the domains, all with one QFunction. */
static PetscErrorCode DescribeTerm(Builder *builder, DMSumacTerm term, PlexDomains *domains) {
  Recipe *recipe = builder->recipe;
  StoredPoints points = {0};
  SumacQFunction *qfunction;
  RecipeTerm *described;

  PetscFunctionBegin;
  PetscCall(TermCountPoints(term, &builder->mesh, domains, &points.all));
  PetscCall(RecipeAddQFunction(recipe, &qfunction));
  PetscCall(CreateQFunction(recipe->device, term, qfunction));
  for (PlexDomain *domain = domains->at; domain < domains->at + domains->count; domain++) {
    PetscCall(RecipeAddTerm(recipe, &described));
    *described =
        (RecipeTerm){.qfunction = *qfunction, .linearity = ChooseLinearity(builder->use, term), .domain = *domain};
    *domain = (PlexDomain){0};
    PetscCall(TermGetRule(term, &builder->mesh, described->domain.shape, &described->rule));
    PetscCall(RecipeKeep(recipe, described->rule.cell));
    PetscCall(RecipeKeep(recipe, described->rule.face));
    if (term->swarm) PetscCall(SwarmCreatePoints(term->swarm, &builder->mesh, recipe, term->weights, described));
    PetscCall(DescribeArguments(builder, term, points, described));
    points.before += (SumacSize)described->domain.count * RecipeTermCountPoints(described);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Describe(Builder *builder) {
  PetscFunctionBegin;
  PetscCall(CreateSpaces(builder));
  for (int t = 0; t < builder->op->num_terms; t++)
    PetscCall(DescribeTerm(builder, builder->op->terms[t], &builder->domains[t]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each particle is on one rank, where it may lie in the overlap. So terms at particles come last, and they and the
 * spaces have all of the rank's cells. */
static PetscErrorCode CreateDomains(Builder *builder) {
  PlexMesh *mesh = &builder->mesh;

  PetscFunctionBegin;
  for (int at_particles = 0; at_particles < 2; at_particles++) {
    for (int t = 0; t < builder->op->num_terms; t++) {
      DMSumacTerm term = builder->op->terms[t];

      if ((term->swarm != NULL) != at_particles) continue;
      for (SumacIndex cell = 0; at_particles && cell < mesh->num_cells; cell++) mesh->owned[cell] = true;
      PetscCall(PlexDomainsCreate(mesh, &term->selection, &builder->domains[t]));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(Builder *builder, const PluginOptions *options) {
  DM dm = builder->form->dm;
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  FormOperator *op = builder->op;
  VecType type;

  PetscFunctionBegin;
  PetscCall(DMGetVecType(dm, &type));
  PetscCall(RecipeCreate(comm, options, type, &builder->recipe));
  PluginCallAgreed(comm, ChooseTerms(builder));
  PetscCall(PlexMeshCreate(dm, &builder->mesh));
  PetscCheck(!builder->form->like_petsc || builder->mesh.num_shapes == 1, comm, PETSC_ERR_SUP,
             "sumac: the mesh has several types of cell, which PetscDS does not integrate. Attach terms instead.");
  PetscCall(CreateDomains(builder));
  PetscCall(PlexCoordinatesCreateOriented(&builder->mesh, builder->form->like_petsc, &builder->recipe->coordinates));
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
  for (int t = 0; t < op->num_terms; t++) PetscCall(PlexDomainsDestroy(&builder.domains[t]));
  PetscCall(PetscFree(builder.domains));
  PetscCall(PetscFree(builder.passives));
  PetscCall(PetscFree(builder.wanted));
  PetscCall(SpaceDestroy(&builder.x));
  PetscCall(SpaceDestroy(&builder.y));
  PetscCall(RecipeDestroy(&builder.recipe));
  PetscCall(PlexMeshDestroy(&builder.mesh));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
