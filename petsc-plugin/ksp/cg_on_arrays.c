/* Conjugate gradients on the arrays of a preconditioner's device. b is copied there once, and x back once unless a
 * monitor or a convergence test may look at it. A cycle takes far longer than a wait, so no iterations are queued. */
#include "ksp/cg.h"

#include <petsc/private/kspimpl.h>

/* W is the preconditioned residual, and then the product with the direction. */
enum { X, R, P, W, NUM_ARRAYS };

typedef struct {
  KSP ksp;
  PcOnArrays pc;
  LinearMap *A;
  SumacAction action;
  PetscInt length;
  SumacReal *at[NUM_ARRAYS];
  CgRow rows[2]; /* The last and the present. */
} Solve;

static PetscErrorCode CopyVector(const Solve *s, Vec vec, AccessIntent intent, int array) {
  PetscFunctionBegin;
  PluginDefer(QueueGetFailure(s->pc.queue), AccessCopy(s->pc.queue->device, vec, intent, s->at[array]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Add(const Solve *s, PetscReal take, int from, PetscReal keep, int to) {
  return QueueCombine(s->pc.queue, s->length, take, s->at[from], NULL, keep, s->at[to]);
}

/* A norm that needs no preconditioner is tested first, which spares the last cycle. */
static PetscErrorCode PreconditionAndTest(Solve *s) {
  KSP ksp = s->ksp;
  const bool tests_first = ksp->normtype == KSP_NORM_UNPRECONDITIONED || ksp->normtype == KSP_NORM_NONE;
  SumacDots dots;

  PetscFunctionBegin;
  s->rows[0] = s->rows[1];
  if (tests_first) {
    PetscCall(QueueDot(s->pc.queue, s->length, s->at[R], s->at[R], &dots));
    PetscCall(CgTestResidual(ksp, &(CgRow){.rr = dots.uu}));
    if (ksp->reason || ksp->its == ksp->max_it) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(s->pc.apply(ksp->pc, s->action, s->at[R], s->at[W]));
  PetscCall(QueueDot(s->pc.queue, s->length, s->at[W], s->at[R], &dots));
  s->rows[1] = (CgRow){.zr = dots.uv, .zz = dots.uu, .rr = dots.vv};
  if (!tests_first) PetscCall(CgTestResidual(ksp, &s->rows[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Iterate(Solve *s) {
  KSP ksp = s->ksp;
  CgRow *row = &s->rows[1];
  bool has_x = !ksp->guess_zero;
  SumacDots dots;

  PetscFunctionBegin;
  PetscCall(PreconditionAndTest(s));
  while (!ksp->reason && ksp->its < ksp->max_it) {
    PetscCall(Add(s, 1, W, ksp->its > 0 ? row->zr / row[-1].zr : 0, P));
    PetscCall(LinearMapApplyOpen(s->pc.queue, s->A, s->action, SUMAC_OVERWRITE, s->at[P], s->at[W]));
    PetscCall(QueueDot(s->pc.queue, s->length, s->at[P], s->at[W], &dots));
    row->pw = dots.uv;
    PetscCall(CgReviewStep(ksp, row));
    if (ksp->reason) break;
    PetscCall(Add(s, row->zr / row->pw, P, has_x, X));
    PetscCall(Add(s, -row->zr / row->pw, W, 1, R));
    has_x = true;
    if (!CgRunsUnwatched(ksp)) PetscCall(CopyVector(s, ksp->vec_sol, ACCESS_WRITE, X));
    PetscCall(PreconditionAndTest(s));
  }
  if (!ksp->reason) ksp->reason = KSP_DIVERGED_ITS;
  if (has_x && CgRunsUnwatched(ksp)) PetscCall(CopyVector(s, ksp->vec_sol, ACCESS_WRITE, X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgSolveOnArrays(KSP ksp, PcOnArrays pc, CgOnArrays *cg) {
  Solve s = {.ksp = ksp, .pc = pc, .A = &cg->A, .action = ksp->transpose_solve ? SUMAC_TRANSPOSE : SUMAC_PRODUCT};
  Mat A;

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(pc.queue->device));
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  PetscCall(VecGetLocalSize(ksp->vec_rhs, &s.length));
  if (cg->arrays.device != pc.queue->device) PetscCall(CgOnArraysReset(cg));
  if (!cg->arrays.first) PetscCall(ArraysCreate(pc.queue, NUM_ARRAYS, s.length, &cg->arrays));
  PetscCall(LinearMapSetMat(&cg->A, A));
  for (int i = 0; i < NUM_ARRAYS; i++) s.at[i] = ArraysGet(&cg->arrays, i);
  PetscCall(CopyVector(&s, ksp->vec_rhs, ACCESS_READ, R));
  if (!ksp->guess_zero) {
    PetscCall(CopyVector(&s, ksp->vec_sol, ACCESS_READ, X));
    PetscCall(LinearMapApply(pc.queue, s.A, s.action, SUMAC_OVERWRITE, s.at[X], s.at[W]));
    PetscCall(Add(&s, -1, W, 1, R));
  }
  ksp->its = 0;
  const PetscErrorCode code = Iterate(&s);
  PetscCall(QueueCheck(pc.queue));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgOnArraysReset(CgOnArrays *cg) {
  PetscFunctionBegin;
  ArraysDestroy(&cg->arrays);
  PetscCall(LinearMapReset(&cg->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
