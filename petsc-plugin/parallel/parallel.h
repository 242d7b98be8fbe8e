/** @file A core operator applied to PETSc's vectors across ranks. Nothing here knows of meshes or terms. */
#ifndef SUMAC_PLUGIN_PARALLEL_H
#define SUMAC_PLUGIN_PARALLEL_H

#include "plugin.h"

#include <petscsf.h>

/* access.c */

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_UPDATE } AccessIntent;

/** A vector's values while a device works on them. */
typedef struct {
  Vec vec;
  AccessIntent intent;
  PetscInt length;
  PetscScalar *values; /* PETSc's array, */
  PetscMemType memory; /* and where that is. */
  SumacReal *array;    /* The values in the device's memory, */
  bool staged;         /* which are a copy if the device is a GPU and PETSc's array is on the host. */
} Access;

/** Borrows the values of `vec`, which may be NULL. A copy goes to `*staging`, which is allocated if it is NULL. */
PetscErrorCode AccessBegin(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal **staging, Access *access);
PetscErrorCode AccessEnd(PluginDevice *device, Access *access);

/** Copies a vector to `array`, in the device's memory, or with ACCESS_WRITE from there. */
PetscErrorCode AccessCopy(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal *array);

/* exchange.c */

/** Moves ghost values between ranks. A rank numbers its own entries first, and then its ghosts. */
typedef struct {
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

/** Fills `in_ghosts` from their owners. `exchange` may be NULL. Collective among neighbours. */
PetscErrorCode ExchangeFetchBegin(Exchange *exchange, const Access *in);
PetscErrorCode ExchangeFetchEnd(Exchange *exchange, const Access *in);

/** Adds `out_ghosts` to their owners, in the order of the ranks. `exchange` may be NULL. Collective among neighbours.
 */
PetscErrorCode ExchangeSumBegin(Exchange *exchange, const Access *out);
PetscErrorCode ExchangeSumEnd(Exchange *exchange, const Access *out);

/** Prints what a rank sends in one fetch and one sum. Collective. */
PetscErrorCode ExchangeView(const Exchange *exchange, MPI_Comm comm, PetscViewer viewer);

/** Gives the global index of a rank's entry, and -1 for SUMAC_NO_OFFSET. */
PetscInt ExchangeGlobalIndex(const Exchange *exchange, SumacIndex entry);

/* operator.c */

/** The vectors that an operator reads, or those that it writes. */
typedef struct {
  PetscInt length;
  Exchange *exchange; /* NULL where vectors hold their own ghosts. Both sides may have the same one. */
  SumacReal *staging;
} ParallelSide;

typedef struct {
  PetscInt references;
  MPI_Comm comm;
  PluginDevice *device;
  bool gpu_vectors; /* The vectors that it is meant for are on a GPU. */
  bool deterministic;
  bool symmetric; /* Certainly so. Set by whoever adds the terms. */
  SumacOperator core;
  ParallelSide x, y;
  bool ready[SUMAC_ASSEMBLY + 1];
  double flops;
  int num_arrays;
  SumacReal **arrays; /* Passive data of the terms. */
  SumacSize array_bytes;
  char backend[256];
} ParallelOperator;

/** Creates an operator that has no sides yet, with one reference. Collective. */
PetscErrorCode ParallelOperatorCreate(MPI_Comm comm, const PluginOptions *options, VecType type, ParallelOperator **op);

/** Drops a reference. Collective. */
PetscErrorCode ParallelOperatorDestroy(ParallelOperator **handle);

/** Creates `core`, with no terms, once both sides have their lengths and exchanges, which the operator then owns.
 *  Not collective. */
PetscErrorCode ParallelOperatorCreateCore(ParallelOperator *op);

/** Allocates zeros in the device's memory that last as long as the operator. Not collective. */
PetscErrorCode ParallelOperatorAllocate(ParallelOperator *op, SumacSize length, SumacReal **array);

/** Makes `action` ready, compiling each kernel on one rank only. Applying does this when needed. Collective. */
PetscErrorCode ParallelOperatorSetUp(ParallelOperator *op, SumacAction action);

/** Runs a product, transpose or diagonal. `in` is NULL for the diagonal, and where no term has an input. Collective. */
PetscErrorCode ParallelOperatorApply(ParallelOperator *op, SumacAction action, SumacMode mode, Vec in, Vec out);

/** Replaces the entries of A by those of the operator, both of whose sides have an exchange. Collective. */
PetscErrorCode ParallelOperatorAssemble(ParallelOperator *op, Mat A);

/** Names the device, and says if vectors are copied to reach it. The operator owns the result. Not collective. */
const char *ParallelOperatorGetBackend(ParallelOperator *op);

/** Describes the operator to an ASCII viewer. Collective. */
PetscErrorCode ParallelOperatorView(ParallelOperator *op, PetscViewer viewer);

#endif
