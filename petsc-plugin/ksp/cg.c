/* The KSP type `sumaccg`. It is PETSc's CG, with a solve of its own for the cases that can be fused. */
#include "ksp/steps.h"

#include <math.h>
#include <petsc/private/kspimpl.h>

static const char data_key[] = "SumacCG";

typedef struct {
  PetscErrorCode (*solve)(KSP), (*view)(KSP, PetscViewer), (*set_up)(KSP), (*destroy)(KSP); /* PETSc's. */
  CgSteps steps;
  Vec inverse_diagonal;
  const char *obstacle; /* What kept the last solve from being fused, or NULL. */
} KSP_SumacCG;

static PetscErrorCode GetCgData(KSP ksp, KSP_SumacCG **cg) {
  return PluginGetAttached((PetscObject)ksp, data_key, (void **)cg);
}

static PetscErrorCode FindObstacleToFusion(KSP ksp, const char **obstacle) {
  PetscFunctionBegin;
  *obstacle = NULL;
  if (ksp->chknorm >= 0 || CompatKspHasRareTest(ksp)) *obstacle = "the convergence test has special settings";
  if (ksp->calc_sings) *obstacle = "eigenvalues are estimated";
  PetscCall(KspFindObstacle(ksp, ksp->transpose_solve, obstacle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReleaseCgSteps(KSP_SumacCG *cg) {
  PetscFunctionBegin;
  PetscCall(CgStepsDestroy(&cg->steps));
  PetscCall(VecDestroy(&cg->inverse_diagonal));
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

/* Whether nobody looks at the solution between iterations, and the device can tell by itself when to stop. */
static bool RunsUnwatched(KSP ksp) {
  return ksp->numbermonitors == 0 && (ksp->converged == KSPConvergedDefault || ksp->converged == KSPConvergedSkip);
}

static CgTest MakeTest(KSP ksp) {
  const bool has_limits = ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE;

  return (CgTest){.zr = ksp->normtype == KSP_NORM_NATURAL,
                  .zz = ksp->normtype == KSP_NORM_PRECONDITIONED,
                  .rr = ksp->normtype == KSP_NORM_UNPRECONDITIONED,
                  .low = has_limits ? ksp->ttol : -1,
                  .high = has_limits ? ksp->divtol * ksp->rnorm0 : INFINITY};
}

static PetscErrorCode TestCgResidual(KSP ksp, const CgRow *row) {
  const CgTest test = MakeTest(ksp);
  const PetscReal norm = sqrt(fabs(test.zr * row->zr + test.zz * row->zz + test.rr * row->rr));

  PetscFunctionBegin;
  KSPCheckNorm(ksp, norm);
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall(ksp->converged(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BreakDown(KSP ksp, KSPConvergedReason reason, const char what[]) {
  PetscFunctionBegin;
  PetscCheck(!ksp->errorifnotconverged, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED,
             "sumac: CG diverged, since the %s is indefinite.", what);
  ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Goes through an iteration that the device has done, as PETSc's CG would have. */
static PetscErrorCode ReviewIteration(KSP ksp, const CgRow *row) {
  PetscFunctionBegin;
  ksp->its++;
  if (row->zr == 0) {
    ksp->reason = KSP_CONVERGED_ATOL;
  } else if (row->zr * row[-1].zr < 0) {
    PetscCall(BreakDown(ksp, KSP_DIVERGED_INDEFINITE_PC, "preconditioner"));
  } else if (row->pw == 0 || row->pw * row[-1].pw < 0) {
    PetscCall(BreakDown(ksp, KSP_DIVERGED_INDEFINITE_MAT, "matrix"));
  } else {
    KSPCheckDot(ksp, row->pw + row->zr / row->pw);
    PetscCall(TestCgResidual(ksp, row + 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Products that are queued past the end are wasted, so a queue takes half of what the rate so far leaves to do. */
static int CountToQueue(KSP ksp, const CgSteps *steps) {
  const double low = MakeTest(ksp).low, gained = log(ksp->rnorm0 / ksp->rnorm);
  double count = PetscMin(PetscMin(ksp->max_it - ksp->its, CG_MOST_QUEUED), 2.0 * (double)ksp->its);

  if (!steps->device->is_gpu || !RunsUnwatched(ksp)) return 1;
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

    PetscCall(CgStepsSetTest(steps, MakeTest(ksp)));
    for (int row = 0; row < count; row++) {
      PetscCall(KSP_MatMult(ksp, A, steps->p, steps->w));
      PetscCall(CgStepsFinishIteration(steps, row));
    }
    PetscCall(CgStepsGetRows(steps, count, &rows));
    for (int row = 0; row < count && !ksp->reason; row++) PetscCall(ReviewIteration(ksp, &rows[row]));
    PetscCall(CgStepsRewind(steps, count));
  }
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_SumacCG(KSP ksp) {
  const CgRow *rows = NULL;
  KSP_SumacCG *cg;

  PetscFunctionBegin;
  PetscCall(GetCgData(ksp, &cg));
  PetscCall(FindObstacleToFusion(ksp, &cg->obstacle));
  if (ksp->reason) cg->obstacle = "the preconditioner failed";
  if (!cg->obstacle) {
    PetscCall(StartCg(ksp, cg));
    PetscCall(CgStepsGetRows(&cg->steps, 0, &rows));
    if (!isfinite(rows->zr + rows->zz + rows->rr)) cg->obstacle = "the diagonal is singular or the residual not finite";
  }
  if (cg->obstacle) {
    PetscCall(PetscInfo(ksp, "unfused, since %s\n", cg->obstacle));
    PetscCall(cg->solve(ksp));
  } else {
    ksp->its = 0;
    PetscCall(TestCgResidual(ksp, rows));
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
  PetscCall(cg->set_up(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_SumacCG(KSP ksp, PetscViewer viewer) {
  PetscBool is_ascii;
  KSP_SumacCG *cg;

  PetscFunctionBegin;
  PetscCall(GetCgData(ksp, &cg));
  PetscCall(cg->view(ksp, viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  if (is_ascii) PetscCall(KspViewFusion(cg->obstacle, cg->steps.device, viewer));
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
