#ifndef SUMAC_BASIS_BASIS_H
#define SUMAC_BASIS_BASIS_H

#include "basis/polynomials.h"
#include "runtime/device.h"

/* Other objects copy what they need of a basis, so it has no count of references. */
struct SumacBasisData {
  SumacDevice device;
  int dim;
  SumacSamples nodes, points, weights;
  SumacMapping mapping;
  SumacBuffer tables, work; /* Made when the basis is first applied alone. */
};

#endif
