/** @file Functions that are not traced are called on the host. A kernel on the CPU, the sampler, evaluates the fields
 * at each point and calls them there. That gives their residual at once. For a matrix it gives coefficients, which a
 *  generated QFunction applies. */
#ifndef SUMAC_PLUGIN_DS_SAMPLER_H
#define SUMAC_PLUGIN_DS_SAMPLER_H

#include "ds/integral.h"

/* structure.c */

typedef struct {
  EntryPlace jets;
  int diagonals[2]; /* Unless it is a coupling: the entries (row, row) and (column, column). Otherwise -1. */
  int leader, sign; /* At every point it is `sign` times its leader, which is no later entry. -1 for zero. */

  /* Of a leader: */
  bool varies, is_new;
  int old_leader;  /* If it is new at this point. */
  SumacReal value; /* At the first point of this evaluation. */
  int place;       /* Among the stored values if it varies, and otherwise among the parameters. */
} Entry;

/** Which entries of D are zero, equal or constant, at all the points and in all the evaluations so far. */
struct Structure {
  int count;
  Entry *entries;
  int num_stored, num_parameters;
  bool has_point; /* This evaluation has seen one. */
  bool has_grown; /* Since the places were last given out. */
};

/** Starts anew as all zeros, unless it has the integral's entries. */
PetscErrorCode StructureRenew(Structure *structure, const Integral *integral);

/** Makes the structure general enough for one more point. */
void StructureObserve(Structure *structure, const SumacReal values[]);

/** Gives each leader its place. */
void StructurePlace(Structure *structure);

/* sampler.c */

typedef struct {
  Form *form;
  Operator *op;
  uint64_t signature;
  Vec scratch;
} Sampler;

/** Makes the sampler ready to visit the regions. Collective. */
PetscErrorCode SamplerUpdate(Sampler *sampler, const PluginOptions *options, Integrals *integrals);

/** Visits all points, and adds the residual to the local vector `F`, which may be NULL. */
PetscErrorCode SamplerRun(Sampler *sampler, Integrals *integrals, Vec F);

PetscErrorCode SamplerDestroy(Sampler *sampler);

/* coefficients.c */

/** Finds the entries of each region at all points. `structures` are theirs, and last from one evaluation to the next.
 */
PetscErrorCode CoefficientsSample(Sampler *sampler, Structure structures[], Integrals *integrals, bool *has_grown);

/** Adds a term that applies just the entries that are there, and gives it those of this evaluation. */
PetscErrorCode CoefficientsAddTerm(const Integral *integral, Form *form);
PetscErrorCode CoefficientsSet(const Integral *integral, Term *term);

#endif
