/** @file An application that knows only PetscDS, with its results by Sumac and by PETSc. */
#ifndef SUMAC_TESTS_PETSC_APPLICATION_H
#define SUMAC_TESTS_PETSC_APPLICATION_H

#include "pointwise.h"
#include "support.h"

#include <petscts.h>

/* SNES for a steady application, and otherwise TS. */
typedef struct {
  DM dm;
  SNES snes;
  TS ts;
  Mat ours[2], petscs[2]; /* The Jacobian and the preconditioner, which may be one. */
  Vec u, rate;
  PetscReal time, shift;
} Application;

extern const Test region_tests[], trace_tests[], traced_face_tests[], untraced_tests[];

/** Both take the DM. After the second, Sumac may neither assemble nor leave the residual to PETSc. */
PetscErrorCode StartLeniently(DM dm, bool in_time, bool two_matrices, Application *app);
PetscErrorCode Start(DM dm, bool in_time, bool two_matrices, Application *app);
PetscErrorCode End(Application *app);

PetscErrorCode EvaluateJacobian(const Application *app, Mat *mats);
PetscErrorCode EvaluateResidual(const Application *app, Vec F);
PetscErrorCode PetscsResidual(const Application *app, Vec F);

PetscErrorCode ExpectPetscsResidual(const Application *app);
PetscErrorCode ExpectAsPetsc(Application *app, bool with_residual);

/** Does all that for a steady application, and destroys the DM. */
PetscErrorCode ExpectSteadyAsPetsc(DM dm);

/** Expects PETSc's own results, with a preconditioner matrix that has become AIJ, and destroys the DM. */
PetscErrorCode ExpectFallback(DM dm, bool two_matrices);

/** Gives a DM in 2D a constant auxiliary field of two components and a quadratic one, with 3 points a direction. */
PetscErrorCode SetAux(DM dm, PetscReal time);

/** A scalar space with SetReferenceHeat(). */
PetscErrorCode CreateHeat(MeshSpec spec, PetscScalar conductivity, DM *dm);

#endif
