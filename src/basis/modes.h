/* A basis as polynomials that can be evaluated anywhere, on the host. kernels/points/modes.h does the same on a device.
 *
 * A mode is a product of one factor for each direction, and modes are numbered with the first direction fastest. Along
 * a box the factors are Lagrange's polynomials, so a tensor basis is its own modes. Across a simplex they are Newton's,
 * of rising degree, and only the modes within the total degree are used. */
#ifndef SUMAC_BASIS_MODES_H
#define SUMAC_BASIS_MODES_H

#include "basis/polynomials.h"
#include "basis/tabulation.h"

#include <sumac/points.h>

typedef struct {
  int dim, size, count;    /* `size` factors a direction make `count` modes. */
  int simplex_dim;         /* The first so many directions are those of a simplex. */
  const SumacReal *matrix; /* A tabulated basis's functions, as [node][component][mode]. NULL for a tensor basis. */
  SumacReal roots[3][SUMAC_MAX_NODES], scales[3][SUMAC_MAX_NODES];
} SumacModes;

/* Of a basis with these nodes or this tabulation, which has its polynomials. */
SumacModes sumac_modes(int dim, const SumacSamples *nodes, const SumacTabulation *tabulation);

/* Gives the polynomial with these coefficients at a point, and then its derivatives, for each of `count` in a row. */
void sumac_modes_evaluate(const SumacModes *modes, const SumacReal *point, int count, const SumacReal *coefficients,
                          SumacReal (*jets)[4]);

/* How far a point is outside the reference cell. It is 0 or less inside. */
SumacReal sumac_modes_overshoot(const SumacModes *modes, const SumacReal *point);

#endif
