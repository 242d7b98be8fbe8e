/** @file What is computed from an attached form at a state: residuals, Jacobians, integrals and gradients, for a
 * program and for PETSc's solvers. All functions are collective. */
#ifndef SUMAC_PLUGIN_EVALUATE_EVALUATE_H
#define SUMAC_PLUGIN_EVALUATE_EVALUATE_H

#include "derive/derive.h"
#include "mat/mat.h"

#include <petscts.h>

/* state.c */

/** Local vectors with their essential values, which it borrows from the DM. It starts as zeros. */
typedef struct {
  DM dm;
  PetscReal time;
  Vec u, rate; /* Either may be NULL. */
} LocalState;

#define LOCAL_STATE(name) PLUGIN_SCOPED_BY(LocalStateDestroy) LocalState name = {0}

/** Fails unless `vec`, which is called `name`, is a global vector of the form's DM. */
PetscErrorCode FormCheckVector(const Form *form, Vec vec, const char name[]);

/** Fails if the form has a rate. */
PetscErrorCode FormCheckSteady(const Form *form);

/** Takes u from the global vector U, or zeros for NULL. */
PetscErrorCode LocalStateCreate(DM dm, PetscReal time, Vec U, LocalState *state);

/** The same for a form that is not in time, and so must have no rate. It checks U, and leaves u NULL if no term reads
 *  it. */
PetscErrorCode LocalStateCreateSteady(const Form *form, PetscReal time, Vec U, LocalState *state);

/** Takes the rate likewise. It gets the essential rates unless `time_step` is 0. */
PetscErrorCode LocalStateSetRate(LocalState *state, Vec U_t, PetscReal time_step);
PetscErrorCode LocalStateDestroy(LocalState *state);

/* residual.c */

/** Lends the form's operator for that use, with the values of the state. The DM keeps it under `key`. */
PetscErrorCode EvaluateGetOperator(Form *form, FormUse use, const char key[], const LocalState *state, Operator **op);

/** `F` is a global vector for FORM_RESIDUAL, and a local one for FORM_LOCAL. */
PetscErrorCode EvaluateResidual(Form *form, FormUse use, const LocalState *state, SumacMode mode, Vec F);

/* jacobian.c */

/** Fills A with a linearization of the form at a state. It is zero if that has no term. */
PetscErrorCode EvaluateLinearization(const Form *form, Linearization *linearization, const LocalState *state, Mat A);

/** The same for the derivative by u plus `shift` times that by the rate. */
PetscErrorCode EvaluateJacobian(const Form *form, const LocalState *state, PetscReal shift, Mat A);

/** Lists those of a solver's two matrices that are to be filled. One that only differences is assembled instead. */
PetscErrorCode EvaluateChooseMatrices(Mat A, Mat B, Mat chosen[2], int *count);

/** With -mat_sumac_check, prints how far A is from differences of a steady form's residual. */
PetscErrorCode EvaluateCheckJacobian(Form *form, PetscReal time, Vec U, Mat A);

/* mass.c */

/** Creates a `sumac` matrix for the DM's vectors, whatever its own type of matrix. */
PetscErrorCode MassMatrixCreate(const Form *form, Mat *M);

/** Creates a solver of full accuracy for that matrix, once it is filled. Its prefix is that of `owner`, and then
 *  `sumac_mass_`. */
PetscErrorCode MassSolverCreate(PetscObject owner, Mat M, KSP *ksp);

/* inverse_mass.c */

/** It starts as zeros. */
typedef struct {
  int64_t mass;         /* The operator that it was made for, or 0 if that is not discontinuous. */
  bool is_exact;        /* Otherwise it is a preconditioner. */
  Operator *op, *plain; /* The inverse, and the mass, with no coefficient. */
  Vec scaling, work;
} InverseMass;

/** For a mass matrix that has just been filled. */
PetscErrorCode InverseMassUpdate(Mat M, InverseMass *inverse);

/** The two vectors may be the same. */
PetscErrorCode InverseMassApply(const InverseMass *inverse, Vec b, Vec x);
PetscErrorCode InverseMassReset(InverseMass *inverse);

/* explicit.c */

/** Replaces r by M⁻¹ r, where M is the derivative of the form by the rate. It may overwrite the state's rate. */
PetscErrorCode ExplicitSolveMass(TS ts, Form *form, const LocalState *state, bool is_lumped, Vec r);

/** Tells whether the options ask for a lumped one. */
PetscErrorCode ExplicitWantsLumping(TS ts, bool *wants);

/* ts.c */

/** Tells whether the stepper's DM has the callbacks of DMSumacSetTSForm(). */
PetscErrorCode TsHasForm(TS ts, bool *has);

/** Tells whether such a stepper treats one of its forms explicitly, and the other implicitly. */
PetscErrorCode TsIsSplit(TS ts, bool *is_split);

/** While a stepper is named here, it takes its implicit function for the rate of an explicit stage. Returns the last.
 *  Not collective. */
TS TsMarkExplicitStage(TS ts);

#endif
