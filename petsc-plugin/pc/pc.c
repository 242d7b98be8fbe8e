/* The PC type `sumac`: its life cycle, and which method it takes for a matrix. */
#include "pc/pc.h"

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcmgimpl.h>

/* The last is PETSc's default preconditioner of the assembled matrix, for one that multigrid does not suit. */
typedef enum {
  METHOD_PMG = PC_SUMAC_PMG,
  METHOD_ASSEMBLED = PC_SUMAC_ASSEMBLED,
  METHOD_LOR = PC_SUMAC_LOR,
  METHOD_DEFAULT
} Method;

/* For five digits. The default preconditioner of a definite matrix may take more, and still be the better one. */
enum { ITERATIONS_WORTH_MULTIGRID = 25, ITERATIONS_AS_DEFAULT = 60 };

typedef struct {
  PcChoices choices; /* First, since options.c knows only these. */
  Method method;
  uint64_t signature; /* Of the matrix that it was built for, or 0. */
  PcDiagnosis diagnosis;
  PetscReal tried_asymmetry; /* Of the last matrix with which the method was seen to converge. */
  Space *space;              /* Of the matrix, or NULL. Only `assembled` can do without it. */
  Pmg pmg;
  Lor lor;
  PcAlgebraic algebraic;

  Queue queue;
  Cycle *cycle; /* It has this or the next. */
  PC inner;
  char foreign[128]; /* The option that asked for the inner preconditioner, if one did. */
} PC_Sumac;

