/** @file A short way to declare a term of nonlinear.h. */
#ifndef SUMAC_TESTS_PETSC_NONLINEAR_TERMS_H
#define SUMAC_TESTS_PETSC_NONLINEAR_TERMS_H

#include "support.h"

/** Each letter is an array, of field 0: u and g are the value and the gradient, r is the rate, v and f are outputs
 * against values and gradients, x, n, t, h, G and H are builtins, and a digit is an integral of that size. `term` may
 * be NULL. */
PetscErrorCode AddNonlinear(DM dm, const char form[], const char name[], SumacLinearity linearity, const char arrays[],
                            DMSumacTerm *term);
PetscErrorCode AddArrays(DMSumacTerm term, const char arrays[]);

/** Gives a local vector with Wave(), of a new DM on the same mesh with a scalar field of that degree. */
PetscErrorCode CreatePassive(DM dm, PetscInt degree, Vec *local);

/** The term `designed`, as the form "a". */
PetscErrorCode AddDesigned(DM dm, Vec passive);

/** Compares the product of A with central differences of the form's residual at u. */
PetscErrorCode ExpectDerivative(DM dm, const char form[], Vec u, Mat A);

#endif
