/* The low-order-refined matrix: the same terms at degree 1, on the grid of the nodes. It has the same rows. */
#include "pc/pc.h"

static PetscErrorCode FindElement(const Space *space, const PlexElement **element) {
  PetscFunctionBegin;
  *element = NULL;
  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++) {
    const PlexElement *own = &field->element;

    if (!field->offsets) continue;
    if (!*element) *element = own;
    PetscCheck(own->line_size > 0 && space->num_shapes == 1, space->comm, PETSC_ERR_SUP,
               "sumac: lor needs Lagrange elements on segments, quadrilaterals or hexahedra. Use -pc_sumac_type pmg.");
    bool fits = own->line_size == (*element)->line_size && fabs(own->line[0] + 1) < 1e-10;
    for (int i = 0; fits && i < own->line_size; i++) fits = fabs(own->line[i] - (*element)->line[i]) < 1e-10;
    PetscCheck(fits, space->comm, PETSC_ERR_SUP,
               "sumac: lor needs continuous fields that all have the same nodes, and field %d is not one. Use "
               "-pc_sumac_type pmg, or -pc_type fieldsplit.",
               (int)(field - space->fields));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(Lor *lor, const PcRequest *request) {
  Derivation *derivation = &lor->derivation;
  Space *space = request->space;
  const PlexElement *element;
  Mat_Sumac *sumac;
  Recipe *recipe;
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(FindElement(space, &element));
  PetscCall(SpaceRefine(space, &derivation->spaces[SIDE_X]));
  Space *refined = derivation->spaces[SIDE_Y] = derivation->spaces[SIDE_X];
  refined->references++;
  PetscCall(MatShellGetContext(request->flat, &sumac));
  PetscCall(PluginCallocAgreed(space->comm, sumac->num_summands, &lor->samplers));
  PetscCall(DerivationAllocate(derivation, request->flat));
  for (int k = 0; k < sumac->num_summands; k++)
    if (sumac->summands[k].op)
      PetscCall(RecipeRefine(sumac->summands[k].op->recipe, element, refined, &derivation->ops[k], &lor->samplers[k]));
  PetscCall(SpaceForgetFields(refined));
  PetscCall(SpaceFindBlockSize(space, &size));
  PetscCall(MatSumacCreateBeside(request->pmat, (PetscInt[]){space->length, space->length}, (PetscInt[]){size, size},
                                 &lor->A));
  PetscCall(MatSumacGetRecipe(request->flat, &recipe));
  PetscCall(PcCreateRigidModes(recipe, space, lor->A, &lor->modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KeepEntries(void *context, Mat entries, Mat *kept) {
  (void)context;
  *kept = entries;
  return PetscObjectReference((PetscObject)entries);
}

PetscErrorCode LorSetUp(Lor *lor, const PcRequest *request) {
  Mat_Sumac *sumac;
  Mat entries;

  PetscFunctionBegin;
  if (request->space) PetscCall(Build(lor, request));
  for (int k = 0; k < lor->derivation.count; k++) {
    if (!lor->samplers[k]) continue;
    Recipe *recipe = lor->derivation.ops[k]->recipe;

    recipe->time = recipe->parent->time;
    PetscCall(ParallelOperatorApply(lor->samplers[k], SUMAC_PRODUCT, SUMAC_OVERWRITE, NULL, NULL));
  }
  PetscCall(DerivationFill(&lor->derivation, request->flat, KeepEntries, NULL, lor->A));
  PetscCall(MatShellGetContext(request->flat, &sumac));
  if (sumac->diagonal) PetscCall(MatDiagonalSet(lor->A, sumac->diagonal, ADD_VALUES));
  PetscCall(MatSumacGetEntries(lor->A, NULL, &entries));
  PetscCall(PcPassNullSpaces(request->pmat, NULL, lor->modes, entries));
  PetscCall(PCSetOperators(request->inner, entries, entries));
  if (!request->space) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PcChooseAlgebraic(request->inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LorReset(Lor *lor) {
  PetscFunctionBegin;
  for (int k = 0; k < lor->derivation.count; k++) PetscCall(ParallelOperatorDestroy(&lor->samplers[k]));
  PetscCall(PetscFree(lor->samplers));
  PetscCall(MatDestroy(&lor->A));
  PetscCall(MatNullSpaceDestroy(&lor->modes));
  PetscCall(DerivationReset(&lor->derivation));
  PetscFunctionReturn(PETSC_SUCCESS);
}
