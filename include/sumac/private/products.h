/** @file
 *  The products that solvers take: in single precision, and with their last sum left to the next kernel. */
#ifndef SUMAC_PRIVATE_PRODUCTS_H
#define SUMAC_PRIVATE_PRODUCTS_H

#include <sumac/operator.h>

/** One more action: a product whose bases and geometry are in single precision. Its arrays and its QFunction stay in
 *  double. The caller scales the input so that it and the result lie well within the range of a float. A term that has
 *  no such kernel takes its ordinary one. */
#define SUMAC_SINGLE_PRODUCT ((SumacAction)(SUMAC_ASSEMBLY + 1))

/** Tells whether any term has that kernel, once any of the operator's have been listed. */
SUMAC_API bool SumacOperatorHasSingleProduct(SumacOperator op);

/** An array whose shared entries still lack their contributions. The device's very next call must be one that takes
 *  this, and completes the array on its way. It is NULL for an array that is complete. */
typedef const struct SumacOpenSumView *SumacOpenSum;

/** A product or a transpose of an operator with no ghosts. */
SUMAC_API SumacStatus SumacOperatorApplyOpen(SumacOperator op, SumacAction action, SumacMode mode, const SumacReal *in,
                                             SumacReal *out, SumacOpenSum *open);

/** SumacQFunctionApply() for a QFunction with sums, which closes an open sum of its last input. That has the size 1. */
SUMAC_API SumacStatus SumacQFunctionApplyClosing(SumacQFunction qfunction, int dim, SumacSize num_points,
                                                 int num_arrays, const SumacArray *arrays, SumacOpenSum open);

#endif
