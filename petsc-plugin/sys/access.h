/** @file Brings a vector's values to a device: in place where they are there already, and otherwise by a copy. */
#ifndef SUMAC_PLUGIN_SYS_ACCESS_H
#define SUMAC_PLUGIN_SYS_ACCESS_H

#include "sys/device.h"

#include <petscsf.h>

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_UPDATE } AccessIntent;

/** A vector's values while a device works on them. */
typedef struct {
  Vec vec;
  PetscScalar *values; /* PETSc's array. */
  SumacReal *array;    /* The values in the device's memory. */
  PetscInt length;
  AccessIntent intent;
  PetscMemType memory; /* Where PETSc's array is. */
  bool in_place;       /* It was borrowed wherever it was, rather than on the host. */
  bool staged;         /* `array` is a copy, since the device is a GPU and PETSc's array is on the host. */
  PluginFailure *failure;
} Access;

/** PETSc uploads a vector in the background, and lets the host overwrite it meanwhile. Call this before the host does.
 */
PetscErrorCode AccessAwaitUpload(Vec vec);

/** Creates a vector of this rank alone, with the type of a local one. It has no DM, so a DM may keep it. */
PetscErrorCode AccessCreateVector(Vec like, PetscInt length, Vec *vec);

/** Fills a vector with numbers between -1 and 1 that depend only on the seed and on their global index. */
PetscErrorCode AccessSetNoise(Vec vec, int seed);

/** Borrows the values of `vec`, which may be NULL. A copy goes to `*staging`, which is allocated if it is NULL. */
PetscErrorCode AccessBegin(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal **staging, Access *access);

/** The same, but the device's failures go to `failure`, as by PluginDefer(): here, in exchanges and at the end. */
PetscErrorCode AccessBeginDeferring(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal **staging,
                                    PluginFailure *failure, Access *access);

PetscErrorCode AccessEnd(PluginDevice *device, Access *access);

/** Copies a vector to `array`, in the device's memory, or with ACCESS_WRITE from there. */
PetscErrorCode AccessCopy(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal *array);

/** Ends work on `result` that has no reduction, in which the device may have failed. On one rank that is an error. On
 *  several, the rank prints it and fills its part of `result` with NaN, which all then meet in their next norm. */
PetscErrorCode AccessSpreadFailure(PluginFailure *failure, Vec result);

/** Call it before `sf` is given the device's arrays. A PetscSF stays on the stream of its first use, or on that of
 *  Kokkos. So once there is a second stream, it has to wait for the whole device. */
void AccessOrderMessages(const PluginDevice *device, PetscSF sf);

#endif
