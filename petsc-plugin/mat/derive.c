/* Matrices that are made from another's recipes: its blocks, and the levels of preconditioners. */
#include "mat/mat.h"

PetscErrorCode MatSumacSign(Mat flat, uint64_t *signature) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(flat, &sumac));
  *signature = 0;
  for (int k = 0; k < sumac->num_summands; k++)
    PluginMix(signature, sumac->summands[k].op ? sumac->summands[k].op->id : -1);
  *signature |= 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetRecipe(Mat flat, Recipe **recipe) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(flat, &sumac));
  *recipe = NULL;
  for (int k = 0; k < sumac->num_summands && !*recipe; k++)
    if (sumac->summands[k].op) *recipe = sumac->summands[k].op->recipe;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ShareSpaces(const Summand *a, const Summand *b) {
  if (a->op->device != b->op->device) return false;
  if (a->dm) return a->dm == b->dm && a->op->x.space->section == b->op->x.space->section;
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
  for (int k = 0; k < sumac->num_summands; k++)
    if (sumac->summands[k].op) MarkFields(sumac->summands[k].op->recipe, wanted);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, wanted, op->x.space->num_fields, MPI_C_BOOL, MPI_LOR, op->comm));
  PetscCall(PlexMeshCreate(first->dm, mesh));
  PluginCallAgreed(op->comm, DescribeFields(mesh, wanted, op->x.space, space));
  PetscCall(SpaceMakeGlobal(first->dm, op->device, *space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetSpaces(Mat flat, Space *spaces[2]) {
  PlexMesh mesh = {.with_overlap = true};
  const Summand *first = NULL;
  Mat_Sumac *sumac;
  bool *wanted;

  PetscFunctionBegin;
  spaces[SIDE_X] = spaces[SIDE_Y] = NULL;
  PetscCall(MatShellGetContext(flat, &sumac));
  for (const Summand *summand = sumac->summands; summand < sumac->summands + sumac->num_summands; summand++) {
    if (!summand->op) continue;
    if (!first) first = summand;
    if (!ShareSpaces(first, summand) || summand->op->y.space->is_of_particles) PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!first) PetscFunctionReturn(PETSC_SUCCESS);
  if (first->dm) {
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

PetscErrorCode DerivationAllocate(Derivation *derivation, Mat flat) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(flat, &sumac));
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)flat), sumac->num_summands, &derivation->ops));
  derivation->count = sumac->num_summands;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateOperator(Recipe *recipe, Space *spaces[2], ParallelOperator **op) {
  PetscFunctionBegin;
  const PetscErrorCode code = ParallelOperatorCreate(recipe, spaces[SIDE_X], spaces[SIDE_Y], op);
  if (code) PetscCall(ParallelOperatorDestroy(op));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationFill(Derivation *derivation, Mat flat, DeriveEntriesFn *derive, void *context, Mat target) {
  Space **spaces = derivation->spaces;
  Mat_Sumac *from;
  bool symmetric = true;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(flat, &from));
  PetscCall(MatSumacZero(target));
  for (int k = 0; k < derivation->count; k++) {
    const Summand *summand = &from->summands[k];
    Summand derived = {.scale = summand->op ? summand->scale : 1};
    PLUGIN_SCOPED_OBJECT Mat entries = NULL;

    if (summand->op) {
      if (!derivation->ops[k])
        PluginCallLogged(SUMAC_SetUp, CreateOperator(summand->op->recipe, spaces, &derivation->ops[k]));
      derived.op = derivation->ops[k];
      PetscCall(MatSumacInject(target, SIDE_Y, spaces[SIDE_Y]->origin, summand->left, &derived.left));
      PetscCall(MatSumacInject(target, SIDE_X, spaces[SIDE_X]->origin, summand->right, &derived.right));
    } else {
      PetscCall(MatSumacAssembleSummand(flat, summand, &entries));
      PetscCall(derive(context, entries, &derived.other));
    }
    symmetric &= derived.op && derived.op->symmetric && !derived.left && !derived.right;
    const PetscErrorCode code = MatSumacAppend(target, derived);
    PetscCall(MatDestroy(&derived.other));
    PetscCall(code);
  }
  PetscCall(MatAssemblyBegin(target, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(target, MAT_FINAL_ASSEMBLY));
  if (symmetric && derivation->count > 0) PetscCall(MatSetOption(target, MAT_SYMMETRIC, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivationReset(Derivation *derivation) {
  PetscFunctionBegin;
  for (int k = 0; k < derivation->count; k++) PetscCall(ParallelOperatorDestroy(&derivation->ops[k]));
  PetscCall(PetscFree(derivation->ops));
  PetscCall(SpaceDestroy(&derivation->spaces[SIDE_X]));
  PetscCall(SpaceDestroy(&derivation->spaces[SIDE_Y]));
  *derivation = (Derivation){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
