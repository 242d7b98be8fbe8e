/** @file What the tests of the preconditioner `sumac` share. */
#ifndef SUMAC_TESTS_PETSC_SOLVING_H
#define SUMAC_TESTS_PETSC_SOLVING_H

#include "support.h"

/** The last is mostly tested apart, since it is only as good as algebraic multigrid at a high degree. */
enum { PMG, LOR, NUM_METHODS, ASSEMBLED = NUM_METHODS };

/** A matrix has under this name a null space that the solver is not told of. */
extern const char undetermined_key[];

PetscErrorCode CreateLaplacian(MeshSpec spec, PetscInt degree, bool prescribed, Mat *A);

/** CG to 1e-8, unless the options say otherwise. */
PetscErrorCode CreateSolver(Mat A, int method, KSP *ksp);

/** Each solves for a known x, in at most so many iterations. */
PetscErrorCode ExpectSolved(KSP ksp, PetscInt most);
PetscErrorCode ExpectMethod(Mat A, int method, PetscInt most);

PetscErrorCode ExpectInSolversView(KSP ksp, const char words[], bool has);

/* constraints.c. Both destroy the DM. */

/** Compares `transport` in all its forms, attached and taken over, with PETSc's assembly. */
PetscErrorCode ExpectPetscsOnConstraints(DM *dm);

/** Gives the iterations of CG with `pmg`. */
PetscErrorCode CountCycles(DM *dm, const char form[], PetscInt *iterations);

#endif
