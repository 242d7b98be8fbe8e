/** @file A constraint C computes a rank's dependent entries, such as those of hanging nodes, from its own and its
 * ghosts. Terms take them as more ghosts, so an operator A becomes Cᵀ A C with no change to its kernels. */
#ifndef SUMAC_PLUGIN_SPACE_CONSTRAINT_H
#define SUMAC_PLUGIN_SPACE_CONSTRAINT_H

#include "space/exchange.h"
#include "space/plex/plex.h"

typedef struct {
  PetscInt references;
  Exchange *exchange;
  PlexRows rows;              /* Their columns are the rank's entries and ghosts. */
  SumacReal *in, *out;        /* In the device's memory: the ghosts, and behind them the dependent entries. */
  SumacSparse expand, reduce; /* To such an array, and its transpose. */
} Constraint;

/** Takes over `rows`. Destroy the result even on failure. Collective. */
PetscErrorCode ConstraintCreate(MPI_Comm comm, Exchange *exchange, PlexRows *rows, Constraint **constraint);
PetscErrorCode ConstraintDestroy(Constraint **handle);

/** Fills `in`, once the exchange has the ghosts of `x`. */
PetscErrorCode ConstraintExpand(const Constraint *constraint, const SumacReal *x);

/** Adds what `out` holds to `y`, and gives the exchange its ghosts. */
PetscErrorCode ConstraintReduce(const Constraint *constraint, SumacReal *y);

/** Creates the matrix from the rank's entries and ghosts to all its entries from `first` on, in blocks of `size`.
 *  `constraint` may be NULL. Destroy the result even on failure. */
PetscErrorCode ConstraintCreateSparse(const Exchange *exchange, const Constraint *constraint, PetscInt first, int size,
                                      SumacSparse *matrix);

/** Gives the terms of any entry, and returns their end. Those of an independent one are put in `own`. */
const PlexRowTerm *ConstraintGetTerms(const Constraint *constraint, SumacIndex entry, PlexRowTerm *own,
                                      const PlexRowTerm **first);

#endif
