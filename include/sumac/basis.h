/** @file
 *  A basis B takes values at a cell's nodes to values and derivatives at its quadrature points.
 *  A tensor basis lives on [-1, 1]ᵈ. Its nodes and its points are numbered with the first coordinate running fastest.
 *  A tabulated basis is any other: it lives on a reference cell of the caller's, and has a node for each function.
 */
#ifndef SUMAC_BASIS_H
#define SUMAC_BASIS_H

#include <sumac/device.h>

typedef struct SumacBasisData *SumacBasis;

typedef enum { SUMAC_GAUSS = 0, SUMAC_GAUSS_LOBATTO = 1 } SumacQuadrature;

/** How a term turns a basis's functions on the reference cell into functions on a cell of the mesh.
 *  Under a Piola map the gradient leaves out the derivative of J, which is zero on an affine cell. The divergence of a
 *  contravariant field and the curl of a covariant one are exact on every cell. */
typedef enum {
  SUMAC_MAPPING_IDENTITY = 0,     /**< Values are kept, and derivatives are by the physical coordinates. The default. */
  SUMAC_MAPPING_NONE = 1,         /**< Derivatives are by the reference coordinates. */
  SUMAC_MAPPING_COVARIANT = 2,    /**< u = J⁻ᵀ û, for H(curl). */
  SUMAC_MAPPING_CONTRAVARIANT = 3 /**< u = J û / det J, for H(div). */
} SumacMapping;

/** A basis's functions at the points of a quadrature, in the host's memory. */
typedef struct {
  int num_points;
  const SumacReal *points;    /**< [point][reference coordinate] */
  const SumacReal *weights;   /**< [point]. They sum to the measure of the reference cell, or of its face. */
  const SumacReal *values;    /**< [point][node][component] */
  const SumacReal *gradients; /**< [point][node][component][reference coordinate] */
} SumacTable;

/** Creates the Lagrange basis in `dim` = 1 to 3 dimensions on the tensor product of `nodes`, which are distinct and in
 *  any order. A direction has 1 to 17 nodes, which is degree 0 to 16, and 1 to 64 points. */
SUMAC_API SumacStatus SumacBasisCreateTensor(SumacDevice device, int dim, int num_nodes, const SumacReal *nodes,
                                             int num_points, const SumacReal *points, const SumacReal *weights,
                                             SumacBasis *basis);

/** The same with `degree` + 1 Gauss-Lobatto nodes and a rule of `num_points` points a direction, both rising. */
SUMAC_API SumacStatus SumacBasisCreateLagrange(SumacDevice device, int dim, int degree, SumacQuadrature quadrature,
                                               int num_points, SumacBasis *basis);

/** Creates a basis of up to 8,192 functions from a copy of their table, which has at most 2²⁷ numbers.
 *  With one component it serves a restriction of any number. With more, as in H(div), the restriction has one. */
SUMAC_API SumacStatus SumacBasisCreateTabulated(SumacDevice device, int dim, int num_nodes, int num_components,
                                                const SumacTable *table, SumacBasis *basis);

/** Gives a tabulated basis its next face, of at most 6, counted from 0. The face is flat in the reference cell, and
 *  `normal` is its outward unit normal there. The table has the cell's functions at the face's points. */
SUMAC_API SumacStatus SumacBasisAddFace(SumacBasis basis, const SumacReal *normal, const SumacTable *table);

SUMAC_API void SumacBasisDestroy(SumacBasis *basis);

/** Applies to the fields that are added to a term from now on. A Piola map needs a tabulated basis with as many
 *  components as dimensions, and cells that are not embedded. */
SUMAC_API SumacStatus SumacBasisSetMapping(SumacBasis basis, SumacMapping mapping);

/** Evaluates `count` functions, `at_nodes[count][node]`, in the reference cell. SUMAC_VALUE gives
 *  `at_points[count][point]`, and SUMAC_GRADIENT `at_points[count][dim][point]`. Both are in the device's memory.
 *  Functions with several components have an index for those behind `count`. */
SUMAC_API SumacStatus SumacBasisApply(SumacBasis basis, SumacEvaluation evaluation, SumacMode mode, SumacSize count,
                                      const SumacReal *at_nodes, SumacReal *at_points);

/** Applies the transpose of SumacBasisApply(). No weight enters. */
SUMAC_API SumacStatus SumacBasisApplyTranspose(SumacBasis basis, SumacEvaluation evaluation, SumacMode mode,
                                               SumacSize count, const SumacReal *at_points, SumacReal *at_nodes);

/** Gives the quadrature weights `count` times over, as `at_points[count][point]` in the device's memory. */
SUMAC_API SumacStatus SumacBasisApplyWeights(SumacBasis basis, SumacMode mode, SumacSize count, SumacReal *at_points);

#endif
