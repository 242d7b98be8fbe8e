/** @file libCEED's operators as PETSc's matrices, and its p-multigrid. */
#ifndef SUMAC_BENCH_LIBCEED_H
#define SUMAC_BENCH_LIBCEED_H

#include "application.h"

#include <ceed.h>

/* Each file takes only some of the QFunctions. */
#pragma GCC diagnostic ignored "-Wunused-function"

#define CallCeed(...) PetscCheck((__VA_ARGS__) == 0, PETSC_COMM_SELF, PETSC_ERR_LIB, "libCEED failed")

/* libceed.c */

/** Vectors of one DM, as libCEED takes them. */
typedef struct {
  DM dm;
  Vec local;
  CeedVector lent; /* It has the array of `local` between the next two calls. */
  CeedMemType memory;
} PeerSide;

PetscErrorCode PeerSideCreate(Ceed ceed, DM dm, PeerSide *side);
PetscErrorCode PeerSideDestroy(PeerSide *side);
PetscErrorCode PeerSideLend(PeerSide *side);
PetscErrorCode PeerSideTakeBack(PeerSide *side);

/** y = op x, between global vectors. */
PetscErrorCode PeerMultiply(CeedOperator op, PeerSide *from, Vec x, PeerSide *to, Vec y);

/** Creates a shell matrix from vectors of one DM to those of another. */
PetscErrorCode PeerCreateShell(DM from, DM to, void *context, Mat *A);

#if PETSC_VERSION_LT(3, 24, 0)
#define PeerSetOperation(A, operation, function) MatShellSetOperation(A, operation, (void (*)(void))(function))
#else
#define PeerSetOperation(A, operation, function)                                                                       \
  MatShellSetOperation(A, operation, (PetscErrorCodeFn *)(void (*)(void))(function))
#endif

/* libceed_multigrid.c */

typedef struct PeerMultigrid PeerMultigrid;

/** Gives `ksp` the application's Jacobian by libCEED, with p-multigrid whose last level is GAMG on a matrix of that
 * type.
 */
PetscErrorCode PeerMultigridCreate(const Setting *problem, const Application *app, const char backend[], MatType aij,
                                   KSP ksp, PeerMultigrid **multigrid);

/** Stores the coefficients at the state, and assembles the last level. */
PetscErrorCode PeerMultigridFill(PeerMultigrid *multigrid, Vec state);
PetscErrorCode PeerMultigridDestroy(PeerMultigrid **multigrid);

#endif
