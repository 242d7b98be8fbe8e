/** @file What the two fused forms of conjugate gradients share. All functions are collective. */
#ifndef SUMAC_PLUGIN_KSP_CG_H
#define SUMAC_PLUGIN_KSP_CG_H

#include "algebra/algebra.h"
#include "ksp/steps.h"

/* review.c */

/** Tells whether nobody looks at the solution between iterations, and a device can tell by itself when to stop. */
bool CgRunsUnwatched(KSP ksp);
CgTest CgMakeTest(KSP ksp);

/** Counts the iteration of `row`, and sets the KSP's reason if it has no step to take. It reads the row before too. */
PetscErrorCode CgReviewStep(KSP ksp, const CgRow *row);

/** Logs, monitors and tests the residual with which `row` begins. */
PetscErrorCode CgTestResidual(KSP ksp, const CgRow *row);

/* cg_on_arrays.c */

/** What is kept from solve to solve. It starts as zeros. */
typedef struct {
  LinearMap A;
  Arrays arrays;
} CgOnArrays;

PetscErrorCode CgSolveOnArrays(KSP ksp, PcOnArrays pc, CgOnArrays *cg);
PetscErrorCode CgOnArraysReset(CgOnArrays *cg);

#endif
