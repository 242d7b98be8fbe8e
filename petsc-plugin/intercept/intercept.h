/** @file All that replaces a part of PETSc. docs/intercepts.md says what and why. Only the files at the top use it. */
#ifndef SUMAC_PLUGIN_INTERCEPT_INTERCEPT_H
#define SUMAC_PLUGIN_INTERCEPT_INTERCEPT_H

#include "sys/errors.h"

/* preconditioners.c */

/** Lets those of PETSc's preconditioners that take a matrix for AIJ work on a `sumac` matrix. */
PetscErrorCode InterceptPreconditioners(void);

/** Registers `replacement` for a type of PC, if PETSc has that, and keeps what was registered before in `own`. */
PetscErrorCode InterceptConstructor(PCType type, PetscErrorCode (*replacement)(PC), PetscFunctionList *own);

/* bddc.c */

/** Gives BDDC a `sumac` matrix as MATIS. */
PetscErrorCode InterceptBddc(void);

/* default.c */

/** Lets `sumac` stand in for PETSc's default preconditioner. It comes after InterceptPreconditioners(). */
PetscErrorCode InterceptDefaultPreconditioner(void);

/* aij_users.c */

/** The same for its colorings, its orderings and its implicit Runge-Kutta methods. */
PetscErrorCode InterceptAijUsers(void);

/* steppers.c */

/** Lets explicit and split time steppers take the callbacks of DMSumacSetTSForm(). */
PetscErrorCode InterceptSteppers(void);

/* dm.c */

/** From now on the DM builds no sparsity graph for a `sumac` matrix, and is taken over once it has chosen Sumac. */
PetscErrorCode InterceptDM(DM dm);
PetscErrorCode InterceptNewDMs(void);

/* forest.c */

/** The same for DMForests, where PETSc has p4est. */
PetscErrorCode InterceptNewForests(void);

/* projections.c */

/** Notes PETSc's own routines for projections, L2 differences and essential values, from a DMPlex that is new. */
PetscErrorCode InterceptLearnProjections(DM model);

/** Puts Sumac's in front of them, if the DM has got PETSc's since the last call. */
PetscErrorCode InterceptProjections(DM dm);

/* mass.c: the same two for its mass matrices. */

void InterceptLearnMass(DM model);
void InterceptMass(DM dm);

/* callbacks.c */

/** Watches a DM, and takes over its callbacks of SNES and TS at their first call after it has chosen Sumac. */
PetscErrorCode InterceptCallbacks(DM dm);

/** Takes them over now, since the DM has made the sumac matrix A. */
PetscErrorCode InterceptCallbacksForMatrix(DM dm, Mat A);

#endif
