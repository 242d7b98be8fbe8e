/* Products of the gallery's QFunctions on hexahedra. */
#ifndef SUMAC_TESTS_HIP_PRODUCTS_H
#define SUMAC_TESTS_HIP_PRODUCTS_H

#include "core/box.h"

typedef struct {
  const char *qfunction;
  int degree, points; /* With no points, the nodes serve. */
  int cells_a_side;
  Shape shape; /* CURVED is of degree 3, so its geometry is stored. */
  bool atomic;
} Product;

/* `number` is 1, 3 or 5. */
Product bake_off_problem(int number, int degree, int cells_a_side, Shape shape);

SumacOperator product_create(Product product, SumacSize *length);

#endif
