/* What a recipe owns. */
#include "parallel/parallel.h"

/* Lengthens an array by one item of zeros. */
#define Append(count, array)                                                                                           \
  do {                                                                                                                 \
    PetscCall(PetscRealloc((size_t)((count) + 1) * sizeof *(array), &(array)));                                        \
    PetscCall(PetscMemzero(&(array)[(count)++], sizeof *(array)));                                                     \
  } while (0)

PetscErrorCode RecipeCreate(MPI_Comm comm, const PluginOptions *options, VecType type, Recipe **recipe) {
  PluginDevice *device;

  PetscFunctionBegin;
  PetscCall(PluginDeviceGet(comm, options, type, &device));
  PetscCall(PluginCallocAgreed(comm, 1, recipe));
  **recipe = (Recipe){.references = 1,
                      .device = device,
                      .gpu_vectors = PluginIsGpuVecType(type),
                      .deterministic = options->deterministic};
  PetscCall(PetscCommDuplicate(comm, &(*recipe)->comm, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeCreateChild(Recipe *parent, Recipe **recipe) {
  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(parent->comm, 1, recipe));
  **recipe = (Recipe){.references = 1,
                      .comm = parent->comm,
                      .device = parent->device,
                      .gpu_vectors = parent->gpu_vectors,
                      .deterministic = parent->deterministic,
                      .parent = parent};
  parent->references++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeForgetMesh(Recipe *recipe) {
  PetscFunctionBegin;
  while (recipe->num_restrictions > 0) SumacRestrictionDestroy(&recipe->restrictions[--recipe->num_restrictions]);
  PetscCall(PetscFree(recipe->restrictions));
  PetscCall(PlexCoordinatesDestroy(&recipe->coordinates));
  for (int t = 0; t < recipe->num_terms; t++) {
    PetscCall(PlexDomainDestroy(&recipe->terms[t].domain));
    SumacPointsDestroy(&recipe->terms[t].points);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeDestroy(Recipe **handle) {
  Recipe *recipe = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  while (recipe && --recipe->references == 0) {
    Recipe *parent = recipe->parent;

    PetscCall(PluginDeviceFollowStream(recipe->device));
    PetscCall(RecipeForgetMesh(recipe));
    PetscCall(RecipeValuesDestroy(&recipe->latest));
    for (int i = 0; i < recipe->num_qfunctions; i++) SumacQFunctionDestroy(&recipe->qfunctions[i]);
    for (int i = 0; i < recipe->num_arrays; i++) SumacDeviceFree(recipe->device->core, &recipe->arrays[i]);
    for (int i = 0; i < recipe->num_objects; i++) PetscCall(PetscObjectDestroy(&recipe->objects[i]));
    PetscCall(PetscFree(recipe->objects));
    PetscCall(PetscFree(recipe->qfunctions));
    PetscCall(PetscFree(recipe->arrays));
    PetscCall(PetscFree(recipe->terms));
    if (!parent) PetscCall(PetscCommDestroy(&recipe->comm));
    PetscCall(PetscFree(recipe));
    recipe = parent;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeAddTerm(Recipe *recipe, RecipeTerm **term) {
  PetscFunctionBegin;
  Append(recipe->num_terms, recipe->terms);
  *term = &recipe->terms[recipe->num_terms - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeAddQFunction(Recipe *recipe, SumacQFunction **qfunction) {
  PetscFunctionBegin;
  Append(recipe->num_qfunctions, recipe->qfunctions);
  *qfunction = &recipe->qfunctions[recipe->num_qfunctions - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeAddRestriction(Recipe *recipe, SumacRestriction **restriction) {
  PetscFunctionBegin;
  Append(recipe->num_restrictions, recipe->restrictions);
  *restriction = &recipe->restrictions[recipe->num_restrictions - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeKeep(Recipe *recipe, void *object) {
  PetscFunctionBegin;
  Append(recipe->num_objects, recipe->objects);
  PetscCall(PetscObjectReference(object));
  recipe->objects[recipe->num_objects - 1] = object;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeAllocate(Recipe *recipe, SumacSize length, SumacReal **array) {
  PetscFunctionBegin;
  Append(recipe->num_arrays, recipe->arrays);
  PluginCallCore(recipe->device, SumacDeviceAllocate(recipe->device->core, PetscMax(length, 1), array));
  recipe->arrays[recipe->num_arrays - 1] = *array;
  recipe->array_bytes += length * (SumacSize)sizeof(SumacReal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RecipeLayOutAtPoints(Recipe *recipe, const RecipeTerm *term, Ingredient *ingredient) {
  const int num_points = RecipeTermCountPoints(term);
  const SumacSize stride = (SumacSize)num_points * ingredient->size;
  SumacRestriction *restriction;

  PetscFunctionBegin;
  PetscCall(RecipeAddRestriction(recipe, &restriction));
  PluginCallCore(recipe->device,
                 SumacRestrictionCreateStrided(recipe->device->core, term->domain.count, num_points, ingredient->size,
                                               1, num_points, stride, term->domain.count * stride, restriction));
  ingredient->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}
