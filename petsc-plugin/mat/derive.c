/* Matrices that are made from another's forms: its blocks, and the levels of preconditioners. */
#include "mat/mat.h"

uint64_t MatSumacHashOperators(Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  uint64_t hash = 0;

  for (int k = 0; k < sumac->num_summands; k++) PluginMix(&hash, sumac->summands[k].op->id);
  return hash | 1;
}

FrozenForm *MatSumacGetForm(Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);

  return sumac->num_summands > 0 ? sumac->summands->op->form : NULL;
}

/* Returns NULL unless the summand is a whole matrix of a DM. */
static DM GetDM(const Summand *summand) { return summand->pattern ? summand->pattern->dm : NULL; }

/* Gives the space with all the fields and cells that any summand has, or NULL if they are not of one DM as it is now.
 */
static PetscErrorCode UniteSpaces(const Mat_Sumac *sumac, Space **space) {
  const Summand *first = sumac->summands, *end = first + sumac->num_summands;
  PLUGIN_SCOPED_BY(MeshDestroy) Mesh *mesh = NULL;
  PLUGIN_SCOPED_BY(SpaceRequestDestroy) SpaceRequest request = {0};
  uint64_t layout = 0;
  PetscMPIInt unlike;
  bool are_alike = true;

  PetscFunctionBegin;
  if (!GetDM(first)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MeshGet(GetDM(first), &mesh));
  PetscCall(SpaceMixLayout(&layout, GetDM(first), true));
  for (const Summand *s = first; s < end; s++)
    are_alike &= GetDM(s) == GetDM(first) && s->op->device == first->op->device && s->op->x.space->layout == layout;
  PetscCall(PluginFindRank(first->op->comm, !are_alike, &unlike));
  if (unlike >= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceRequestCreate(&mesh->cells, GetDM(first), &request));
  for (const Summand *s = first; s < end; s++) {
    const Space *own = s->op->x.space;

    for (int f = 0; f < 2 * own->num_fields; f++) request.wanted[f] |= PlexFieldExists(&own->fields[f]);
    if (own->interior) request.interior = own->interior;
  }
  PlexMesh cells = mesh->cells;
  cells.with_overlap = true;
  PetscCall(SpaceGet(&cells, first->op->device, &request, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetSpaces(Mat A, Space *spaces[2]) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const Operator *first = sumac->summands->op;
  bool are_shared = true;

  PetscFunctionBegin;
  spaces[SIDE_X] = spaces[SIDE_Y] = NULL;
  /* An interpolation has let go of its mesh. */
  if (sumac->num_summands == 0 || !first->form->mesh) PetscFunctionReturn(PETSC_SUCCESS);
  for (const Summand *s = sumac->summands; s < sumac->summands + sumac->num_summands; s++)
    are_shared &= s->op->x.space == first->x.space && s->op->y.space == first->y.space;
  if (are_shared) {
    spaces[SIDE_X] = SpaceRetain(first->x.space);
    spaces[SIDE_Y] = SpaceRetain(first->y.space);
  } else {
    PetscCall(UniteSpaces(sumac, &spaces[SIDE_X]));
    if (spaces[SIDE_X]) spaces[SIDE_Y] = SpaceRetain(spaces[SIDE_X]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacInject(Mat target, Side side, IS origin, Vec whole, Vec *part) {
  PetscFunctionBegin;
  *part = NULL;
  if (!whole) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(target, side == SIDE_X ? part : NULL, side == SIDE_Y ? part : NULL));
  PetscCall(origin ? VecISCopy(whole, origin, SCATTER_REVERSE, *part) : VecCopy(whole, *part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOperatorOrNone(FrozenForm *form, Space *spaces[2], Operator **op) {
  PetscFunctionBegin;
  const PetscErrorCode code = OperatorCreate(form, spaces[SIDE_X], spaces[SIDE_Y], op);
  if (code) PetscCall(OperatorDestroy(op));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationCreateOperators(Derivation *derivation, Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++)
    if (!derivation->ops[k])
      PluginCallLogged(SUMAC_SetUp,
                       CreateOperatorOrNone(sumac->summands[k].op->form, derivation->spaces, &derivation->ops[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationAddSummands(Derivation *derivation, Mat A, Mat target) {
  const Mat_Sumac *from = MatSumacGetData(A);
  Space **spaces = derivation->spaces;

  PetscFunctionBegin;
  for (int k = 0; k < from->num_summands; k++) {
    const Summand *summand = &from->summands[k];
    Summand derived = {.op = derivation->ops[k],
                       .values = summand->values,
                       .follows_refills = !derivation->is_block,
                       .pattern = summand->pattern == from->pattern ? MatSumacGetData(target)->pattern : NULL,
                       .spans_pattern = derivation->spans_pattern[k],
                       .scale = summand->scale};

    PetscCall(MatSumacInject(target, SIDE_Y, spaces[SIDE_Y]->origin, summand->left, &derived.left));
    PetscCall(MatSumacInject(target, SIDE_X, spaces[SIDE_X]->origin, summand->right, &derived.right));
    PetscCall(MatSumacAppend(target, derived));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationEndFill(Mat target) {
  const Mat_Sumac *sumac = MatSumacGetData(target);
  bool symmetric = !MatSumacGetAssembled(sumac);

  PetscFunctionBegin;
  for (const Summand *summand = sumac->summands; summand < sumac->summands + sumac->num_summands; summand++)
    symmetric &= OperatorShowsSymmetry(summand->op) && !summand->left && !summand->right;
  PetscCall(MatSumacEndChange(target));
  PetscCall(MatSumacInferSymmetry(target, symmetric));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationReset(Derivation *derivation) {
  PetscFunctionBegin;
  for (int k = 0; k < MAT_SUMAC_MOST_SUMMANDS; k++) PetscCall(OperatorDestroy(&derivation->ops[k]));
  PetscCall(SpaceDestroy(&derivation->spaces[SIDE_X]));
  PetscCall(SpaceDestroy(&derivation->spaces[SIDE_Y]));
  *derivation = (Derivation){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
