/** @file A form is a sum of terms. The user declares them on a DM, and a fill freezes a copy, which then has all that
 * its kernels need and no longer depends on the DM. */
#ifndef SUMAC_PLUGIN_FORM_FORM_H
#define SUMAC_PLUGIN_FORM_FORM_H

#include "space/particles.h"
#include "sys/compile.h"

enum { TERM_MAX_ARGUMENTS = 32, TERM_MAX_PARAMETERS = 256 /* Doubles. */ };

typedef enum {
  ARGUMENT_INPUT,
  ARGUMENT_OUTPUT,
  ARGUMENT_PASSIVE,
  ARGUMENT_BUILTIN,
  ARGUMENT_INTEGRAL, /* Freezing makes it an output, against a constant in each cell. */
  ARGUMENT_STORED_OUTPUT,
  /* Freezing makes these passive. */
  ARGUMENT_STORED_INPUT,
  ARGUMENT_ITEM_NUMBER, /* The place of the cell or face in the domain. */
  ARGUMENT_POINT_NUMBER
} ArgumentKind;

/** One array argument of a QFunction. */
typedef struct {
  ArgumentKind kind;
  PetscInt field;
  SumacEvaluation evaluation;
  SumacBuiltin builtin;
  int size; /* At a point. Unless the values are stored ones, freezing finds it. */

  /* As declared: where a fill finds the values. */
  DM dm;        /* Of the field, or NULL. Referenced like `vec`, unless it is the term's own. */
  Vec vec;      /* Passive or stored values. Referenced, unless the form borrows. */
  bool is_rate; /* It is passive, and has the time derivative of u as `vec` for the length of an evaluation. */
  const SumacReal *values; /* Of a stored input that has no vector. On the host, and needed only during a fill. */
  char *swarm_field;       /* Of the term's swarm. */
  SumacReal *lent;         /* Stored values in the device's memory, which are used in place. It may change at a fill. */

  /* Once frozen: where the kernel finds them. An input or an output finds its field in the operator's space. */
  bool at_points;               /* That field's nodes are the term's points, and it takes no basis. */
  const PlexElement *element;   /* Of a passive field. Other passive values are at the points. */
  SumacRestriction restriction; /* Of those, of an output at particles, and of a stored output unless it is dropped. */
  SumacReal *array;             /* Of values that no fill changes. Others are */
  int slot;                     /* the array of this number in the fill's values, from 1, */
  SumacSize start;              /* from this entry on. */
} Argument;

static inline bool ArgumentIsActive(const Argument *argument) { return argument->kind <= ARGUMENT_OUTPUT; }

typedef struct Form Form;

/** A frozen form has one for each shape of cell or face in the declared term's domain. */
typedef struct _n_DMSumacTerm {
  SumacQFunction
      qfunction; /* As declared, the user's text when the term was added. Once frozen, a copy for the device. */
  SumacLinearity linearity;
  int num_arguments;
  Argument arguments[TERM_MAX_ARGUMENTS];

  /* As declared. */
  Form *form;
  char *name;
  char *source; /* What Sumac wrote, in the place of a QFunction of the user's. */
  size_t parameter_size;
  void *parameters;
  PlexSelection selection;
  Argument leader; /* Unless its DM is NULL, the field whose quadrature the term has. */
  Swarm *swarm;    /* Of a term at particles, */
  char *weights;   /* and the field that weighs them, or NULL. */
  struct _n_DMSumacTerm *next;

  /* Once frozen. */
  PlexRule rule;
  PlexDomain domain;      /* With no list, all cells. */
  SumacPoints points;     /* Of a term at particles, which uses only the shape of its rule. */
  bool has_dual_bases;    /* As from PlexElementCreateDualBasis(). */
  const SumacReal *modes; /* As for SumacTermSetModes(), or NULL. They are read when an operator is made. */
} Term;

struct Form {
  DM dm; /* Outlives the form. */
  char *name;
  bool like_petsc; /* It integrates as PETSc does: over the overlap too, and with signed volumes. */
  bool borrows;    /* Sumac wrote it. Its terms hold no reference to their vectors and DMs. */
  bool is_traced;  /* It has terms that were printed from graphs. */
  Term *terms;
  int64_t id, revision; /* Each is unique in the process. The second is new with each change to a term's structure. */
  int64_t origin, origin_revision; /* Of the form of another DM that it follows, or 0. */
  Form *next;
};

/* form.c */

/** Creates a form that no DM lists, and that borrows. */
PetscErrorCode FormCreate(DM dm, const char name[], bool like_petsc, Form **form);
PetscErrorCode FormDestroy(Form **form);

/** Removes all terms but the first `count`. */
PetscErrorCode FormKeepTerms(Form *form, int count);
void FormMarkChanged(Form *form);

