/* From a recipe and two spaces to the core's terms. */
#include "parallel/parallel.h"

/* Each is as large as the mesh, so terms share them. */
typedef struct {
  SumacGeometry core;
  const PlexRule *rule; /* NULL ends a list. */
  PlexBasisKind kind;
} Geometry;

typedef struct {
  ParallelOperator *op;
  Geometry *geometries;
  SumacGeometry geometry; /* The present term's, among those. */
  PlexBasisKind kind;
  SumacRestriction *restrictions; /* Of the fields of x, and then of y unless that is the same space. */
  SumacTerm term;
  SumacBasis bases[RECIPE_MAX_ARGUMENTS]; /* Of the term, each at the first ingredient that has its element. */
} Builder;

static bool IsActive(const Ingredient *ingredient) { return ingredient->kind <= INGREDIENT_OUTPUT; }

static const PlexField *FieldOf(const ParallelOperator *op, const Ingredient *ingredient) {
  return &(ingredient->kind == INGREDIENT_INPUT ? op->x : op->y).space->fields[ingredient->field];
}

static bool IsOfParticles(const ParallelOperator *op, const Ingredient *ingredient) {
  return ingredient->kind == INGREDIENT_OUTPUT && op->y.space->is_of_particles;
}

/* Counts the term's inputs or outputs that their space has, or lacks. */
static int Count(const ParallelOperator *op, const RecipeTerm *term, IngredientKind kind, bool present) {
  int count = 0;

  for (const Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++)
    count += i->kind == kind && (FieldOf(op, i)->offsets || IsOfParticles(op, i)) == present;
  return count;
}

static bool Vanishes(const ParallelOperator *op, const RecipeTerm *term) {
  for (IngredientKind kind = INGREDIENT_INPUT; kind <= INGREDIENT_OUTPUT; kind++)
    if (Count(op, term, kind, false) > 0 && Count(op, term, kind, true) == 0) return true;
  return false;
}

/* A symmetric QFunction makes a symmetric matrix only if each output is tested as its input is taken. */
static bool IsSymmetric(const ParallelOperator *op, const RecipeTerm *term) {
  const Ingredient *input = term->ingredients, *output = input, *end = input + term->num_ingredients;

  for (; term->linearity == SUMAC_SYMMETRIC && op->x.space == op->y.space; input++, output++) {
    while (input < end && input->kind != INGREDIENT_INPUT) input++;
    while (output < end && output->kind != INGREDIENT_OUTPUT) output++;
    if (input == end || output == end) return input == output;
    if (input->field != output->field || input->evaluation != output->evaluation) break;
  }
  return false;
}

static bool TakesAllFields(const Space *space, const RecipeTerm *term, IngredientKind kind) {
  for (int f = 0; f < space->num_fields; f++) {
    bool takes = !space->fields[f].offsets;

    for (const Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++)
      takes |= i->kind == kind && i->field == f;
    if (!takes) return false;
  }
  return true;
}

static bool CouplesAll(const ParallelOperator *op, const RecipeTerm *term) {
  return !term->domain.faces && !term->points &&
         term->domain.count == RecipeGetCoordinates(op->recipe)->fields->num_cells &&
         TakesAllFields(op->x.space, term, INGREDIENT_INPUT) && TakesAllFields(op->y.space, term, INGREDIENT_OUTPUT);
}

/* Returns NULL for an ingredient that has no basis. */
static const PlexElement *ElementOf(const ParallelOperator *op, const Ingredient *ingredient) {
  const PlexElement *element = IsActive(ingredient) ? &FieldOf(op, ingredient)->element : &ingredient->element;

  return element->num_nodes > 0 && !ingredient->at_points ? element : NULL;
}

/* One part that is no tensor product makes the whole term tabulated. A tensor geometry's points matter only to a term
 * that has no basis. */
