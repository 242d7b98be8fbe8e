/* The KSP type `sumaccg`. It is PETSc's CG, with a solve of its own for the cases that can be fused. */
#include "ksp/cg.h"

#include <math.h>
#include <petsc/private/kspimpl.h>

static const char data_key[] = "SumacCG";

typedef struct {
  PetscErrorCode (*solve)(KSP), (*view)(KSP, PetscViewer), (*set_up)(KSP), (*destroy)(KSP); /* PETSc's. */
  bool has_vectors; /* Those of PETSc's set-up, which a solve on arrays does without. */
  CgSteps steps;
  Vec inverse_diagonal;
  CgOnArrays on_arrays;
  PluginDevice *device; /* Of the last fused solve. */
  const char *obstacle; /* What kept the last solve from being fused, or NULL. */
} KSP_SumacCG;

static PetscErrorCode GetCgData(KSP ksp, KSP_SumacCG **cg) {
  return PluginGetAttached((PetscObject)ksp, data_key, (void **)cg);
}

static PetscErrorCode FindObstacleToFusion(KSP ksp, PcOnArrays *on_arrays, const char **obstacle) {
  PetscFunctionBegin;
  *obstacle = NULL;
  if (ksp->chknorm >= 0 || CompatKspHasRareTest(ksp)) *obstacle = "the convergence test has special settings";
  if (ksp->calc_sings) *obstacle = "eigenvalues are estimated";
  PetscCall(KspFindObstacle(ksp, on_arrays, obstacle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReleaseCgSteps(KSP_SumacCG *cg) {
  PetscFunctionBegin;
  PetscCall(CgStepsDestroy(&cg->steps));
  PetscCall(VecDestroy(&cg->inverse_diagonal));
  PetscCall(CgOnArraysReset(&cg->on_arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartCg(KSP ksp, KSP_SumacCG *cg) {
  CgSteps *steps = &cg->steps;
  VecType type;
  Mat A;

  PetscFunctionBegin;
  if (!cg->inverse_diagonal) {
    PetscCall(ReleaseCgSteps(cg));
    PetscCall(VecGetType(ksp->work[0], &type));
    PetscCall(CgStepsCreate(PetscObjectComm((PetscObject)ksp), type, steps));
    PetscCall(VecDuplicate(ksp->work[0], &cg->inverse_diagonal));
  }
  steps->x = ksp->vec_sol;
  steps->w = ksp->work[0];
  steps->z = ksp->work[1];
  steps->p = ksp->work[2];
  steps->inverse_diagonal = cg->inverse_diagonal;
  PetscCall(VecSet(steps->w, 1));
  PetscCall(PCApply(ksp->pc, steps->w, steps->inverse_diagonal));
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  if (ksp->guess_zero) {
    PetscCall(VecCopy(ksp->vec_rhs, steps->w));
  } else {
    PetscCall(KSP_MatMult(ksp, A, steps->x, steps->w));
    PetscCall(VecAYPX(steps->w, -1, ksp->vec_rhs));
  }
  PetscCall(CgStepsStart(steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Products that are queued past the end are wasted, so a queue takes half of what the rate so far leaves to do. */
static int CountToQueue(KSP ksp, const CgSteps *steps) {
  const double low = CgMakeTest(ksp).low, gained = log(ksp->rnorm0 / ksp->rnorm);
  double count = PetscMin(PetscMin(ksp->max_it - ksp->its, CG_MOST_QUEUED), 2.0 * (double)ksp->its);

  if (!steps->device->is_gpu || !CgRunsUnwatched(ksp)) return 1;
  if (low > 0 && gained > 0) count = fmin(count, 0.5 * (double)ksp->its * log(ksp->rnorm / low) / gained);
  return count > 1 ? (int)count : 1;
}

static PetscErrorCode IterateFused(KSP ksp, CgSteps *steps) {
  const CgRow *rows;
  Mat A;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  while (!ksp->reason && ksp->its < ksp->max_it) {
    const int count = CountToQueue(ksp, steps);

    PetscCall(CgStepsSetTest(steps, CgMakeTest(ksp)));
    for (int row = 0; row < count; row++) {
      PetscCall(ksp->transpose_solve ? KSP_MatMult(ksp, A, steps->p, steps->w)
                                     : MatSumacMultOpen(A, steps->device, steps->p, steps->w, &steps->open));
      PetscCall(CgStepsFinishIteration(steps, row));
    }
    PetscCall(CgStepsGetRows(steps, count, &rows));
    for (int row = 0; row < count && !ksp->reason; row++) {
      PetscCall(CgReviewStep(ksp, &rows[row]));
      if (!ksp->reason) PetscCall(CgTestResidual(ksp, &rows[row + 1]));
    }
    PetscCall(CgStepsRewind(steps, count));
  }
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_SumacCG(KSP ksp) {
  const CgRow *rows = NULL;
  PcOnArrays pc = {0};
  KSP_SumacCG *cg;

  PetscFunctionBegin;
  PetscCall(GetCgData(ksp, &cg));
  PetscCall(FindObstacleToFusion(ksp, &pc, &cg->obstacle));
  if (ksp->reason) cg->obstacle = "the preconditioner failed";
  if (!cg->obstacle && pc.queue) {
    cg->device = pc.queue->device;
    PetscFunctionReturn(CgSolveOnArrays(ksp, pc, &cg->on_arrays));
  }
  if (!cg->has_vectors) PetscCall(cg->set_up(ksp));
  cg->has_vectors = true;
  if (!cg->obstacle) {
    PetscCall(StartCg(ksp, cg));
    cg->device = cg->steps.device;
    PetscCall(CgStepsGetRows(&cg->steps, 0, &rows));
    if (!isfinite(rows->zr + rows->zz + rows->rr)) cg->obstacle = "the diagonal is singular or the residual not finite";
  }
  if (cg->obstacle) {
    PetscCall(PetscInfo(ksp, "unfused, since %s\n", cg->obstacle));
    PetscCall(cg->solve(ksp));
  } else {
    ksp->its = 0;
    PetscCall(CgTestResidual(ksp, rows));
    PetscCall(IterateFused(ksp, &cg->steps));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vectors may be of another size or type from here on. */
static PetscErrorCode KSPSetUp_SumacCG(KSP ksp) {
  KSP_SumacCG *cg;

  PetscFunctionBegin;
  PetscCall(GetCgData(ksp, &cg));
  PetscCall(ReleaseCgSteps(cg));
  cg->has_vectors = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_SumacCG(KSP ksp, PetscViewer viewer) {
  PetscBool is_ascii;
  KSP_SumacCG *cg;

  PetscFunctionBegin;
  PetscCall(GetCgData(ksp, &cg));
  PetscCall(cg->view(ksp, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  if (is_ascii) PetscCall(KspViewFusion(cg->obstacle, cg->device, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyData(CompatContents contents) {
  KSP_SumacCG *cg = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(ReleaseCgSteps(cg));
  PetscCall(PetscFree(cg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_SumacCG(KSP ksp) {
  KSP_SumacCG *cg;

  PetscFunctionBegin;
  PetscCall(GetCgData(ksp, &cg));
  PetscCall(cg->destroy(ksp));
  PetscCall(PetscObjectCompose((PetscObject)ksp, data_key, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPCreate_SumacCG(KSP ksp) {
  static const char *const trust_region[] = {"KSPCGSetRadius_C", "KSPCGSetObjectiveTarget_C", "KSPCGGetObjFcn_C"};
  PetscErrorCode (*create_cg)(KSP);
  KSP_SumacCG *cg;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(KSPList, KSPCG, &create_cg));
  PetscCall(create_cg(ksp));
  /* With these gone, a caller treats the type as any other that knows of no trust region. */
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(trust_region); i++)
    PetscCall(PetscObjectComposeFunction((PetscObject)ksp, trust_region[i], NULL));
  PetscCall(PluginCallocSmall(1, &cg));
  PetscCall(PluginAttach((PetscObject)ksp, data_key, cg, DestroyData));
  *cg = (KSP_SumacCG){
      .solve = ksp->ops->solve, .view = ksp->ops->view, .set_up = ksp->ops->setup, .destroy = ksp->ops->destroy};
  ksp->ops->solve = KSPSolve_SumacCG;
  ksp->ops->view = KSPView_SumacCG;
  ksp->ops->setup = KSPSetUp_SumacCG;
  ksp->ops->destroy = KSPDestroy_SumacCG;
  ksp->ops->buildresidual = KSPBuildResidualDefault;
  PetscFunctionReturn(PETSC_SUCCESS);
}
