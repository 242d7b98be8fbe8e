/** @file Takes over the Jacobian and the residual of an application that describes its physics by PetscDS.
 *
 *  A kernel on the CPU, the sampler, evaluates the fields at each point and calls the application's pointwise functions
 *  there. That gives the residual at once. For the Jacobian it gives coefficients, which a generated QFunction applies.
 */
#ifndef SUMAC_PLUGIN_DS_H
#define SUMAC_PLUGIN_DS_H

#include "mat/mat.h"

#include <petscds.h>

enum { DS_MAX_FIELDS = 8, DS_MAX_PARAMETERS = 256 };

/* structure.c */

/** One entry of the matrix D at a point, between a test jet and a trial jet. The jets are the values of all components,
 *  and then their gradients. */
typedef struct {
  int row, column;
  bool is_coupling; /* Between two fields, or between a value and a gradient, whose units differ. */
  int diagonals[2]; /* Unless so: the entries (row, row) and (column, column). Otherwise -1. */
  int leader, sign; /* At every point it is `sign` times its leader, which is no later entry. -1 for zero. */

  /* Of a leader: */
  bool varies, is_new;
  int old_leader;  /* If it is new at this point. */
  SumacReal value; /* At the first point of this evaluation. */
  int place;       /* Among the stored values if it varies, and otherwise among the parameters. */
} Entry;

/** Which entries of D are zero, equal or constant, at all the points and in all the evaluations so far. */
typedef struct {
  int count;
  Entry *entries;
  int num_stored, num_parameters;
  bool has_point; /* This evaluation has seen one. */
  bool has_grown; /* Since the places were last given out. */
} Structure;

/** Starts as all zeros. The caller sets each entry's jets, and then calls StructureFindDiagonals(). */
PetscErrorCode StructureCreate(int count, Structure *structure);
PetscErrorCode StructureFindDiagonals(Structure *structure, int num_jets);

/** Makes the structure general enough for one more point. */
void StructureObserve(Structure *structure, const SumacReal values[]);

/** Gives each leader its place. */
void StructurePlace(Structure *structure);

/* integral.c */

/** Which of the weak form's functions are meant. */
typedef enum { DS_RESIDUAL, DS_JACOBIAN, DS_PRECONDITIONER } DsPart;

/** A pointwise function, and where its results go. */
typedef struct {
  void (*function)(void);
  int test, trial;
  int at, end; /* Among the results. Calls are in the order of these. */
} Call;

/** A region, as PETSc would integrate over it. It borrows all from the DM, and lasts for one evaluation. */
typedef struct {
  PetscDS ds;
  PetscWeakForm form;
  DMLabel label; /* With the value, the key of the functions too. */
  PetscInt value;
  int cell_dim;
  PetscInt dim; /* Of the space. */
  PetscInt num_fields, fields[DS_MAX_FIELDS], *offsets, *gradient_offsets;
  Vec aux;
  DM aux_dm;
  PetscInt num_aux_fields, *aux_offsets, *aux_gradient_offsets;

  /* What a visit does. */
  DsPart part;
  bool has_rates;
  PetscReal time, shift;
  PetscInt num_constants;
  const PetscScalar *constants;
  int num_calls, num_results;
  Call *calls;
  SumacReal *results; /* The list's. Those of the dynamic Jacobian, which the shift multiplies, follow the others. */
  Structure *structure;
  SumacReal *stored; /* [cell][stored value][point], or NULL. */
  int num_points;
} Integral;

typedef struct {
  int count;
  Integral *at;
  SumacReal *results; /* For one visit to any of them. */
} Integrals;

/** Lists the DM's regions, and refuses what Sumac cannot take. Destroy the result even on failure. */
PetscErrorCode IntegralsCreate(DM dm, Integrals *integrals);
PetscErrorCode IntegralsDestroy(Integrals *integrals);

/** Chooses the functions that visits call. For a matrix, `structure` is made anew unless it has their entries. */
PetscErrorCode IntegralChooseCalls(Integral *integral, DsPart part, Structure *structure);

/** What the sampler calls at each point, with an Integral as `context`. `in` holds u, its gradient, its rate if there
 * is one, the auxiliary fields, their gradients, the position, det J, the cell and the point. `out` holds f0 and then
 * f1. */
