/* The PC type `sumac`: its options, its life cycle, and which method it takes for a matrix. */
#include "pc/pc.h"

#include <petsc/private/pcmgimpl.h>

/* The last is PETSc's default preconditioner of the assembled matrix, for one that multigrid does not suit. */
typedef enum { METHOD_PMG, METHOD_ASSEMBLED, METHOD_LOR, METHOD_DEFAULT } Method;

static const char *const methods[] = {"pmg", "assembled", "lor", "assembled"};

typedef struct {
  Method wanted, method;
  uint64_t signature; /* Of the matrix that it was built for, or 0. */
  PcDiagnosis diagnosis;
  PetscReal tried_asymmetry; /* Of the last matrix with which the method was seen to converge. */
  PC inner;
  Pmg pmg;
  Lor lor;
  MatNullSpace modes; /* For the assembled matrix. */
} PC_Sumac;

static PetscErrorCode PCReset_Sumac(PC pc) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  sumac->signature = 0;
  sumac->tried_asymmetry = 0;
  PetscCall(PCDestroy(&sumac->inner));
  PetscCall(PmgReset(&sumac->pmg));
  PetscCall(LorReset(&sumac->lor));
  PetscCall(MatNullSpaceDestroy(&sumac->modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `space` is that of the matrix. Only `assembled` can do without it, and then has no rigid-body modes. */
static PetscErrorCode CreateMethod(PC pc, Space *space) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  PetscCall(PCReset_Sumac(pc));
  PetscCall(PCCreate(PetscObjectComm((PetscObject)pc), &sumac->inner));
  PetscCall(PetscObjectIncrementTabLevel((PetscObject)sumac->inner, (PetscObject)pc, 1));
  PetscCall(PCSetOptionsPrefix(sumac->inner, ((PetscObject)pc)->prefix));
  PetscCall(PCAppendOptionsPrefix(sumac->inner, "sumac_"));
  if (sumac->method == METHOD_PMG) PetscCall(PmgCreateLevels(&sumac->pmg, pc->pmat, space));
  if (sumac->method == METHOD_LOR) PetscCall(LorCreateOperators(&sumac->lor, pc->pmat, space));
  if (sumac->method == METHOD_ASSEMBLED && space)
    PetscCall(PcCreateRigidModes(MatSumacGetForm(pc->pmat), space, pc->pmat, &sumac->modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpAssembled(PC pc, bool is_new) {
  PC_Sumac *sumac = pc->data;
  Mat entries = pc->pmat;

  PetscFunctionBegin;
  if (MatIsSumac(pc->pmat)) {
    PetscCall(MatSumacGetEntries(pc->pmat, FOR_GPU, NULL, &entries));
    PetscCall(PcPassNullSpaces(pc->pmat, NULL, sumac->modes, entries));
  }
  PetscCall(PCSetOperators(sumac->inner, entries, entries));
  if (!is_new) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCSetDM(sumac->inner, pc->dm));
  if (sumac->method == METHOD_DEFAULT) PetscFunctionReturn(PCSetFromOptions(sumac->inner));
  PetscCall(PCSetType(sumac->inner, PCGAMG));
  /* The square of a high-order graph takes longer than all the rest, and soon overflows 32-bit indices. */
  PetscCall(CompatSetGamgFromOptions(sumac->inner, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpMethod(PC pc, bool is_new) {
  PC_Sumac *sumac = pc->data;
  const PcRequest request = {pc->useAmat ? pc->mat : pc->pmat, pc->pmat, sumac->inner, is_new};

  PetscFunctionBegin;
  PetscCall(PCSetErrorIfFailure(sumac->inner, pc->erroriffailure));
  PetscCall(sumac->method == METHOD_PMG   ? PmgSetUp(&sumac->pmg, &request)
            : sumac->method == METHOD_LOR ? LorSetUp(&sumac->lor, &request)
                                          : SetUpAssembled(pc, is_new));
  PetscCall(PCSetUp(sumac->inner));
  PetscCall(PcAdaptAlgebraic(sumac->inner, &sumac->diagnosis));
  PetscCall(PCSetUpOnBlocks(sumac->inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FallBack(PC pc, Method method, const char why[]) {
  PetscFunctionBegin;
  PetscCall(MatSumacAnnounce(pc->pmat,
                             method == METHOD_DEFAULT
                                 ? "-pc_type sumac goes on as assembled, with PETSc's default preconditioner"
                                 : "-pc_type sumac goes on as assembled",
                             why));
  ((PC_Sumac *)pc->data)->method = method;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a reference to the space of both the rows and the columns, or NULL. */
static PetscErrorCode ChooseMethod(PC pc, Space **space) {
  PC_Sumac *sumac = pc->data;
  Space *spaces[2] = {NULL, NULL};

  PetscFunctionBegin;
  if (MatIsSumac(pc->pmat)) PetscCall(MatSumacGetSpaces(pc->pmat, spaces));
  if (spaces[SIDE_X] != spaces[SIDE_Y]) PetscCall(SpaceDestroy(&spaces[SIDE_X]));
  PetscCall(SpaceDestroy(&spaces[SIDE_Y]));
  *space = spaces[SIDE_X];
  sumac->method = sumac->wanted;
  if (*space || sumac->method == METHOD_ASSEMBLED) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FallBack(pc, METHOD_ASSEMBLED,
                     MatIsSumac(pc->pmat) ? "its matrix is neither the terms of one DM nor a block on their diagonal"
                                          : "its matrix is not of the type sumac"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the reason why multigrid cannot work, or NULL. An inner preconditioner of the user's is not questioned. */
static PetscErrorCode DiagnoseMultigrid(PC pc, bool is_new, const char **obstacle) {
  PC_Sumac *sumac = pc->data;
  PcDiagnosis *diagnosis = &sumac->diagnosis;
  PetscBool is_users;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, ((PetscObject)pc)->prefix, "-sumac_pc_type", &is_users));
  if (is_users || sumac->method == METHOD_DEFAULT) {
    *diagnosis = (PcDiagnosis){0};
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PcDiagnose(pc->pmat, is_new, diagnosis));
  if (sumac->wanted == METHOD_ASSEMBLED) PetscFunctionReturn(PETSC_SUCCESS);
  if (diagnosis->has_both_signs) *obstacle = "the diagonal of its matrix has both signs";
  if (diagnosis->has_zero_pivot)
    *obstacle =
        "the diagonal of its matrix has zeros, as in a saddle point. Use -pc_type fieldsplit, with sumac on the "
        "definite blocks";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A trial costs about a solve, so it is repeated only when the matrix has moved much further from symmetry. */
static PetscErrorCode CheckConvergence(PC pc, const char **obstacle) {
  PC_Sumac *sumac = pc->data;
  const PetscReal asymmetry = sumac->diagnosis.asymmetry;
  bool converges = true;

  PetscFunctionBegin;
  if (asymmetry <= 1.5 * sumac->tried_asymmetry) PetscFunctionReturn(PETSC_SUCCESS);
  sumac->tried_asymmetry = asymmetry;
  PetscCall(PcTry(sumac->inner, pc->pmat, &converges));
  if (!converges) *obstacle = "its matrix is too far from symmetric for multigrid to converge";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Sumac(PC pc) {
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *space = NULL;
  PC_Sumac *sumac = pc->data;
  const uint64_t signature = MatIsSumac(pc->pmat) ? MatSumacHashOperators(pc->pmat) : 2;
  const bool is_new = signature != sumac->signature;
  const char *obstacle = NULL;

  PetscFunctionBegin;
  sumac->signature = 0;
  if (is_new) PetscCall(ChooseMethod(pc, &space));
  if (is_new) PetscCall(CreateMethod(pc, space));
  PetscCall(DiagnoseMultigrid(pc, is_new, &obstacle));
  if (!obstacle) PetscCall(SetUpMethod(pc, is_new));
  if (!obstacle) PetscCall(CheckConvergence(pc, &obstacle));
  if (obstacle) {
    PetscCall(FallBack(pc, METHOD_DEFAULT, obstacle));
    PetscCall(CreateMethod(pc, NULL));
    PetscCall(SetUpMethod(pc, true));
  }
  sumac->signature = signature;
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

static PetscErrorCode ApplyInnerPC(PC pc, PetscErrorCode (*apply)(PC, Vec, Vec), Vec x, Vec y) {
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

static PetscErrorCode PCApply_Sumac(PC pc, Vec x, Vec y) { return ApplyInnerPC(pc, PCApply, x, y); }

static PetscErrorCode PCApplyTranspose_Sumac(PC pc, Vec x, Vec y) { return ApplyInnerPC(pc, PCApplyTranspose, x, y); }

static PetscErrorCode PCSetFromOptions_Sumac(PC pc, CompatOptionItems PetscOptionsObject) {
  PC_Sumac *sumac = pc->data;
  PetscInt method = sumac->wanted;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Sumac options");
  PetscCall(PetscOptionsEList("-pc_sumac_type",
                              "p-multigrid, or a preconditioner of the assembled or the low-order-refined matrix",
                              "PCSUMAC", methods, METHOD_DEFAULT, methods[method], &method, NULL));
  PetscOptionsHeadEnd();
  if (method == (PetscInt)sumac->wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCReset_Sumac(pc));
  pc->setupcalled = 0;
  sumac->method = sumac->wanted = (Method)method;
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
  PetscCall(PluginCallocSmall(1, &sumac));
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
