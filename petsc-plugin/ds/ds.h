/** @file Takes over the Jacobian and the residual of an application that describes its physics by PetscDS.
 *
 *  Its pointwise functions are traced into expression graphs, which become ordinary terms. One that cannot be traced is
 *  called on the host. */
#ifndef SUMAC_PLUGIN_DS_H
#define SUMAC_PLUGIN_DS_H

#include "ds/physics.h"
#include "ds/sampler.h"
#include "mat/mat.h"

/* ghosts.c */

typedef struct {
  uint64_t signature;
  Exchange *exchange; /* Between local vectors. */
  SumacRestriction take, subtract;
} GhostSum;

/** Readies a local vector for DMLocalToGlobal() to add, so that the sum has the same bits in every run. Collective. */
PetscErrorCode GhostSumApply(GhostSum *sum, DM dm, const PluginOptions *options, Vec F);
PetscErrorCode GhostSumDestroy(GhostSum *sum);

/* mass.c: each does what DMPlex's operation does, or fails on all ranks with no result. */

PetscErrorCode MassCreateMatrix(DM dm, const PluginOptions *options, Mat *mass);

/** Either result may be NULL. */
PetscErrorCode MassCreateLumped(DM dm, const PluginOptions *options, Vec *local, Vec *global);

/* plan.c */

/** How a residual or a matrix is computed. It lasts from one evaluation to the next. */
typedef struct {
  uint64_t signature; /* Of the integrals that it is for, or 0. */
  uint64_t domains;   /* IntegralsHash() of those. */
  int count;
  Physics *physics;                               /* Of each integral. */
  int num_verified;                               /* Evaluations since the functions were traced. */
  int num_changes;                                /* Of the kernels, that a guard has caused. */
  bool uses_host, has_escapes, leaves_boundaries; /* The same on all ranks. */
  char *notes;                                    /* For a viewer, in lines. */

  Form *form;    /* Starts with the main terms, */
  int num_terms; /* which are so many. */
  Form *storing;
  Operator *op; /* Of a residual's form, or of a matrix's storing one. */
} Plan;

/** What a DM that is taken over keeps. */
typedef struct {
  PluginOptions options;
  Refusals refusals;
  Sampler sampler;
  uint64_t coordinates; /* For CheckMesh(). */
  Plan residuals[2];    /* By whether they are explicit. */
  GhostSum ghost_sum;
  Vec work;                   /* Local. */
  PetscReal largest_residual; /* That a check has seen. Later ones are small only by cancellation. */
} Takeover;

/** Brings the plan up to date with the integrals, and marks in them what is left to the host or to PETSc. Collective.
 */
PetscErrorCode PlanUpdate(Plan *plan, Takeover *takeover, const PluginOptions *options, Integrals *integrals);

/** Gives the main terms the values of this evaluation. */
PetscErrorCode PlanBindTerms(const Plan *plan, const Integrals *integrals);

/** Follows an application of the plan's operator. If a point has left a trace, its function is refused, and the
 *  evaluation must be done `again`. Collective. */
PetscErrorCode PlanCheckEscapes(const Plan *plan, Takeover *takeover, const Integrals *integrals, bool *again);

PetscErrorCode PlanDestroy(Plan *plan);

/* notes.c */

/** Writes down how each function runs. */
PetscErrorCode PlanWriteNotes(Plan *plan, const Refusals *refusals, const Integrals *integrals);

/* jacobian.c and residual.c: each leaves its `integrals` to the caller, even on failure. Both are collective. */

/** Fills A, of any type, with all of a matrix but the boundaries that are left to PETSc. */
PetscErrorCode JacobianFill(Takeover *takeover, const State *state, const DsWanted *wanted, Integrals *integrals,
                            Mat A);

/** Adds the same of the residual to the local vector F. Fails before it changes F if Sumac cannot do all. */
PetscErrorCode ResidualAdd(Takeover *takeover, const State *state, Integrals *integrals, Vec F);

/* boundary.c */

/** Refuses faces that several ranks have, since PETSc's versions differ in which of them add the residual. */
PetscErrorCode BoundariesCheckResidual(const Integrals *integrals);

/** Each has PETSc add the boundaries that are left to it. Collective. */
PetscErrorCode BoundariesAddResidual(const Integrals *integrals, Vec F);

/** With two matrices, `which` is 0 for the Jacobian and 1 for its preconditioner. */
PetscErrorCode BoundariesAddJacobian(const Integrals *integrals, int num_matrices, int which, Mat A);

/* takeover.c */

/** Has the DM taken over with these options. One that is so already keeps its own, unless `replace_options`. */
PetscErrorCode TakeoverBegin(DM dm, const PluginOptions *options, bool replace_options);

/** Each does what PETSc's local callback does, by Sumac if the DM is taken over. Collective. */
PetscErrorCode TakeoverComputeJacobian(const State *state, Mat A, Mat B, void *context);
PetscErrorCode TakeoverComputeResidual(const State *state, Vec F, void *context);

/** Call it before a failure is left to PETSc, whose assembling would take far more memory than has just run out. */
PetscErrorCode TakeoverRaiseLackOfMemory(DM dm, const PluginFailure *failure);

/** PETSc's own evaluations. */
PetscErrorCode TakeoverCallPetscJacobian(const State *state, Mat A, Mat B, void *context);
PetscErrorCode TakeoverCallPetscResidual(const State *state, Vec F, void *context);

/* check.c */

/** Each prints how far a result is from PETSc's. A or B is NULL if Sumac has not filled it. Collective. */
PetscErrorCode CheckJacobian(const State *state, Mat A, Mat B, void *context);
PetscErrorCode CheckResidual(Takeover *takeover, const State *state, Vec F, void *context);

/** PETSc has no Jacobian to compare a derived one with, so this takes differences of its residual. */
PetscErrorCode CheckDerivedJacobian(const State *state, Mat A, void *context);

#endif