static PetscErrorCode PCReset_Sumac(PC pc) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  sumac->signature = 0;
  sumac->tried_asymmetry = 0;
  sumac->foreign[0] = '\0';
  PetscCall(CycleDestroy(&sumac->cycle));
  PetscCall(PCDestroy(&sumac->inner));
  PetscCall(PmgReset(&sumac->pmg));
  PetscCall(LorReset(&sumac->lor));
  PetscCall(MatNullSpaceDestroy(&sumac->algebraic.rigid));
  PetscCall(SpaceDestroy(&sumac->space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OpenQueue(PC pc) {
  const PluginOptions options = MatIsSumac(pc->pmat) ? MatSumacGetData(pc->pmat)->options : PluginOptionsDefault();
  const FrozenForm *form = MatIsSumac(pc->pmat) ? MatSumacGetForm(pc->pmat) : NULL;
  MPI_Comm comm = PetscObjectComm((PetscObject)pc);
  PluginDevice *device = form ? form->device : NULL;
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatGetVecType(pc->pmat, &type));
  if (!device) PetscCall(PluginDeviceGet(comm, &options, type, &device));
  PetscCall(QueueInitialize(comm, device, type, &((PC_Sumac *)pc->data)->queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateCycleOrInner(PC pc) {
  MPI_Comm comm = PetscObjectComm((PetscObject)pc);
  const char *own = ((PetscObject)pc)->prefix;
  PC_Sumac *sumac = pc->data;
  CycleSettings settings;
  char prefix[sizeof settings.gamg_prefix / 2];
  PetscBool is_aij;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(prefix, sizeof prefix, "%ssumac_", own ? own : ""));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)pc->pmat, &is_aij, MATSEQAIJ, MATMPIAIJ, ""));
  const bool may_cycle = sumac->method != METHOD_DEFAULT && (is_aij || MatIsSumac(pc->pmat));
  if (may_cycle)
    PetscCall(
        CycleReadSettings(comm, prefix, sumac->method == METHOD_PMG, &settings, sumac->foreign, sizeof sumac->foreign));
  if (may_cycle && !*sumac->foreign) {
    PetscCall(PluginCallocSmall(1, &sumac->cycle));
    sumac->cycle->queue = &sumac->queue;
    sumac->cycle->settings = settings;
    sumac->cycle->settings.choice = sumac->choices.smoother;
    sumac->cycle->settings.precision = sumac->choices.precision;
  } else {
    PetscCall(PCCreate(comm, &sumac->inner));
    PetscCall(PetscObjectIncrementTabLevel((PetscObject)sumac->inner, (PetscObject)pc, 1));
    PetscCall(PCSetOptionsPrefix(sumac->inner, prefix));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The queue comes last, since the levels compile its kernels beside their own. */
static PetscErrorCode CreateMethod(PC pc, Space *space) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  PetscCall(PCReset_Sumac(pc));
  PetscCall(CreateCycleOrInner(pc));
  sumac->space = space ? SpaceRetain(space) : NULL;
  sumac->algebraic = (PcAlgebraic){.space = space};
  if (sumac->method == METHOD_PMG)
    PetscCall(PmgCreateLevels(&sumac->pmg, pc->pmat, space, sumac->cycle, &sumac->algebraic));
  if (sumac->method == METHOD_LOR) PetscCall(LorCreateOperators(&sumac->lor, pc->pmat, space));
  if (sumac->method == METHOD_LOR) sumac->algebraic.A = sumac->lor.A;
  PetscCall(OpenQueue(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Mat GetMultiplied(PC pc) { return pc->useAmat ? pc->mat : pc->pmat; }

static PetscErrorCode SetUpInner(PC pc, bool is_new) {
  PC_Sumac *sumac = pc->data;
  Mat entries;

  PetscFunctionBegin;
  PetscCall(PCSetErrorIfFailure(sumac->inner, pc->erroriffailure));
  if (sumac->method == METHOD_PMG) {
    PetscCall(PmgSetInner(&sumac->pmg, GetMultiplied(pc), &sumac->algebraic, is_new, sumac->inner));
  } else {
    PetscCall(PcGetEntries(&sumac->algebraic, &entries));
    PetscCall(PCSetOperators(sumac->inner, entries, entries));
    if (is_new && sumac->method != METHOD_LOR) PetscCall(PCSetDM(sumac->inner, pc->dm));
    if (is_new)
      PetscCall(sumac->method == METHOD_DEFAULT ? PCSetFromOptions(sumac->inner)
                                                : PcChooseAlgebraic(sumac->inner, &sumac->algebraic));
  }
  PetscCall(PCSetUp(sumac->inner));
  PetscCall(PcAdaptAlgebraic(sumac->inner, &sumac->diagnosis));
  PetscCall(PCSetUpOnBlocks(sumac->inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpCycle(PC pc, const SumacReal *diagonal) {
  PC_Sumac *sumac = pc->data;
  PetscBool has_constant = PETSC_FALSE;
  MatNullSpace null_space;
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(pc->pmat, &null_space));
  if (null_space) PetscCall(MatNullSpaceGetVecs(null_space, &has_constant, &count, NULL));
  sumac->cycle->settings.coarsening = PcChooseCoarsening(&sumac->algebraic);
  sumac->cycle->is_symmetric = sumac->diagnosis.asymmetry == 0 && GetMultiplied(pc) == pc->pmat;
  PetscCall(PmgSetCycle(&sumac->pmg, GetMultiplied(pc), pc->pmat,
                        sumac->cycle->is_symmetric && !sumac->diagnosis.has_zeros, sumac->cycle));
  PetscCall(CycleSetUpMatrixFree(sumac->cycle, diagonal));
  PetscCall(CycleSetUpSparse(sumac->cycle, sumac->algebraic.A, count + has_constant, PcCreateModes, &sumac->algebraic));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpMethod(PC pc, bool is_new, const SumacReal *diagonal) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  sumac->algebraic.pmat = pc->pmat;
  sumac->algebraic.is_linear = sumac->method == METHOD_PMG || sumac->method == METHOD_LOR;
  if (sumac->method != METHOD_LOR && sumac->pmg.count < 2) sumac->algebraic.A = pc->pmat;
  if (sumac->method == METHOD_PMG) PetscCall(PmgFill(&sumac->pmg, pc->pmat));
  if (sumac->method == METHOD_LOR) PetscCall(LorFill(&sumac->lor, pc->pmat));
  PetscCall(sumac->cycle ? SetUpCycle(pc, diagonal) : SetUpInner(pc, is_new));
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
static PetscErrorCode GetSpace(Mat A, Space **space) {
  Space *spaces[2] = {NULL, NULL};

  PetscFunctionBegin;
  if (MatIsSumac(A)) PetscCall(MatSumacGetSpaces(A, spaces));
  if (spaces[SIDE_X] != spaces[SIDE_Y]) PetscCall(SpaceDestroy(&spaces[SIDE_X]));
  PetscCall(SpaceDestroy(&spaces[SIDE_Y]));
  *space = spaces[SIDE_X];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseMethod(PC pc, Space **space) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  PetscCall(GetSpace(pc->pmat, space));
  sumac->method = (Method)sumac->choices.type;
  if (*space || sumac->method == METHOD_ASSEMBLED) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FallBack(pc, METHOD_ASSEMBLED,
                     MatIsSumac(pc->pmat) ? "its matrix is neither the terms of one DM nor a block on their diagonal"
                                          : "its matrix is not of the type sumac"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the reason why multigrid cannot work, or NULL. An inner preconditioner of the user's is not questioned. */
static PetscErrorCode DiagnoseMultigrid(PC pc, bool is_new, Arrays *diagonal, const char **obstacle) {
  PC_Sumac *sumac = pc->data;
  PcDiagnosis *diagnosis = &sumac->diagnosis;
  PetscBool is_users;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, ((PetscObject)pc)->prefix, "-sumac_pc_type", &is_users));
  if (is_users || sumac->method == METHOD_DEFAULT) {
    *diagnosis = (PcDiagnosis){0};
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PcDiagnose(&sumac->queue, pc->pmat, is_new, diagnosis, diagonal));
  if (sumac->choices.type == PC_SUMAC_ASSEMBLED) PetscFunctionReturn(PETSC_SUCCESS);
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
  PetscCall(PcTry(pc, pc->pmat, ITERATIONS_WORTH_MULTIGRID, &converges));
  if (!converges) *obstacle = "its matrix is too far from symmetric for multigrid to converge";
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It changes with all that a method is built for. */
static PetscErrorCode HashMatrix(Mat A, uint64_t *signature) {
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &size, NULL));
  *signature = MatIsSumac(A) ? MatSumacHashOperators(A) : 0;
  PluginMix(signature, size);
  PluginMixString(signature, ((PetscObject)A)->type_name);
  *signature |= 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpOrFallBack(PC pc, bool is_new) {
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *space = NULL;
  PLUGIN_SCOPED_BY(ArraysDestroy) Arrays diagonal = {0};
  PC_Sumac *sumac = pc->data;
  const char *obstacle = NULL;

  PetscFunctionBegin;
  if (is_new) PetscCall(ChooseMethod(pc, &space));
  if (is_new) PetscCall(CreateMethod(pc, space));
  PetscCall(PluginDeviceFollowStream(sumac->queue.device));
  PetscCall(DiagnoseMultigrid(pc, is_new, &diagonal, &obstacle));
  if (!obstacle) PetscCall(SetUpMethod(pc, is_new, diagonal.first));
  if (!obstacle) PetscCall(CheckConvergence(pc, &obstacle));
  if (obstacle) {
    PetscCall(FallBack(pc, METHOD_DEFAULT, obstacle));
    PetscCall(CreateMethod(pc, NULL));
    PetscCall(SetUpMethod(pc, true, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is examined first, so that nothing is built or compiled for one that does not suit. */
static PetscErrorCode SetUpOrDecline(PC pc, bool is_new, bool *suits) {
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *space = NULL;
  PLUGIN_SCOPED_BY(ArraysDestroy) Arrays diagonal = {0};
  PC_Sumac *sumac = pc->data;
  const PcDiagnosis *diagnosis = &sumac->diagnosis;

  PetscFunctionBegin;
  *suits = false;
  if (is_new) PetscCall(GetSpace(pc->pmat, &space));
  if (is_new && !space) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(is_new ? OpenQueue(pc) : PluginDeviceFollowStream(sumac->queue.device));
  PetscCall(PcDiagnose(&sumac->queue, pc->pmat, is_new, &sumac->diagnosis, &diagonal));
  if (diagnosis->asymmetry > 0 || diagnosis->has_both_signs || diagnosis->has_zeros) PetscFunctionReturn(PETSC_SUCCESS);
  sumac->method = (Method)sumac->choices.type;
  if (is_new) PetscCall(CreateMethod(pc, space));
  PetscCall(SetUpMethod(pc, is_new, diagonal.first));
  *suits = !sumac->cycle || sumac->cycle->is_definite;
  if (*suits && is_new) PetscCall(PcTry(pc, pc->pmat, ITERATIONS_AS_DEFAULT, suits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nothing is left of a set-up that fails, and the next use begins anew. `suits` is NULL unless it may decline. */
static PetscErrorCode SetUp(PC pc, bool *suits) {
  PC_Sumac *sumac = pc->data;
  uint64_t signature;

  PetscFunctionBegin;
  PetscCall(HashMatrix(pc->pmat, &signature));
  if (sumac->cycle) CycleReviewSolves(sumac->cycle);
  const bool is_new = signature != sumac->signature;
  const PetscErrorCode code = suits ? SetUpOrDecline(pc, is_new, suits) : SetUpOrFallBack(pc, is_new);
  if (code) {
    pc->setupcalled = 0;
    PetscCall(PCReset_Sumac(pc));
  }
  PetscCall(code);
  sumac->signature = signature;
  if (sumac->cycle) sumac->cycle->use = (CycleUse){0};
  pc->failedreason = sumac->inner ? sumac->inner->failedreason : PC_NOERROR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Sumac(PC pc) { return SetUp(pc, NULL); }

/* What Sumac does not support, such as the diagonal on a periodic mesh of one cell, is a reason to decline. */
PetscErrorCode PCSumacSetUpIfSuited(PC pc, bool *suits) {
  PluginFailure failure;

  PetscFunctionBegin;
  PluginTry(&failure, SetUp(pc, suits));
  if (failure.code == PETSC_ERR_SUP)
    *suits = false;
  else
    PetscCall(PluginRaiseDeferred(PetscObjectComm((PetscObject)pc), false, &failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCPostSolve_Sumac(PC pc, KSP ksp, Vec b, Vec x) {
  Cycle *cycle = ((PC_Sumac *)pc->data)->cycle;

  (void)b, (void)x;
  if (!cycle || ksp->normtype == KSP_NORM_NONE || !(ksp->rnorm0 > 0 && ksp->rnorm > 0)) return PETSC_SUCCESS;
  cycle->use.iterations += (double)ksp->its;
  cycle->use.digits += fmax(log10(ksp->rnorm0) - log10(ksp->rnorm), 0);
  return PETSC_SUCCESS;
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

static PetscErrorCode ApplyToVectors(PC pc, SumacAction action, Vec x, Vec y) {
  PC_Sumac *sumac = pc->data;
  PC inner = sumac->inner;

  PetscFunctionBegin;
  PetscCall(PmgNoteRefill(&sumac->pmg, pc->pmat, sumac->cycle));
  if (sumac->cycle) PetscFunctionReturn(CycleApplyToVectors(sumac->cycle, action, x, y));
  PetscCall(PCSetReusePreconditioner(inner, pc->reusepreconditioner));
  const PetscErrorCode code = (action == SUMAC_TRANSPOSE ? PCApplyTranspose : PCApply)(inner, x, y);
  if (code) PetscCall(TakeBackVectors(inner, x, y));
  PetscCall(code);
  if (inner->failedreason) pc->failedreason = inner->failedreason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_Sumac(PC pc, Vec x, Vec y) { return ApplyToVectors(pc, SUMAC_PRODUCT, x, y); }

static PetscErrorCode PCApplyTranspose_Sumac(PC pc, Vec x, Vec y) { return ApplyToVectors(pc, SUMAC_TRANSPOSE, x, y); }

static PetscErrorCode ApplyToArrays(PC pc, SumacAction action, const SumacReal *x, SumacReal *y) {
  PC_Sumac *sumac = pc->data;

  PetscFunctionBegin;
  PetscCall(PmgNoteRefill(&sumac->pmg, pc->pmat, sumac->cycle));
  PluginCallLogged(PC_Apply, CycleApply(sumac->cycle, action, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCGetOnArrays_Sumac(PC pc, PcOnArrays *on_arrays) {
  PC_Sumac *sumac = pc->data;

  if (sumac->cycle) *on_arrays = (PcOnArrays){&sumac->queue, ApplyToArrays};
  return PETSC_SUCCESS;
}

static PetscErrorCode PCView_Sumac(PC pc, PetscViewer viewer) {
  const PC_Sumac *sumac = pc->data;
  PetscBool is_ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  if (!is_ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(viewer, "  method: %s\n",
                                   pc_type_names[!sumac->signature                 ? (Method)sumac->choices.type
                                                 : sumac->method == METHOD_DEFAULT ? METHOD_ASSEMBLED
                                                                                   : sumac->method]));
  PetscCall(PmgView(&sumac->pmg, viewer));
  if (sumac->cycle) PetscCall(CycleView(sumac->cycle, viewer));
  if (*sumac->foreign)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  PETSc runs the cycle, which is slower, since the option %s is given\n",
                                     sumac->foreign));
  if (sumac->inner) PetscCall(PCView(sumac->inner, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_Sumac(PC pc) {
  PetscFunctionBegin;
  PetscCall(PCReset_Sumac(pc));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, PC_ON_ARRAYS_KEY, NULL));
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
  pc->ops->postsolve = PCPostSolve_Sumac;
  pc->ops->destroy = PCDestroy_Sumac;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, PC_ON_ARRAYS_KEY, PCGetOnArrays_Sumac));
  PetscFunctionReturn(PETSC_SUCCESS);
}
