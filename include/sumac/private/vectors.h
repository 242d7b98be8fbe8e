/** @file
 *  The vector work of solvers, on arrays in a device's memory. Each sum has an order that depends only on the length.
 */
#ifndef SUMAC_PRIVATE_VECTORS_H
#define SUMAC_PRIVATE_VECTORS_H

#include <sumac/kernel_list.h>
#include <sumac/private/products.h>

/** The kernels of this header and of sparse.h are one module. Once it is loaded, a call on arrays can fail only by a
 *  fault of the device. */
SUMAC_API SumacStatus SumacKernelListAddAlgebra(SumacKernelList list);
SUMAC_API SumacStatus SumacDeviceLoadAlgebra(SumacDevice device);

/** out = take u v + keep out, entry by entry. `v` may be NULL for ones, and `out` is not read if `keep` is 0. */
SUMAC_API SumacStatus SumacVectorCombine(SumacDevice device, SumacSize length, SumacReal take, const SumacReal *u,
                                         SumacOpenSum of_u, const SumacReal *v, SumacReal keep, SumacReal *out);

/** Gives the square root of |u / v|, or 0 where v is. */
SUMAC_API SumacStatus SumacVectorRootOfRatio(SumacDevice device, SumacSize length, const SumacReal *u,
                                             const SumacReal *v, SumacReal *out);

/** Gives 1, -1, or 0 for a zero and for NaN. */
SUMAC_API SumacStatus SumacVectorSign(SumacDevice device, SumacSize length, const SumacReal *u, SumacReal *out);

typedef struct {
  SumacReal uv, uu, vv;
} SumacDots;

/** It waits for the device. */
SUMAC_API SumacStatus SumacVectorDot(SumacDevice device, SumacSize length, const SumacReal *u, const SumacReal *v,
                                     SumacOpenSum of_v, SumacDots *dots);

/** Replaces a diagonal by its inverse, which is 1 for a zero. `noise` gets the diagonal's square root times numbers
 *  between -1 and 1, which depend only on the entries' indices, counted from `first`. */
SUMAC_API SumacStatus SumacVectorInvert(SumacDevice device, SumacSize length, SumacSize first, SumacReal *diagonal,
                                        SumacReal *noise);

/** One step of a polynomial smoother, in which the defect is Ax - b and d is the last change of x:
 *
 *      next_d = keep d - take inverse defect,  x += next_d */
typedef struct {
  SumacReal keep, take;
  bool starts;        /**< x and d count as zero, and are not read. */
  bool adds_d;        /**< x does not have d yet, though the defect has. */
  const SumacReal *b; /**< Unless it is NULL, the step starts, and first sets the defect to -b. */
  const SumacReal *inverse, *d;
  SumacReal *defect, *next_d, *x;
  SumacOpenSum open; /**< Of the defect. */
} SumacRelaxation;

/** `next_d` may be `d`. */
SUMAC_API SumacStatus SumacVectorRelax(SumacDevice device, SumacSize length, const SumacRelaxation *step);

#endif