static PetscErrorCode ChooseGeometry(Builder *builder, const RecipeTerm *term) {
  const PlexCoordinates *coordinates = RecipeGetCoordinates(builder->op->recipe);
  bool is_tensor = term->rule.size > 0 && PlexCoordinatesGetField(coordinates, term->rule.shape)->element.line_size > 0;
  bool has_basis = false;

  PetscFunctionBegin;
  for (const Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++) {
    const PlexElement *element = ElementOf(builder->op, i);

    has_basis |= element != NULL;
    is_tensor &= (!element || element->line_size > 0) && !(IsActive(i) && FieldOf(builder->op, i)->negated);
  }
  const PlexBasisKind kind = is_tensor ? PLEX_TENSOR : term->domain.faces ? PLEX_TABULATED_WITH_FACES : PLEX_TABULATED;
  Geometry *geometry = builder->geometries;
  for (; geometry->rule; geometry++) {
    const PlexRule *rule = geometry->rule;

    if (geometry->kind == kind && rule->shape == term->rule.shape &&
        (is_tensor ? has_basis : rule->cell && rule->cell == term->rule.cell && rule->face == term->rule.face))
      break;
  }
  if (!geometry->rule) {
    *geometry = (Geometry){.rule = &term->rule, .kind = kind};
    PetscCall(PlexGeometryCreate(coordinates, &term->rule, kind, builder->op->device, &geometry->core));
  }
  builder->geometry = geometry->core;
  builder->kind = kind;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetBasis(Builder *builder, const RecipeTerm *term, const Ingredient *ingredient,
                               SumacBasis *basis) {
  const PlexElement *element = ElementOf(builder->op, ingredient);
  const Ingredient *first = term->ingredients;

  PetscFunctionBegin;
  *basis = NULL;
  if (!element) PetscFunctionReturn(PETSC_SUCCESS);
  while (first < ingredient &&
         !(element->fe && ElementOf(builder->op, first) && ElementOf(builder->op, first)->fe == element->fe))
    first++;
  SumacBasis *place = &builder->bases[first - term->ingredients];
  if (!*place)
    PetscCall(PlexElementCreateBasis(element, &term->rule, term->points ? PLEX_ANYWHERE : builder->kind,
                                     builder->op->device, place));
  *basis = *place;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddActive(Builder *builder, const Ingredient *ingredient, SumacBasis basis) {
  const ParallelOperator *op = builder->op;
  const PlexField *field = FieldOf(op, ingredient);
  const bool is_output = ingredient->kind == INGREDIENT_OUTPUT;
  SumacRestriction *restriction = &builder->restrictions[ingredient->field];

  PetscFunctionBegin;
  if (IsOfParticles(op, ingredient)) {
    PluginCallCore(op->device, SumacTermAddOutput(builder->term, SUMAC_VALUE, ingredient->restriction, NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!field->offsets) {
    PluginCallCore(op->device, SumacTermSkipArgument(builder->term, ingredient->size, is_output));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (is_output && op->x.space != op->y.space) restriction += op->x.space->num_fields;
  if (!*restriction) PetscCall(PlexFieldCreateRestriction(field, op->device, restriction));
  PluginCallCore(op->device, (is_output ? SumacTermAddOutput : SumacTermAddInput)(builder->term, ingredient->evaluation,
                                                                                  *restriction, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SumacStatus AddOther(SumacTerm term, const Ingredient *ingredient, SumacBasis basis, SumacReal *array) {
  switch (ingredient->kind) {
  case INGREDIENT_PASSIVE:
    return SumacTermAddPassiveInput(term, ingredient->evaluation, ingredient->restriction, basis, array);
  case INGREDIENT_BUILTIN: return SumacTermAddBuiltin(term, ingredient->builtin);
  case INGREDIENT_STORED_OUTPUT: return SumacTermAddStoredOutput(term, ingredient->restriction, array);
  default: return SumacTermSkipArgument(term, ingredient->size, true);
  }
}

static PetscErrorCode BeginTerm(Builder *builder, const RecipeTerm *term, SumacLinearity linearity) {
  const ParallelOperator *op = builder->op;
  const PlexDomain *domain = &term->domain;
  PluginDevice *device = op->device;

  PetscFunctionBegin;
  if (term->points) {
    PluginCallCore(device, SumacTermCreateAtPoints(term->points, term->qfunction, linearity, &builder->term));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ChooseGeometry(builder, term));
  PluginCallCore(device, SumacTermCreate(builder->geometry, term->qfunction, linearity, &builder->term));
  if (domain->faces) {
    PluginCallCore(device, SumacTermSetFaces(builder->term, domain->count, domain->cells, domain->faces));
  } else if (domain->count < RecipeGetCoordinates(op->recipe)->fields->num_cells) {
    PluginCallCore(device, SumacTermSetCells(builder->term, domain->count, domain->cells));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(Builder *builder, const RecipeTerm *term) {
  ParallelOperator *op = builder->op;
  const bool is_whole = Count(op, term, INGREDIENT_INPUT, false) + Count(op, term, INGREDIENT_OUTPUT, false) == 0;
  const SumacLinearity linearity = is_whole || IsSymmetric(op, term) ? term->linearity : SUMAC_LINEAR;
  PluginDevice *device = op->device;

  PetscFunctionBegin;
  op->symmetric &= IsSymmetric(op, term);
  op->couples_all |= CouplesAll(op, term);
  op->has_term[term - op->recipe->terms] = true;
  PetscCall(BeginTerm(builder, term, linearity));
  for (const Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++) {
    SumacBasis basis;

    PetscCall(GetBasis(builder, term, i, &basis));
    PetscCall(IsActive(i)
                  ? AddActive(builder, i, basis)
                  : PluginRaiseStatus(device->core, AddOther(builder->term, i, basis, RecipeGetArray(op->recipe, i))));
  }
  PluginCallCore(device, SumacOperatorAddTerm(op->core, builder->term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorAddTerms(ParallelOperator *op) {
  const int num_restrictions = op->x.space->num_fields + op->y.space->num_fields;
  const Recipe *recipe = op->recipe;
  PLUGIN_SCOPED Geometry *geometries = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(recipe->num_terms + 1, &geometries));
  Builder builder = {.op = op, .geometries = geometries};
  op->symmetric = op->x.space == op->y.space;
  PetscCall(PetscCalloc1(recipe->num_terms, &op->has_term));
  PetscCall(PetscCalloc1(num_restrictions, &builder.restrictions));
  PetscErrorCode code = PETSC_SUCCESS;
  for (const RecipeTerm *term = recipe->terms; term < recipe->terms + recipe->num_terms && !code; term++) {
    if (!Vanishes(op, term)) code = AddTerm(&builder, term);
    for (int i = 0; i < term->num_ingredients; i++) SumacBasisDestroy(&builder.bases[i]);
    SumacTermDestroy(&builder.term);
  }
  for (Geometry *geometry = geometries; geometry->rule; geometry++) SumacGeometryDestroy(&geometry->core);
  for (int i = 0; i < num_restrictions; i++) SumacRestrictionDestroy(&builder.restrictions[i]);
  PetscCall(PetscFree(builder.restrictions));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorBindValues(ParallelOperator *op) {
  const Recipe *recipe = op->recipe;

  PetscFunctionBegin;
  SumacOperatorSetTime(op->core, RecipeGetTime(recipe));
  for (int t = 0, number = 0; t < recipe->num_terms; number += op->has_term[t++]) {
    for (int i = 0; op->has_term[t] && i < recipe->terms[t].num_ingredients; i++) {
      const Ingredient *ingredient = &recipe->terms[t].ingredients[i];

      if (ingredient->slot)
        PluginCallCore(op->device, SumacOperatorSetArray(op->core, number, i, RecipeGetArray(recipe, ingredient)));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
