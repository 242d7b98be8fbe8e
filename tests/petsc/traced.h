/** @file What the tests of traced functions share. */
#ifndef SUMAC_TESTS_PETSC_TRACED_H
#define SUMAC_TESTS_PETSC_TRACED_H

#include "application.h"

typedef void ResidualFn(RESIDUAL);
typedef void JacobianFn(JACOBIAN);

ResidualFn Gradient;
JacobianFn Identity3;

/** A Laplacian in 2D with a reaction. */
PetscErrorCode StartReaction(ResidualFn *f0, JacobianFn *g0, Application *app);

/** The residual comes first, so that the Jacobian's view knows of it. */
PetscErrorCode Compare(Application *app);

/** Expects rank 0's view of the Jacobian to have these words, or not to. */
PetscErrorCode ExpectInView(const Application *app, const char words[], bool has);
PetscErrorCode ExpectAllTraced(const Application *app);

/** Those of whole vectors, between the host and a GPU. */
double CountCopiedBytes(void);

#endif
