/* Matrices that are made from another's recipes: its blocks, and the levels of preconditioners. */
#include "mat/mat.h"

uint64_t MatSumacHashOperators(Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  uint64_t hash = 0;

  for (int k = 0; k < sumac->num_summands; k++) PluginMix(&hash, sumac->summands[k].op->id);
  return hash | 1;
}

Recipe *MatSumacGetRecipe(Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);

  return sumac->num_summands > 0 ? sumac->summands->op->recipe : NULL;
}

/* Returns NULL unless the summand is a whole matrix of a DM. */
static DM GetDM(const Summand *summand) { return summand->pattern ? summand->pattern->dm : NULL; }

static bool ShareSpaces(const Summand *a, const Summand *b) {
  if (a->op->device != b->op->device) return false;
  if (GetDM(a)) return GetDM(a) == GetDM(b) && a->op->x.space->section == b->op->x.space->section;
  return a->op->x.space == b->op->x.space && a->op->y.space == b->op->y.space;
}

static void MarkFields(const Recipe *recipe, bool wanted[]) {
  for (const RecipeTerm *term = recipe->terms; term < recipe->terms + recipe->num_terms; term++)
    for (const Ingredient *i = term->ingredients; i < term->ingredients + term->num_ingredients; i++)
      if (i->kind == INGREDIENT_INPUT || i->kind == INGREDIENT_OUTPUT) wanted[i->field] = true;
}

static PetscErrorCode DescribeFields(const PlexMesh *mesh, const bool wanted[], const Space *old, Space **space) {
  PetscObjectId id;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(mesh->dm, &section));
  PetscCall(PetscObjectGetId((PetscObject)section, &id));
  PluginCheck(id == old->section, PETSC_ERR_ARG_WRONGSTATE,
              "the DM has another section than when the matrix was filled. Fill it again.");
  PetscCall(SpaceCreate(mesh, wanted, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ranks may have unlike terms, and some summands may integrate the overlap, so the space has all that any needs. */
static PetscErrorCode CreateSpaceOfDM(const Mat_Sumac *sumac, const Summand *first, PlexMesh *mesh, bool wanted[],
                                      Space **space) {
  const ParallelOperator *op = first->op;

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) MarkFields(sumac->summands[k].op->recipe, wanted);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, wanted, op->x.space->num_fields, MPI_C_BOOL, MPI_LOR, op->comm));
  PetscCall(PlexMeshCreate(GetDM(first), mesh));
  PluginCallAgreed(op->comm, DescribeFields(mesh, wanted, op->x.space, space));
  PetscCall(SpaceMakeGlobal(GetDM(first), op->device, *space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetSpaces(Mat A, Space *spaces[2]) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const Summand *first = sumac->summands;
  PlexMesh mesh = {.with_overlap = true};
  bool *wanted;

  PetscFunctionBegin;
  spaces[SIDE_X] = spaces[SIDE_Y] = NULL;
  if (sumac->num_summands == 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (const Summand *summand = first; summand < first + sumac->num_summands; summand++)
    if (!ShareSpaces(first, summand) || summand->op->y.space->is_of_particles) PetscFunctionReturn(PETSC_SUCCESS);
  if (GetDM(first)) {
    PetscCall(PluginCallocAgreed(first->op->comm, first->op->x.space->num_fields, &wanted));
    const PetscErrorCode code = CreateSpaceOfDM(sumac, first, &mesh, wanted, &spaces[SIDE_X]);
    PetscCall(PetscFree(wanted));
    PetscCall(PlexMeshDestroy(&mesh));
    if (code) PetscCall(SpaceDestroy(&spaces[SIDE_X]));
    PetscCall(code);
    spaces[SIDE_Y] = spaces[SIDE_X];
  } else {
    spaces[SIDE_X] = first->op->x.space;
    spaces[SIDE_Y] = first->op->y.space;
    spaces[SIDE_X]->references++;
  }
  spaces[SIDE_Y]->references++;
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

static PetscErrorCode CreateOperator(Recipe *recipe, Space *spaces[2], ParallelOperator **op) {
  PetscFunctionBegin;
  const PetscErrorCode code = ParallelOperatorCreate(recipe, spaces[SIDE_X], spaces[SIDE_Y], op);
  if (code) PetscCall(ParallelOperatorDestroy(op));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationCreateOperators(Derivation *derivation, Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++)
    if (!derivation->ops[k])
      PluginCallLogged(SUMAC_SetUp,
                       CreateOperator(sumac->summands[k].op->recipe, derivation->spaces, &derivation->ops[k]));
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
    symmetric &= summand->op->symmetric && !summand->left && !summand->right;
  PetscCall(MatSumacEndChange(target));
  PetscCall(MatSumacInferSymmetry(target, symmetric));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationReset(Derivation *derivation) {
  PetscFunctionBegin;
  for (int k = 0; k < MAT_SUMAC_MOST_SUMMANDS; k++) PetscCall(ParallelOperatorDestroy(&derivation->ops[k]));
  PetscCall(SpaceDestroy(&derivation->spaces[SIDE_X]));
  PetscCall(SpaceDestroy(&derivation->spaces[SIDE_Y]));
  *derivation = (Derivation){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
