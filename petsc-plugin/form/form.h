/** @file The terms that a user attaches to a DM, and the operators that are made from them. */
#ifndef SUMAC_PLUGIN_FORM_H
#define SUMAC_PLUGIN_FORM_H

#include "parallel/parallel.h"
#include "plex/plex.h"

enum { FORM_MAX_ARGUMENTS = 32 };

typedef enum {
  ARGUMENT_INPUT,
  ARGUMENT_OUTPUT,
  ARGUMENT_PASSIVE,
  ARGUMENT_BUILTIN,
  ARGUMENT_STORED_INPUT,
  ARGUMENT_STORED_OUTPUT
} ArgumentKind;

/** One array argument of a QFunction. */
typedef struct {
  ArgumentKind kind;
  DM dm; /* Of the field, and NULL where there is none. Referenced unless it is the term's own. */
  PetscInt field;
  SumacEvaluation evaluation;
  SumacBuiltin builtin;
  Vec vec;              /* Passive or stored values. Referenced. */
  PetscInt stored_size; /* The values at a point. */
} Argument;

typedef struct Form Form;

struct _n_DMSumacTerm {
  Form *form;
  char *name, *file, *source; /* With neither a file nor a source, it is the gallery's. */
  SumacLinearity linearity;
  size_t parameter_size;
  void *parameters;
  PlexSelection selection;
  int num_arguments;
  Argument arguments[FORM_MAX_ARGUMENTS];
  DMSumacTerm next;
};

/** The device's copy of a passive or stored vector. */
typedef struct {
  Vec vec; /* The term holds the reference. */
  bool is_output;
  SumacReal *array;
} Snapshot;

/** A residual reads a local vector, with its essential values. A matrix reads a global one, and leaves out the terms
 *  that have no input. */
typedef enum { FORM_RESIDUAL, FORM_MATRIX } FormUse;

/** A form as an operator, with what is needed to give it new values. Zeros stand for one that is not built yet. */
typedef struct {
  ParallelOperator *parallel;
  uint64_t signature; /* Of all that its structure depends on. */
  int num_terms;
  DMSumacTerm *terms;
  SumacQFunction *qfunctions; /* Its own, so that it keeps the parameters of its last update. */
  int num_snapshots;
  Snapshot *snapshots;
} FormOperator;

struct Form {
  DM dm; /* Owns the form. */
  char *name;
  DMSumacTerm terms;
  int64_t revision; /* New with each change to a term's structure, and unique in the process. */
  FormOperator residual;
  Form *next;
};

/* term.c */

/** Finds a form, and fails if the DM has none of that name. Logically collective. */
PetscErrorCode FormGet(DM dm, const char name[], Form **form);

/** Gives the options under the DM's prefix, which are read once. Collective. */
PetscErrorCode FormGetOptions(const Form *form, const PluginOptions **options);

bool TermHasArgument(DMSumacTerm term, ArgumentKind kind);

/** Returns the argument whose field gives the term its quadrature, or NULL if the term has no field. */
const Argument *TermGetLeadingField(DMSumacTerm term);

/** Gives the term's quadrature. A term with no field has that of the DM's field 0. */
PetscErrorCode TermGetRule(DMSumacTerm term, PlexRule *rule);

/* build.c */

/** Builds an operator that is zeros but for `parallel`, which has no sides yet. Collective. */
PetscErrorCode FormOperatorBuild(Form *form, FormUse use, FormOperator *op);

/* operator.c */

/** Makes `op` the form as it is now, ready for `action`. It is built anew only if the form's structure has changed or
 *  someone else holds a reference to `parallel`. After a failure it is empty. Collective. */
PetscErrorCode FormOperatorUpdate(Form *form, FormUse use, const PluginOptions *options, PetscReal time,
                                  SumacAction action, FormOperator *op);

/** Copies the stored outputs of the last application to their vectors. */
PetscErrorCode FormOperatorWriteStored(FormOperator *op);

/** Makes `op` empty. Collective. */
PetscErrorCode FormOperatorReset(FormOperator *op);

#endif
