/** @file Ghost values to and from their owners. */
#ifndef SUMAC_PLUGIN_SPACE_EXCHANGE_H
#define SUMAC_PLUGIN_SPACE_EXCHANGE_H

#include "sys/access.h"

#include <sumac/private/sparse.h>

/** Moves ghost values between ranks. A rank numbers its own entries first, and then its ghosts. */
typedef struct {
  PetscInt references;
  PluginDevice *device;
  PetscInt first, num_owned, num_ghosts;
  PetscInt *ghosts; /* Their global indices, rising. */
  PetscSF owners;   /* From ghosts to owned entries. NULL if no rank has a ghost. */
  PetscSF slots;    /* From ghosts to `received`, where an entry's slots are in the order of the senders' ranks. */
  PetscInt num_received;
  SumacRestriction sum;                         /* From slots to owned entries. */
  SumacReal *in_ghosts, *out_ghosts, *received; /* In the device's memory. */
  PetscScalar *host_ghosts, *host_received;     /* What messages use instead where the vector is staged. */
} Exchange;

/** `ghosts` are rising indices into `layout` that other ranks own. Destroy the result even on failure. Collective. */
PetscErrorCode ExchangeCreate(PluginDevice *device, PetscLayout layout, PetscInt num_ghosts, const PetscInt ghosts[],
                              Exchange **exchange);
PetscErrorCode ExchangeDestroy(Exchange **exchange);

static inline Exchange *ExchangeRetain(Exchange *exchange) {
  exchange->references++;
  return exchange;
}

/** Fills `in_ghosts` from their owners. `exchange` may be NULL. Collective among neighbours. */
PetscErrorCode ExchangeFetchBegin(Exchange *exchange, const Access *in);
PetscErrorCode ExchangeFetchEnd(Exchange *exchange, const Access *in);

/** Adds `out_ghosts` to their owners, in the order of the ranks. `exchange` may be NULL. Collective among neighbours.
 */
PetscErrorCode ExchangeSumBegin(Exchange *exchange, const Access *out);
PetscErrorCode ExchangeSumEnd(Exchange *exchange, const Access *out);

/** `values` has an integer for each owned entry and each ghost. The first gives ghosts their owners' values, and the
 *  second gives all copies of an entry the largest. Collective. */
PetscErrorCode ExchangeSpread(const Exchange *exchange, PetscInt values[]);
PetscErrorCode ExchangeAgreeOnLargest(const Exchange *exchange, PetscInt values[]);

/** Prints what a rank sends in one fetch and one sum. Collective. */
PetscErrorCode ExchangeView(const Exchange *exchange, MPI_Comm comm, PetscViewer viewer);

/** Gives the global index of a rank's entry, and -1 for SUMAC_NO_OFFSET. */
PetscInt ExchangeGlobalIndex(const Exchange *exchange, SumacIndex entry);

/** Gives those of the columns in a block row, and returns their number. */
PetscInt ExchangeListColumns(const Exchange *exchange, const SumacEntries *entries, SumacIndex row, PetscInt columns[]);

/** Gives a rank's entry for a global index. It gives SUMAC_NO_OFFSET for an index that is neither the rank's own nor a
 * ghost. */
SumacIndex ExchangeFindEntry(const Exchange *exchange, PetscInt index);

#endif
