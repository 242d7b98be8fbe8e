/* Operators whose launches the tests of HIP look at. */
#ifndef SUMAC_TESTS_HIP_PRODUCTS_H
#define SUMAC_TESTS_HIP_PRODUCTS_H

#include "core/box.h"
#include "dry.h"

typedef struct {
  const char *qfunction; /* Of the gallery: mass, or one of gradients. */
  int degree, points;    /* No points puts them at the nodes. */
  int cells_a_side;
} Product;

/* On distorted hexahedra. Sets the length of its vectors. */
SumacOperator product_create(Product product, SumacSize *length);

/* Applies and destroys an operator, and gives the last launch of a term. */
DryLaunch launch_of(SumacOperator op, SumacSize length);

#endif
