/* Nodes, rules and Lagrange polynomials on [-1, 1], on the host. */
#ifndef SUMAC_BASIS_POLYNOMIALS_H
#define SUMAC_BASIS_POLYNOMIALS_H

#include <sumac/basis.h>

enum { SUMAC_MAX_NODES = 17, SUMAC_MAX_POINTS = 64 };

/* The nodes, the points or the weights of one direction. */
typedef struct {
  int count;
  SumacReal at[SUMAC_MAX_POINTS];
} SumacSamples;

/* A Gauss-Lobatto rule has at least 2 points. */
void sumac_quadrature(SumacQuadrature rule, int count, SumacSamples *points, SumacSamples *weights);

/* These hold to rounding, so that nodes from another library count. */
bool sumac_numbers_equal(int count, const SumacReal *a, const SumacReal *b);
bool sumac_samples_equal(const SumacSamples *a, const SumacSamples *b);
bool sumac_samples_symmetric(const SumacSamples *samples);

typedef struct {
  int rows, columns;
  SumacReal at[SUMAC_MAX_POINTS * SUMAC_MAX_NODES];
} SumacLineTable;

/* The value, or the derivative, of a node's Lagrange polynomial, and all those as table[point][node]. */
SumacReal sumac_lagrange_at(const SumacSamples *nodes, int node, SumacReal point, bool derivative);
void sumac_lagrange(const SumacSamples *nodes, const SumacSamples *points, bool derivative, SumacLineTable *table);

/* Applies one table in each of `dim` directions, the first one fastest. `to` and `work` each hold the product of the
 * tables' larger sides. */
void sumac_tensor_apply(int dim, const SumacLineTable *const tables[3], const SumacReal *from, SumacReal *to,
                        SumacReal *work);

#endif
