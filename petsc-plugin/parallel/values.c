/* The values of a recipe. A refill writes them in place only if no matrix reads them, and otherwise makes new ones. So
 * a block, a duplicate or a sum keeps its value, and still shares all kernels, offsets and geometry. */
#include "parallel/parallel.h"

static PetscErrorCode CreateEmptyValues(Recipe *recipe, int num_arrays, RecipeValues **values) {
  PetscFunctionBegin;
  PetscCall(PetscNew(values));
  **values = (RecipeValues){.recipe = recipe, .references = 1};
  PetscCall(PetscCalloc1(num_arrays, &(*values)->arrays));
  PetscCall(PetscCalloc1(recipe->num_qfunctions, &(*values)->parameters));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeCreateValues(Recipe *recipe, int num_arrays) {
  return CreateEmptyValues(recipe, num_arrays, &recipe->latest);
}

void RecipeMakeVariable(Recipe *recipe, SumacReal *array, SumacSize length) {
  RecipeValues *values = recipe->latest;

  values->arrays[values->num_arrays].length = length;
  values->arrays[values->num_arrays++].entries = array;
  for (int a = 0; a < recipe->num_arrays; a++)
    if (recipe->arrays[a] == array) recipe->arrays[a] = NULL;
  for (RecipeTerm *term = recipe->terms; term < recipe->terms + recipe->num_terms; term++) {
    for (Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++) {
      const uintptr_t start = ((uintptr_t)i->array - (uintptr_t)array) / sizeof *array;

      if (start >= (uintptr_t)PetscMax(length, 1)) continue;
      i->slot = values->num_arrays;
      i->start = (SumacSize)start;
      i->array = NULL;
    }
  }
}

static PetscErrorCode ReplaceLatest(Recipe *recipe) {
  PLUGIN_SCOPED_BY(RecipeValuesDestroy) RecipeValues *fresh = NULL;
  RecipeValues *old = recipe->latest;

  PetscFunctionBegin;
  PetscCall(CreateEmptyValues(recipe, old->num_arrays, &fresh));
  for (; fresh->num_arrays < old->num_arrays; fresh->num_arrays++) {
    const SumacSize length = fresh->arrays[fresh->num_arrays].length = old->arrays[fresh->num_arrays].length;

    PluginCallCore(recipe->device, SumacDeviceAllocate(recipe->device->core, PetscMax(length, 1),
                                                       &fresh->arrays[fresh->num_arrays].entries));
  }
  recipe->latest = fresh;
  fresh = old;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeBeginFill(Recipe *recipe, PetscReal time) {
  PetscFunctionBegin;
  if (recipe->latest->num_readers > 0) PetscCall(ReplaceLatest(recipe));
  recipe->latest->time = time;
  PetscCall(RecipeValuesLoad(recipe->latest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeSetParameters(Recipe *recipe, int qfunction, size_t size, const void *parameters) {
  RecipeValues *values = recipe->latest;

  PetscFunctionBegin;
  if (size == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallCore(recipe->device, SumacQFunctionSetParameters(recipe->qfunctions[qfunction], size, parameters));
  if (!values->parameters[qfunction].bytes) PetscCall(PetscMalloc(size, &values->parameters[qfunction].bytes));
  values->parameters[qfunction].size = size;
  PetscCall(PetscMemcpy(values->parameters[qfunction].bytes, parameters, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeValuesLoad(RecipeValues *values) {
  PetscFunctionBegin;
  if (!values || values->recipe->loaded == values) PetscFunctionReturn(PETSC_SUCCESS);
  Recipe *recipe = values->recipe;
  for (int q = 0; q < recipe->num_qfunctions; q++)
    if (values->parameters[q].size > 0)
      PluginCallCore(recipe->device, SumacQFunctionSetParameters(recipe->qfunctions[q], values->parameters[q].size,
                                                                 values->parameters[q].bytes));
  recipe->loaded = values;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeValuesDestroy(RecipeValues **handle) {
  RecipeValues *values = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!values || --values->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  Recipe *recipe = values->recipe;
  if (recipe->loaded == values) recipe->loaded = NULL;
  PetscCall(PluginDeviceFollowStream(recipe->device));
  for (int a = 0; a < values->num_arrays; a++) SumacDeviceFree(recipe->device->core, &values->arrays[a].entries);
  for (int q = 0; values->parameters && q < recipe->num_qfunctions; q++)
    PetscCall(PetscFree(values->parameters[q].bytes));
  PetscCall(PetscFree(values->arrays));
  PetscCall(PetscFree(values->parameters));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns NULL for a recipe that no fill changes. */
static const RecipeValues *GetLoaded(const Recipe *recipe) {
  while (recipe->parent) recipe = recipe->parent;
  return recipe->loaded ? recipe->loaded : recipe->latest;
}

PetscReal RecipeGetTime(const Recipe *recipe) { return GetLoaded(recipe) ? GetLoaded(recipe)->time : 0; }

SumacReal *RecipeGetArray(const Recipe *recipe, const Ingredient *ingredient) {
  return ingredient->slot ? GetLoaded(recipe)->arrays[ingredient->slot - 1].entries + ingredient->start
                          : ingredient->array;
}
