/** @file
 *  The core of Sumac, which knows neither PETSc nor MPI. It applies A = Eᵀ Bᵀ D B E without forming it: E is a
 *  SumacRestriction, B a SumacBasis and D a SumacQFunction.
 *
 *  Rules that hold for every function:
 *  - A failure returns a status other than SUMAC_SUCCESS, and SumacDeviceGetError() says why. Nothing prints or aborts.
 *  - An array is in the host's memory and is copied, unless its description says "in the device's memory".
 *  - An object keeps alive the objects that it was made from, so they can be destroyed in any order. A Destroy function
 *    sets the handle to NULL, and accepts one that is NULL already.
 *  - One thread at a time may use a device and its objects. Different devices share nothing. */
#ifndef SUMAC_H
#define SUMAC_H

#include <sumac/basis.h>
#include <sumac/device.h>
#include <sumac/geometry.h>
#include <sumac/kernel_list.h>
#include <sumac/operator.h>
#include <sumac/points.h>
#include <sumac/qfunction.h>
#include <sumac/restriction.h>
#include <sumac/term.h>
#include <sumac/types.h>

#endif
