/** @file Derivatives of attached terms. Each QFunction is traced into an expression graph, from which Sumac writes the
 *  terms of a residual, a Jacobian or a gradient. */
#ifndef SUMAC_PLUGIN_DERIVE_DERIVE_H
#define SUMAC_PLUGIN_DERIVE_DERIVE_H

#include "form/draft.h"
#include "operator/operator.h"

#include <sumac/private/qfunctions.h>
#include <sumac/private/trace.h>

/* trace.c: nothing here communicates. */

/** One evaluation of one field of u, as the term takes it or tests with it. */
typedef struct {
  PetscInt field;
  SumacEvaluation evaluation;
  int start, size; /* Among the values of all jets. */
} Jet;

/** A term as a graph. It starts as zeros, and is destroyed even after a failure. */
typedef struct {
  const Term *term;
  int dim;
  SumacArray arrays[TERM_MAX_ARGUMENTS]; /* The size of each, and whether the QFunction writes it. */
  int starts[TERM_MAX_ARGUMENTS];        /* Among the values, which are those of a SumacScalarFn. */
  int num_values;
  int num_jets, jet_size;
  Jet jets[TERM_MAX_ARGUMENTS];

  SumacQFunction qfunction; /* For the portable device. */
  void *parameters;         /* The trace reads them here. */
  SumacGraph graph;
  SumacTrace trace;
  SumacNode time, shift;
  SumacNode *values;
  SumacNode *residual; /* What each jet is tested with. For an integral that is its derivative. */

  /* A QFunction that cannot be traced stands in the graph as a matrix of variables, [column][row], from the arrays that
   * depend on u to the outputs. */
  NodeList slopes;
  char refusal[sizeof(SumacTraceResult){0}.reason];
} TermGraph;

static inline bool ArgumentTakesState(const Argument *argument) {
  return argument->kind == ARGUMENT_INPUT || argument->is_rate;
}

/** Tells whether a term's residual changes with u or with its rate. */
bool TermTakesState(const Term *term);

/** Finds the term's sizes, and lists its plain build for the portable device. */
PetscErrorCode TermGraphList(const Term *term, PluginDevice *portable, SumacKernelList list, TermGraph *graph);

/** Traces that build, and proves what the term declares of its linearity. */
PetscErrorCode TermGraphTrace(TermGraph *graph);

/** Takes the term's present parameters. Returns false if it must be traced anew. */
bool TermGraphRefresh(TermGraph *graph, PetscReal time, PetscReal shift);

/** Returns the jet of an input, a rate or an output, or that of the same field and evaluation. */
const Jet *TermGraphFindJet(const TermGraph *graph, const Argument *argument);

/** Fails if the graph has, as by growing too large. */
PetscErrorCode TermGraphCheck(const TermGraph *graph);

/** Fails for a term that was not traced, which has no `what`. */
PetscErrorCode TermGraphRequireTrace(const TermGraph *graph, const char what[]);
PetscErrorCode TermGraphDestroy(TermGraph *graph);

/* written.c: nothing here communicates. */

typedef struct {
  const TermGraph *graph;
  bool is_wrapper; /* It calls the term's own QFunction, and has its parameters. */
  NodeList parameters;
} WrittenTerm;

/** A form whose terms Sumac writes. It starts as zeros. */
typedef struct {
  Form *form;
  int count;
  WrittenTerm *terms;
} WrittenForm;

/** Adds a term with no arguments yet, and with the domain and the quadrature of the graph's. `dm` is that of the form.
 */
PetscErrorCode WrittenFormAddTerm(WrittenForm *written, DM dm, const TermGraph *graph, const char suffix[],
                                  SumacLinearity linearity, Term **term);

/** The same for a whole term from a draft. */
PetscErrorCode WrittenFormAddDraft(WrittenForm *written, DM dm, const TermGraph *graph, const char suffix[],
                                   SumacLinearity linearity, Draft *draft);

/** Gives the terms the present parameters of their graphs. */
PetscErrorCode WrittenFormBind(WrittenForm *written);
PetscErrorCode WrittenFormDestroy(WrittenForm *written);

/** Adds a port for each array that the QFunction reads. With a local vector `state`, the inputs are passive and take
 *  that. */
void DraftAddReadArrays(Draft *draft, const TermGraph *graph, Vec state);

/** Adds a port of that kind for each jet. `nodes` has all their values. */
void DraftAddJets(Draft *draft, const TermGraph *graph, Argument argument, const SumacNode nodes[]);

/* linearize.c */

/** The derivative of a form's residual. The storing terms compute, from a state, what the terms of the product read. */
typedef struct {
  bool exists;
  WrittenForm product, storing;
  Operator *storing_op;
} Linearization;

/** Adds a term's derivative by u plus the shift times that by the rate, or `only_rate` the second alone and with no
 *  shift. Not collective. */
PetscErrorCode LinearizationAddTerm(Linearization *linearization, TermGraph *graph, bool only_rate);

/* differences.c */

/** Adds the term that stores the slopes of a QFunction that cannot be traced. Not collective. */
PetscErrorCode DifferencesAddTerm(WrittenForm *storing, const TermGraph *graph);

/* derivatives.c: all are collective. */

/** What has been derived from a form. Its DM keeps this. */
typedef struct {
  const Form *form;
  uint64_t key;
  int count;
  TermGraph *graphs; /* One for each term, traced when it is first needed. */
  WrittenForm energies;
  Linearization linearizations[2]; /* By `only_rate`. */
} Derivatives;

/** Lends them, with graphs for the terms that `needs` chooses, and with these values of the time and the shift. */
PetscErrorCode DerivativesGet(const Form *form, bool (*needs)(const Term *term), PetscReal time, PetscReal shift,
                              Derivatives **derivatives);

/** Lends the form that is the derivative of the integrals of `form`, or gives NULL if none depends on u. */
PetscErrorCode DerivativesGetEnergies(const Form *form, PetscReal time, Form **energies);

/** Lends a linearization, whose terms have their parameters. */
PetscErrorCode DerivativesGetLinearization(const Form *form, bool only_rate, PetscReal time, PetscReal shift,
                                           Linearization **linearization);

#endif
