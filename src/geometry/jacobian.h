/* The derivatives of a cell's map at one point, on the host. */
#ifndef SUMAC_GEOMETRY_JACOBIAN_H
#define SUMAC_GEOMETRY_JACOBIAN_H

#include "runtime/support.h"

/* A part of the map that is this small, against the cell's own size in that direction, is taken for rounding. */
#define SUMAC_NEGLIGIBLE 2e-13

typedef struct {
  int cell_dim, dim;
  SumacReal at[3][3]; /* [reference coordinate][coordinate] */
} SumacJacobian;

/* Of an embedded cell, its measure over the reference cell's. */
SumacReal sumac_determinant(SumacJacobian jacobian);

/* The product of the rows' sizes, which a determinant is small against. */
SumacReal sumac_jacobian_size(const SumacJacobian *jacobian);

/* Gives the map from physical to reference vectors. What leaves an embedded cell is measured by the cell's size.
 * Returns false, and no inverse, for a cell that is nearly flat, or whose det J lacks the sign of `orientation`. */
bool sumac_invert(SumacJacobian jacobian, int orientation, SumacJacobian *inverse);

/* The length of a physical vector in the reference cell. */
SumacReal sumac_reference_length(const SumacJacobian *inverse, const SumacReal *vector, SumacSize stride);

#endif
