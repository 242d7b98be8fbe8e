/* The PC type `sumac`: its options, its life cycle, and what it refuses. */
#include "pc/pc.h"

#include <petsc/private/pcmgimpl.h>

typedef enum { METHOD_PMG, METHOD_ASSEMBLED, METHOD_LOR } Method;

static const char *const methods[] = {"pmg", "assembled", "lor"};

typedef struct {
  Method method;
  uint64_t signature; /* Of the matrix that it was built for, or 0. */
  PC inner;
  Pmg pmg;
  Lor lor;
  MatNullSpace modes; /* For the assembled matrix. */
} PC_Sumac;

#define Require(pc, condition, ...)                                                                                    \
  PetscCheck(condition, PetscObjectComm((PetscObject)(pc)), PETSC_ERR_SUP, "sumac: " __VA_ARGS__)

static PetscErrorCode PCReset_Sumac(PC pc) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  sumac->signature = 0;
  PetscCall(PCDestroy(&sumac->inner));
  PetscCall(PmgReset(&sumac->pmg));
  PetscCall(LorReset(&sumac->lor));
  PetscCall(MatNullSpaceDestroy(&sumac->modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateInner(PC pc) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  PetscCall(PCReset_Sumac(pc));
  PetscCall(PCCreate(PetscObjectComm((PetscObject)pc), &sumac->inner));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)sumac->inner, (PetscObject)pc, 1));
  PetscCall(PCSetOptionsPrefix(sumac->inner, ((PetscObject)pc)->prefix));
  PetscCall(PCAppendOptionsPrefix(sumac->inner, "sumac_"));
  PetscCall(PCSetErrorIfFailure(sumac->inner, pc->erroriffailure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The space, and so the rigid-body modes, may be unknown. */
static PetscErrorCode SetUpAssembled(PC pc, const PcRequest *request, bool is_new) {
  PC_Sumac *sumac = pc->data;
  Mat entries = pc->pmat;

  PetscFunctionBegin;
  if (request->space)
    PetscCall(PcCreateRigidModes(MatSumacGetRecipe(pc->pmat), request->space, pc->pmat, &sumac->modes));
  if (MatIsSumac(pc->pmat)) {
    PetscCall(MatSumacGetEntries(pc->pmat, NULL, &entries));
    PetscCall(PcPassNullSpaces(pc->pmat, NULL, sumac->modes, entries));
  }
  PetscCall(PCSetOperators(sumac->inner, entries, entries));
  if (!is_new) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSetDM(sumac->inner, pc->dm));
  PetscCall(PCSetType(sumac->inner, PCGAMG));
  /* The square of a high-order graph takes longer than all the rest, and soon overflows 32-bit indices. */
  PetscCall(CompatSetGamgFromOptions(sumac->inner, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Both smoothing and algebraic multigrid divide by the diagonal. */
static PetscErrorCode CheckDiagonal(PC pc, const char method[]) {
  PetscReal least, greatest;
  Vec diagonal;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(pc->pmat, NULL, &diagonal));
  const PetscErrorCode code = MatGetDiagonal(pc->pmat, diagonal);
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecMax(diagonal, NULL, &greatest));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(code);
  Require(pc, !(least <= 0 && greatest >= 0),
          "%s needs a definite matrix, but the diagonal goes from %g to %g, as in a saddle point. Use -pc_type "
          "fieldsplit with sumac on its definite blocks, or -pc_sumac_type assembled -sumac_pc_type lu.",
          method, least, greatest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpMethod(PC pc, Space *spaces[2]) {
  const bool flat = MatIsSumac(pc->pmat);
  PC_Sumac *sumac = pc->data;
  const char *name = methods[sumac->method];
  uint64_t signature = 2;

  PetscFunctionBegin;
  if (flat) signature = MatSumacHashOperators(pc->pmat);
  const bool is_new = signature != sumac->signature;
  if (is_new) PetscCall(CreateInner(pc));
  if (is_new && flat) PetscCall(MatSumacGetSpaces(pc->pmat, spaces));
  const PcRequest request = {pc->useAmat ? pc->mat : pc->pmat, pc->pmat,
                             spaces[SIDE_X] == spaces[SIDE_Y] ? spaces[SIDE_X] : NULL, sumac->inner};
  sumac->signature = 0;
  if (is_new && sumac->method != METHOD_ASSEMBLED) {
    Require(pc, flat, "%s needs a matrix of the type sumac, not %s. Use -dm_mat_type sumac, or -pc_type gamg.", name,
            ((PetscObject)pc->pmat)->type_name);
    Require(pc, request.space,
            "%s needs the terms of one DM, or one block on their diagonal. Use -pc_sumac_type assembled.", name);
    PetscCall(CheckDiagonal(pc, name));
  }
  if (sumac->method == METHOD_PMG) PetscCall(PmgSetUp(&sumac->pmg, &request));
  if (sumac->method == METHOD_LOR) PetscCall(LorSetUp(&sumac->lor, &request));
  if (sumac->method == METHOD_ASSEMBLED) PetscCall(SetUpAssembled(pc, &request, is_new));
  sumac->signature = signature;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Sumac(PC pc) {
  PC_Sumac *sumac = pc->data;
  Space *spaces[2] = {NULL, NULL};

  PetscFunctionBegin;
  const PetscErrorCode code = SetUpMethod(pc, spaces);
  PetscCall(SpaceDestroy(&spaces[SIDE_X]));
  PetscCall(SpaceDestroy(&spaces[SIDE_Y]));
  PetscCall(code);
  PetscCall(PCSetUp(sumac->inner));
  PetscCall(PCSetUpOnBlocks(sumac->inner));
  pc->failedreason = sumac->inner->failedreason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cycle that fails leaves the caller's vectors on its finest level, with no reference, and would destroy them. */
static PetscErrorCode TakeBackVectors(PC inner, Vec b, Vec x) {
  const PC_MG *mg = inner->data;
  PetscBool is_mg;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)inner, &is_mg, PCMG, PCGAMG, ""));
  if (!is_mg || mg->nlevels < 1 || !mg->levels) PetscFunctionReturn(PETSC_SUCCESS);
  PC_MG_Levels *finest = mg->levels[mg->nlevels - 1];
  if (finest->b == b) finest->b = NULL;
  if (finest->x == x) finest->x = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, PetscErrorCode (*apply)(PC, Vec, Vec), Vec x, Vec y) {
  PC_Sumac *sumac = pc->data;
  PC inner = sumac->inner;

  PetscFunctionBegin;
  PetscCall(PmgNoteRefill(&sumac->pmg, pc->pmat));
  PetscCall(PCSetReusePreconditioner(inner, pc->reusepreconditioner));
  const PetscErrorCode code = apply(inner, x, y);
  if (code) PetscCall(TakeBackVectors(inner, x, y));
  PetscCall(code);
  if (inner->failedreason) pc->failedreason = inner->failedreason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Sumac(PC pc, Vec x, Vec y) { return Apply(pc, PCApply, x, y); }

static PetscErrorCode PCApplyTranspose_Sumac(PC pc, Vec x, Vec y) { return Apply(pc, PCApplyTranspose, x, y); }

static PetscErrorCode PCSetFromOptions_Sumac(PC pc, CompatOptionItems PetscOptionsObject) {
  PC_Sumac *sumac = pc->data;
  PetscInt method = sumac->method;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Sumac options");
  PetscCall(PetscOptionsEList(
      "-pc_sumac_type", "p-multigrid, or a preconditioner of the assembled or the low-order-refined matrix", "PCSUMAC",
      methods, (PetscInt)PETSC_STATIC_ARRAY_LENGTH(methods), methods[method], &method, NULL));
  PetscOptionsHeadEnd();
  if (method == (PetscInt)sumac->method) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCReset_Sumac(pc));
  pc->setupcalled = 0;
  sumac->method = (Method)method;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_Sumac(PC pc, PetscViewer viewer) {
  const PC_Sumac *sumac = pc->data;
  PetscBool is_ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  if (!is_ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  method: %s\n", methods[sumac->method]));
  PetscCall(PmgView(&sumac->pmg, viewer));
  if (sumac->inner) PetscCall(PCView(sumac->inner, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_Sumac(PC pc) {
  PetscFunctionBegin;
  PetscCall(PCReset_Sumac(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCCreate_Sumac(PC pc) {
  PC_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)pc), 1, &sumac));
  pc->data = sumac;
  pc->ops->setup = PCSetUp_Sumac;
  pc->ops->apply = PCApply_Sumac;
  pc->ops->applytranspose = PCApplyTranspose_Sumac;
  pc->ops->setfromoptions = PCSetFromOptions_Sumac;
  pc->ops->view = PCView_Sumac;
  pc->ops->reset = PCReset_Sumac;
  pc->ops->destroy = PCDestroy_Sumac;
  PetscFunctionReturn(PETSC_SUCCESS);
}
