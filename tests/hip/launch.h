#ifndef SUMAC_TESTS_HIP_LAUNCH_H
#define SUMAC_TESTS_HIP_LAUNCH_H

#include "dry.h"
#include "products.h"

/* Applies a product on the dry device, and returns the launch of its term. */
static inline DryLaunch launch_of(Product product) {
  SumacSize length;
  SumacOperator op = product_create(product, &length);
  dry.term_launch = (DryLaunch){0};
  apply(op, length, randoms(length), length);
  SumacOperatorDestroy(&op);
  EXPECT(dry.term_launch.blocks > 0);
  return dry.term_launch;
}

#endif