/** Gives `form` the terms of `draft`, which Sumac wrote, unless its own are the same but for their values. Then nothing
 *  is built anew. Empties `draft`. */
PetscErrorCode FormTakeTerms(Form *form, Form *draft, bool *has_changed);

/** Fails unless `what` has the local length of the DM's global vectors. */
PetscErrorCode FormCheckLength(const Form *form, const char what[], PetscInt length);

/** Tells whether the form's matrix has a term at that swarm, or with NULL at any. */
bool FormMatrixHasSwarm(const Form *form, DM swarm);

/** Returns the first term with a rate, or NULL. */
const Term *FormFindRate(const Form *form);

/** Gives each rate this local vector, or with NULL takes that back. */
void FormBindRates(Form *form, Vec rate);

/* attached.c: the forms that the user has attached to a DM. */

/** Gives the first of them, or NULL. */
PetscErrorCode FormGetFirst(DM dm, Form **form);
PetscErrorCode FormGetOrCreate(DM dm, const char name[], Form **form);

/** Finds a form of the DM, or else of one with the same elements, which the DM then follows. It fails if there is none
 * of that name. Collective. */
PetscErrorCode FormGet(DM dm, const char name[], Form **form);

/** What a solver takes a form for. */
typedef enum { ROLE_RESIDUAL, ROLE_JACOBIAN, ROLE_IMPLICIT, ROLE_EXPLICIT, NUM_ROLES } FormRole;

/** `name` may be NULL for none. */
PetscErrorCode FormSetRole(DM dm, FormRole role, const char name[]);

/** As FormGet(), but it gives NULL if no form has the role. */
PetscErrorCode FormGetByRole(DM dm, FormRole role, Form **form);

/** Gives the options under the DM's prefix, which are read once. Collective. */
PetscErrorCode FormGetOptions(const Form *form, const PluginOptions **options);

/* follow.c */

/** Gives `form` the terms of `origin` if those have changed, and in any case their parameters and passive values.
 *  `mesh_lives` says whether the origin still has its DM. Collective. */
PetscErrorCode FormFollow(Form *form, const Form *origin, bool mesh_lives);

/* term.c */

PetscErrorCode FormAddTerm(Form *form, const char name[], SumacLinearity linearity, Term **term);
PetscErrorCode TermDestroy(Term *term);
PetscErrorCode TermAddArgument(Term *term, Argument argument);

/** Gives a term the domain of another. */
PetscErrorCode TermCopySelection(const Term *from, Term *to);

/** Makes a term with no arguments the mass of the first so many fields. */
PetscErrorCode TermMakeMass(Term *term, PetscInt num_fields);

/** Restricts the term to the cells or the faces with one value of a label. */
PetscErrorCode TermSelectPoints(Term *term, bool faces, DMLabel label, PetscInt value);

/** Gives the term the source that `write` prints. */
PetscErrorCode TermWriteSource(Term *term, void (*write)(const Term *term, const void *context, FILE *source),
                               const void *context);

bool TermHasArgument(const Term *term, ArgumentKind kind);
bool TermWritesField(const Term *term, PetscInt field);
bool TermHasRate(const Term *term);

/** Returns the number of values of a builtin. `cell_dim` is that of the reference cell or face. */
int TermCountBuiltin(SumacBuiltin builtin, int cell_dim, int space_dim);

/** Tells whether the term's matrix is certainly symmetric, where its inputs and outputs have one space. */
bool TermIsSymmetric(const Term *term);

/** Returns the argument whose field gives a declared term its quadrature, or NULL if the term has no field. */
const Argument *TermGetLeadingField(const Term *term);

/** Gives that quadrature on one of the mesh's shapes. A term with no field has that of the DM's field 0. */
PetscErrorCode TermGetRule(const Term *term, const PlexMesh *mesh, int shape, PlexRule *rule);

/** Counts the points of all the domains of a declared term. */
PetscErrorCode TermCountPoints(const Term *term, const PlexMesh *mesh, const PlexDomains *domains, SumacSize *count);

/** Returns the number of points of each of a frozen term's cells or faces. */
static inline int TermCountItemPoints(const Term *term) {
  return PlexRuleCountPoints(&term->rule, term->domain.faces != NULL);
}

/* cycles.c */

/** Call it before a term of `own` holds `vec`, whose DM is `*dm`. It sees to it that all three can still be freed, and
 *  may replace `*dm` by a DM with the same layout, which the term then holds in its place. Logically collective. */
PetscErrorCode PassiveAvoidCycle(DM own, Vec vec, DM *dm);

/** Lends `source` the DM's include folders and definitions. */
PetscErrorCode PreprocessorLend(DM dm, SumacQFunctionSource *source);

#endif