void IntegralVisit(void *context, const SumacReal in[], SumacReal out[]);

/** Adds a term over the integral's domain, whose source and arguments are left to the caller. */
PetscErrorCode IntegralAddTerm(const Integral *integral, Form *form, const char name[], SumacLinearity linearity,
                               Term **term);

/* differences.c: each refuses what PETSc would do otherwise than Sumac. */

/** For one region, when a residual or a matrix is asked for. */
PetscErrorCode CheckRegion(DM dm, const Integral *integral);
PetscErrorCode CheckPrinting(DM dm, const Integral *integral);

/** For the forms of the regions and the boundaries, when the Jacobian is also its own preconditioner or is not. */
PetscErrorCode CheckPreconditionerForms(DM dm, bool is_one_matrix);

/** `passed` starts as 0, and spares the work for as long as nothing changes. Collective. */
PetscErrorCode CheckCoordinateField(DM dm, uint64_t *passed);

/* sampler.c */

/** The arguments of one of PETSc's local callbacks. */
typedef struct {
  DM dm;
  Vec u, rate; /* Local. The second is NULL outside of TS. */
  PetscReal time, shift;
} State;

typedef struct {
  Form *form;
  Operator *op;
  uint64_t signature;
  uint64_t coordinates; /* For CheckCoordinateField(). */
  Vec scratch;
} Sampler;

/** Makes the sampler ready to visit `integrals` at `state`. Collective. */
PetscErrorCode SamplerUpdate(Sampler *sampler, const PluginOptions *options, const State *state, Integrals *integrals);

/** Visits all points, and adds the residual to the local vector `F`, which may be NULL. */
PetscErrorCode SamplerRun(Sampler *sampler, const State *state, Vec F);

PetscErrorCode SamplerDestroy(Sampler *sampler);

/* jacobian.c */

/** What a DM that is taken over keeps. */
typedef struct {
  PluginOptions options;
  Sampler sampler;
  PetscReal largest_residual; /* That a check has seen. Later ones are small only by cancellation. */
} Takeover;

/** Fills A, of any type, with the cells' part of the Jacobian or of its preconditioner. Collective. */
PetscErrorCode JacobianFill(Takeover *takeover, const State *state, DsPart part, Mat A);

/* residual.c */

/** Adds the integrals over cells to the local vector F. Fails before it changes F if Sumac cannot do all. Collective.
 */
PetscErrorCode ResidualAddCells(Takeover *takeover, const State *state, Vec F);

/* boundary.c */

/** Refuses faces that several ranks have, since PETSc's versions differ in which of them add the residual. */
PetscErrorCode BoundariesCheckResidual(DM dm);

/** Each follows an evaluation over the cells by `sampler`. */
PetscErrorCode BoundariesAddResidual(const Sampler *sampler, const State *state, Vec F);

/** `targets` are the Jacobian and the preconditioner, of which one may be NULL. Collective. */
PetscErrorCode BoundariesAddJacobian(const Sampler *sampler, const State *state, Mat targets[2]);

/* takeover.c */

/** Has the DM taken over with these options. One that is so already keeps its own, unless `replace_options`. */
PetscErrorCode TakeoverBegin(DM dm, const PluginOptions *options, bool replace_options);

/** Each does what PETSc's local callback does, by Sumac if the DM is taken over. Collective. */
PetscErrorCode TakeoverComputeJacobian(const State *state, Mat A, Mat B, void *context);
PetscErrorCode TakeoverComputeResidual(const State *state, Vec F, void *context);

/** PETSc's own evaluations. */
PetscErrorCode TakeoverCallPetscJacobian(const State *state, Mat A, Mat B, void *context);
PetscErrorCode TakeoverCallPetscResidual(const State *state, Vec F, void *context);

/* check.c */

/** Each prints how far a result is from PETSc's. A or B is NULL if Sumac has not filled it. Collective. */
PetscErrorCode CheckJacobian(const State *state, Mat A, Mat B, void *context);
PetscErrorCode CheckResidual(Takeover *takeover, const State *state, Vec F, void *context);

#endif
