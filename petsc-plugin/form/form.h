/** @file The terms that a user attaches to a DM, and the operators that are made from them. */
#ifndef SUMAC_PLUGIN_FORM_H
#define SUMAC_PLUGIN_FORM_H

#include "swarm/swarm.h"

typedef enum {
  ARGUMENT_INPUT,
  ARGUMENT_OUTPUT,
  ARGUMENT_PASSIVE,
  ARGUMENT_BUILTIN,
  ARGUMENT_STORED_INPUT,
  ARGUMENT_STORED_OUTPUT,
  ARGUMENT_ITEM_NUMBER, /* The place of the cell or face in the domain. */
  ARGUMENT_POINT_NUMBER
} ArgumentKind;

/** One array argument of a QFunction. */
typedef struct {
  ArgumentKind kind;
  DM dm; /* Of the field, and NULL where there is none. Referenced like `vec`, unless it is the term's own. */
  PetscInt field;
  SumacEvaluation evaluation;
  SumacBuiltin builtin;
  Vec vec;                 /* Passive or stored values. Referenced, unless the form is like PETSc's. */
  const SumacReal *values; /* Of a stored input that has no vector. On the host, and needed only during an update. */
  PetscInt stored_size;    /* The values at a point. */
  const Swarm *swarm;      /* The term's, where those are the values of */
  char *swarm_field;       /* this field of it. */
} Argument;

typedef struct Form Form;

struct _n_DMSumacTerm {
  Form *form;
  char *name;
  SumacQFunction model; /* The user's text as it was when the term was added. Each recipe has a copy. */
  char *source;         /* In its place, what Sumac wrote. */
  SumacLinearity linearity;
  size_t parameter_size;
  void *parameters;
  PlexSelection selection;
  Swarm *swarm;  /* Of a term at particles, */
  char *weights; /* and the field that weighs them, or NULL. */
  int num_arguments;
  Argument arguments[RECIPE_MAX_ARGUMENTS];
  DMSumacTerm next;
};

/** The device's copy of a passive or stored vector. */
typedef struct {
  const Argument *argument; /* The first that has the vector. */
  SumacSize length;
  SumacReal *array;
} Snapshot;

/** A residual reads a local vector, with its essential values. A matrix reads a global one, and leaves out the terms
 *  that have no input. Both write a global vector. The third use reads and writes local ones. */
typedef enum { FORM_RESIDUAL, FORM_MATRIX, FORM_LOCAL } FormUse;

/** A form as an operator, with what is needed to give it new values. Zeros stand for one that is not built yet. */
typedef struct {
  ParallelOperator *parallel;
  uint64_t signature; /* Of all that its structure depends on. */
  int num_terms;
  DMSumacTerm *terms; /* In the order of the recipe's QFunctions, which keep the parameters of the last update. */
  int num_snapshots;
  Snapshot *snapshots;
} FormOperator;

struct Form {
  DM dm; /* Outlives the form. */
  char *name;
  /* Sumac wrote its terms, which need no check, and integrates as PETSc does. They borrow their vectors and DMs, which
   * are set anew before each update. */
  bool like_petsc;
  DMSumacTerm terms;
  int64_t revision; /* New with each change to a term's structure, and unique in the process. */
  FormOperator residual;
  Form *next;
};

/* form.c */

/** Creates a form that no DM lists. */
PetscErrorCode FormCreateLikePetsc(DM dm, Form **form);
PetscErrorCode FormDestroy(Form **form);
PetscErrorCode FormRemoveTerms(Form *form);
void FormMarkChanged(Form *form);

/** Gives the first of the forms that the user has attached to the DM, or NULL. */
PetscErrorCode FormGetFirst(DM dm, Form **form);

PetscErrorCode FormGetOrCreate(DM dm, const char name[], Form **form);

/** Finds a form, and fails if the DM has none of that name. Logically collective. */
PetscErrorCode FormGet(DM dm, const char name[], Form **form);

/** Gives the options under the DM's prefix, which are read once. Collective. */
PetscErrorCode FormGetOptions(const Form *form, const PluginOptions **options);

/* term.c */

PetscErrorCode FormAddTerm(Form *form, const char name[], SumacLinearity linearity, DMSumacTerm *term);
PetscErrorCode TermDestroy(DMSumacTerm term);
PetscErrorCode TermAddArgument(DMSumacTerm term, Argument argument);

/** Restricts the term to one value of a label. */
PetscErrorCode TermSelectCells(DMSumacTerm term, DMLabel label, PetscInt value);

/** Gives the term the source that `write` prints. */
PetscErrorCode TermWriteSource(DMSumacTerm term, void (*write)(DMSumacTerm term, const void *context, FILE *source),
                               const void *context);

bool TermHasArgument(DMSumacTerm term, ArgumentKind kind);

/** Returns the argument whose field gives the term its quadrature, or NULL if the term has no field. */
const Argument *TermGetLeadingField(DMSumacTerm term);

/** Gives the term's quadrature on one of the mesh's shapes. A term with no field has that of the DM's field 0. */
PetscErrorCode TermGetRule(DMSumacTerm term, const PlexMesh *mesh, int shape, PlexRule *rule);

/** Counts the points of all the term's domains. */
PetscErrorCode TermCountPoints(DMSumacTerm term, const PlexMesh *mesh, const PlexDomains *domains, SumacSize *count);

/* cycles.c */

/** Call it before a term of `own` holds `vec`, whose DM is `*dm`. It sees to it that all three can still be freed, and
 *  may replace `*dm` by a DM with the same layout, which the term then holds in its place. Logically collective. */
PetscErrorCode PassiveAvoidCycle(DM own, Vec vec, DM *dm);

/* swarm_term.c */

/** Tells whether the form's matrix has a term at that swarm, or with NULL at any. */
bool FormMatrixHasSwarm(const Form *form, DM swarm);

/* compute.c */

/** Fills a matrix of any type. A `sumac` matrix has options of its own, and others take `options` or the DM's.
 * Collective. */
PetscErrorCode FormComputeMatrix(Form *form, const PluginOptions *options, PetscReal time, Mat A);

/* build.c */

/** Builds an operator that is zeros. Collective. */
PetscErrorCode FormOperatorBuild(Form *form, FormUse use, const PluginOptions *options, FormOperator *op);

/* operator.c */

/** Makes `op` the form as it is now, ready for `action`. It is built anew only if the form's structure has changed.
 *  After a failure it is empty. Collective. */
PetscErrorCode FormOperatorUpdate(Form *form, FormUse use, const PluginOptions *options, PetscReal time,
                                  SumacAction action, FormOperator *op);

/** Copies the stored outputs of the last application to their vectors. */
PetscErrorCode FormOperatorWriteStored(FormOperator *op);

/** Makes `op` empty. Collective. */
PetscErrorCode FormOperatorReset(FormOperator *op);

/* follow.c */

/** What a matrix was made from. It is an interpolation if it has a swarm, and otherwise a form's. */
typedef struct {
  DM dm;
  const char *form; /* The DM's. */
  PetscReal time;
  DM swarm;
  PetscInt field;
  SumacEvaluation evaluation;
} SwarmOrigin;

/** Has DMSumacUpdateSwarm() make the matrix again from `origin`, whose DMs it keeps. NULL ends that. */
PetscErrorCode SwarmFollow(Mat A, const SwarmOrigin *origin);

/* interpolation.c */

/** Gives a `sumac` matrix the size and the value of an interpolation. Collective. */
PetscErrorCode SwarmFillInterpolation(const SwarmOrigin *origin, Mat B);

#endif
