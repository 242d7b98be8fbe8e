/** @file
 *  A basis B takes values at a cell's nodes to values and derivatives at its quadrature points.
 *  A tensor basis lives on [-1, 1]ᵈ. Its nodes and its points are numbered with the first coordinate running fastest.
 */
#ifndef SUMAC_BASIS_H
#define SUMAC_BASIS_H

#include <sumac/device.h>

typedef struct SumacBasisData *SumacBasis;

typedef enum { SUMAC_GAUSS = 0, SUMAC_GAUSS_LOBATTO = 1 } SumacQuadrature;

/** How a term turns a basis's functions on the reference cell into functions on a cell of the mesh. */
typedef enum {
  SUMAC_MAPPING_IDENTITY = 0, /**< Values are kept, and derivatives are by the physical coordinates. The default. */
  SUMAC_MAPPING_NONE = 1      /**< Derivatives are by the reference coordinates. */
} SumacMapping;

/** Creates the Lagrange basis in `dim` = 1 to 3 dimensions on the tensor product of `nodes`, which are distinct and in
 *  any order. A direction has 1 to 17 nodes, which is degree 0 to 16, and 1 to 64 points. */
SUMAC_API SumacStatus SumacBasisCreateTensor(SumacDevice device, int dim, int num_nodes, const SumacReal *nodes,
                                             int num_points, const SumacReal *points, const SumacReal *weights,
                                             SumacBasis *basis);

/** The same with `degree` + 1 Gauss-Lobatto nodes and a rule of `num_points` points a direction, both rising. */
SUMAC_API SumacStatus SumacBasisCreateLagrange(SumacDevice device, int dim, int degree, SumacQuadrature quadrature,
                                               int num_points, SumacBasis *basis);

SUMAC_API void SumacBasisDestroy(SumacBasis *basis);

/** Applies to the fields that are added to a term from now on. */
SUMAC_API SumacStatus SumacBasisSetMapping(SumacBasis basis, SumacMapping mapping);

/** Evaluates `count` scalar functions, `at_nodes[count][node]`, in the reference cell. SUMAC_VALUE gives
 *  `at_points[count][point]`, and SUMAC_GRADIENT `at_points[count][dim][point]`. Both are in the device's memory. */
SUMAC_API SumacStatus SumacBasisApply(SumacBasis basis, SumacEvaluation evaluation, SumacMode mode, SumacSize count,
                                      const SumacReal *at_nodes, SumacReal *at_points);

/** Applies the transpose of SumacBasisApply(). No weight enters. */
SUMAC_API SumacStatus SumacBasisApplyTranspose(SumacBasis basis, SumacEvaluation evaluation, SumacMode mode,
                                               SumacSize count, const SumacReal *at_points, SumacReal *at_nodes);

/** Gives the quadrature weights `count` times over, as `at_points[count][point]` in the device's memory. */
SUMAC_API SumacStatus SumacBasisApplyWeights(SumacBasis basis, SumacMode mode, SumacSize count, SumacReal *at_points);

#endif
