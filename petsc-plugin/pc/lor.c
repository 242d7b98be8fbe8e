/* The low-order-refined matrix: the same terms at degree 1, on the grid of the nodes. It has the same rows. */
#include "pc/pc.h"

static PetscErrorCode FindCommonElement(const Space *space, const PlexElement **element) {
  PetscFunctionBegin;
  *element = NULL;
  PetscCheck(!space->interior, space->comm, PETSC_ERR_SUP,
             "sumac: lor takes no terms on interior faces. Use -pc_sumac_type pmg.");
  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++) {
    const PlexElement *own = &field->element;

    if (!PlexFieldExists(field)) continue;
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

typedef struct {
  const Lor *lor;
  const Mat_Sumac *original;
} Refinement;

static PetscErrorCode ListKernelsOfRefinement(SumacKernelList list, void *context) {
  const Refinement *refinement = context;

  PetscFunctionBegin;
  PluginCallCore(refinement->original->summands->op->device, SumacKernelListAddAlgebra(list));
  for (int k = 0; k < refinement->original->num_summands; k++) {
    PetscCall(OperatorListKernels(refinement->original->summands[k].op, SUMAC_DIAGONAL, list));
    PetscCall(OperatorListKernels(refinement->lor->samplers[k], SUMAC_PRODUCT, list));
    PetscCall(OperatorListKernels(refinement->lor->derivation.ops[k], SUMAC_ASSEMBLY, list));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LorCreateOperators(Lor *lor, Mat pmat, Space *space) {
  Derivation *derivation = &lor->derivation;
  const PlexElement *element;
  const Mat_Sumac *sumac = MatSumacGetData(pmat);
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(FindCommonElement(space, &element));
  PetscCall(SpaceRefine(space, &derivation->spaces[SIDE_X]));
  Space *refined = derivation->spaces[SIDE_Y] = SpaceRetain(derivation->spaces[SIDE_X]);
  for (int k = 0; k < sumac->num_summands; k++)
    PetscCall(FrozenFormRefine(sumac->summands[k].op->form, element, refined, &derivation->ops[k], &lor->samplers[k]));
  PetscCall(
      PluginCompile(space->comm, sumac->summands->op->device, ListKernelsOfRefinement, &(Refinement){lor, sumac}));
  PetscCall(SpaceFindBlockSize(space, &size));
  PetscCall(MatSumacCreateBeside(pmat, (PetscInt[]){space->length, space->length}, (PetscInt[]){size, size}, &lor->A));
  PetscCall(MatSumacHide(lor->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LorFill(Lor *lor, Mat pmat) {
  const Mat_Sumac *sumac = MatSumacGetData(pmat);

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) {
    PetscCall(FormValuesLoad(sumac->summands[k].values));
    PetscCall(OperatorApply(lor->samplers[k], SUMAC_PRODUCT, SUMAC_OVERWRITE, NULL, NULL));
  }
  PetscCall(MatSumacReset(lor->A));
  PetscCall(DerivationAddSummands(&lor->derivation, pmat, lor->A));
  if (MatSumacGetAssembled(sumac)) PetscCall(MatSumacAddAssembled(lor->A, 1, sumac->assembled, false));
  if (sumac->diagonal) PetscCall(MatSumacAddDiagonal(lor->A, 1, sumac->diagonal));
  PetscCall(DerivationEndFill(lor->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LorReset(Lor *lor) {
  PetscFunctionBegin;
  for (int k = 0; k < MAT_SUMAC_MOST_SUMMANDS; k++) PetscCall(OperatorDestroy(&lor->samplers[k]));
  PetscCall(MatDestroy(&lor->A));
  PetscCall(DerivationReset(&lor->derivation));
  PetscFunctionReturn(PETSC_SUCCESS);
}
