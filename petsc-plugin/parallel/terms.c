/* From a recipe and two spaces to the core's terms. */
#include "parallel/parallel.h"

typedef struct {
  ParallelOperator *op;
  SumacGeometry geometry;
  SumacRestriction *restrictions; /* Of the fields of x, and then of y unless that is the same space. */
  SumacTerm term;
  SumacBasis basis;
} Builder;

static bool IsActive(const Ingredient *ingredient) { return ingredient->kind <= INGREDIENT_OUTPUT; }

static const PlexField *FieldOf(const ParallelOperator *op, const Ingredient *ingredient) {
  return &(ingredient->kind == INGREDIENT_INPUT ? op->x : op->y).space->fields[ingredient->field];
}

/* Counts the term's inputs or outputs that their space has, or lacks. */
static int Count(const ParallelOperator *op, const RecipeTerm *term, IngredientKind kind, bool present) {
  int count = 0;

  for (const Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++)
    count += i->kind == kind && (FieldOf(op, i)->offsets != NULL) == present;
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

static PetscErrorCode AddActive(Builder *builder, const RecipeTerm *term, const Ingredient *ingredient) {
  const ParallelOperator *op = builder->op;
  const PlexField *field = FieldOf(op, ingredient);
  const bool is_output = ingredient->kind == INGREDIENT_OUTPUT;
  SumacRestriction *restriction = &builder->restrictions[ingredient->field];

  PetscFunctionBegin;
  if (!field->offsets) {
    PluginCallCore(op->device, SumacTermSkipArgument(builder->term, ingredient->size, is_output));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (is_output && op->x.space != op->y.space) restriction += op->x.space->num_fields;
  if (!*restriction) PetscCall(PlexFieldCreateRestriction(field, op->device, restriction));
  PetscCall(PlexElementCreateBasis(&field->element, &term->rule, op->device, &builder->basis));
  PluginCallCore(op->device, (is_output ? SumacTermAddOutput : SumacTermAddInput)(builder->term, ingredient->evaluation,
                                                                                  *restriction, builder->basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SumacStatus AddOther(SumacTerm term, const Ingredient *ingredient, SumacBasis basis) {
  switch (ingredient->kind) {
  case INGREDIENT_PASSIVE:
    return SumacTermAddPassiveInput(term, ingredient->evaluation, ingredient->restriction, basis, ingredient->array);
  case INGREDIENT_BUILTIN: return SumacTermAddBuiltin(term, ingredient->builtin);
  case INGREDIENT_STORED_OUTPUT: return SumacTermAddStoredOutput(term, ingredient->restriction, ingredient->array);
  default: return SumacTermSkipArgument(term, ingredient->size, true);
  }
}

static PetscErrorCode AddTerm(Builder *builder, const RecipeTerm *term) {
  ParallelOperator *op = builder->op;
  const PlexDomain *domain = &term->domain;
  const bool is_whole = Count(op, term, INGREDIENT_INPUT, false) + Count(op, term, INGREDIENT_OUTPUT, false) == 0;
  const SumacLinearity linearity = is_whole || IsSymmetric(op, term) ? term->linearity : SUMAC_LINEAR;
  PluginDevice *device = op->device;

  PetscFunctionBegin;
  op->symmetric &= IsSymmetric(op, term);
  PluginCallCore(device, SumacTermCreate(builder->geometry, term->qfunction, linearity, &builder->term));
  if (domain->faces) {
    PluginCallCore(device, SumacTermSetFaces(builder->term, domain->count, domain->cells, domain->faces));
  } else if (domain->count < RecipeGetCoordinates(op->recipe)->field.num_cells) {
    PluginCallCore(device, SumacTermSetCells(builder->term, domain->count, domain->cells));
  }
  for (const Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++) {
    if (i->element.num_nodes > 0) PetscCall(PlexElementCreateBasis(&i->element, &term->rule, device, &builder->basis));
    PetscCall(IsActive(i) ? AddActive(builder, term, i)
                          : PluginRaiseStatus(device->core, AddOther(builder->term, i, builder->basis)));
    SumacBasisDestroy(&builder->basis);
  }
  PluginCallCore(device, SumacOperatorAddTerm(op->core, builder->term));
  SumacTermDestroy(&builder->term);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorAddTerms(ParallelOperator *op) {
  const int num_restrictions = op->x.space->num_fields + op->y.space->num_fields;
  const Recipe *recipe = op->recipe;
  Builder builder = {.op = op};

  PetscFunctionBegin;
  op->symmetric = op->x.space == op->y.space;
  PetscCall(PetscCalloc1(num_restrictions, &builder.restrictions));
  PetscErrorCode code = PlexGeometryCreate(RecipeGetCoordinates(recipe), &recipe->rule, op->device, &builder.geometry);
  for (const RecipeTerm *term = recipe->terms; term < recipe->terms + recipe->num_terms && !code; term++)
    if (!Vanishes(op, term)) code = AddTerm(&builder, term);
  SumacBasisDestroy(&builder.basis);
  SumacTermDestroy(&builder.term);
  SumacGeometryDestroy(&builder.geometry);
  for (int i = 0; i < num_restrictions; i++) SumacRestrictionDestroy(&builder.restrictions[i]);
  PetscCall(PetscFree(builder.restrictions));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
