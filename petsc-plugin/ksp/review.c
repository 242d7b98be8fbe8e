/* The decisions of PETSc's CG, made from the scalars of a fused one. */
#include "ksp/cg.h"

#include <petsc/private/kspimpl.h>

bool CgRunsUnwatched(KSP ksp) {
  return ksp->numbermonitors == 0 && (ksp->converged == KSPConvergedDefault || ksp->converged == KSPConvergedSkip);
}

CgTest CgMakeTest(KSP ksp) {
  const bool has_limits = ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE;

  return (CgTest){.zr = ksp->normtype == KSP_NORM_NATURAL,
                  .zz = ksp->normtype == KSP_NORM_PRECONDITIONED,
                  .rr = ksp->normtype == KSP_NORM_UNPRECONDITIONED,
                  .low = has_limits ? ksp->ttol : -1,
                  .high = has_limits ? ksp->divtol * ksp->rnorm0 : INFINITY};
}

PetscErrorCode CgTestResidual(KSP ksp, const CgRow *row) {
  const CgTest test = CgMakeTest(ksp);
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

PetscErrorCode CgReviewStep(KSP ksp, const CgRow *row) {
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
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
