#ifndef SUMAC_BASIS_BASIS_H
#define SUMAC_BASIS_BASIS_H

#include "basis/polynomials.h"
#include "basis/tabulation.h"
#include "runtime/device.h"

#include <sumac/operator.h>

/* Other objects copy what they need of a basis, so it has no count of references. */
struct SumacBasisData {
  SumacDevice device;
  int dim;
  SumacSamples nodes, points, weights; /* Of a tensor basis. */
  SumacTabulation *tabulation;         /* Of any other. */
  SumacMapping mapping;
  SumacBuffer tables, work;   /* Made when the basis is first applied alone. */
  SumacOperator at_points[2]; /* The same at points, for values and for gradients. */
};

static inline int sumac_basis_count_nodes(SumacBasis basis) {
  return basis->tabulation ? basis->tabulation->num_nodes : sumac_power(basis->nodes.count, basis->dim);
}

static inline int sumac_basis_width(SumacBasis basis) { return basis->tabulation ? basis->tabulation->width : 1; }

#endif
