/** @file
 *  A term describes one integral: a QFunction, its fields and a domain. An operator is a sum of terms.
 *
 *  Each SumacTermAdd function declares the QFunction's next array argument; there can be 32. Inputs and outputs are the
 *  active fields, which the operator reads from x and sums into y. All other fields are passive.
 *
 *  A field with a basis has a restriction with one element for each cell of the geometry. All bases of a term have the
 *  same points and weights. A field whose basis is NULL lies at those points, and only has a value. Its restriction has
 *  one node for each point, and one element for each cell or face of the domain, in the order given. */
#ifndef SUMAC_TERM_H
#define SUMAC_TERM_H

#include <sumac/geometry.h>
#include <sumac/qfunction.h>

typedef struct SumacTermData *SumacTerm;

/** How the outputs of a QFunction depend on its active inputs. */
typedef enum {
  SUMAC_NONLINEAR = 0, /**< In any way, or it has no input. There is no transpose, diagonal or matrix. */
  SUMAC_LINEAR = 1,    /**< By a matrix, which may depend on the passive fields in any way. */
  SUMAC_SYMMETRIC = 2  /**< By a symmetric matrix, the k-th output having the size of the k-th input. */
} SumacLinearity;

/** Passive inputs that Sumac provides. */
typedef enum {
  SUMAC_POSITION = 0,    /**< x[SUMAC_DIM] */
  SUMAC_NORMAL = 1,      /**< n[SUMAC_DIM], of unit length and out of the cell. Only on faces. */
  SUMAC_TIME = 2,        /**< t[1] */
  SUMAC_DETERMINANT = 3, /**< det[1]: the measure of the cell or face at the point, over that of the reference one. */
  SUMAC_WEIGHT = 4,      /**< w[1]: the point's weight on the reference cell or face, or at points its own. */
  /** dx[k][SUMAC_DIM]: the position's derivatives by the k reference coordinates of the cell, or by k orthonormal ones
   *  along the face. A face's are in the order that makes their cross product, or in 2D (dy, -dx), point outward. */
  SUMAC_JACOBIAN = 5,
  /** h[1]: the edge of the cube that has the cell's det J at the point. On a face it is that of the cell behind it. */
  SUMAC_CELL_SIZE = 6,
  /** G[SUMAC_DIM][SUMAC_DIM]: the sum of ∇ξ ∇ξᵀ over the cell's reference coordinates, which is 4 / h² for a cube. */
  SUMAC_METRIC = 7,
  /** h[1]: the cell's extent along the normal, or between two cells the smaller one. Only on faces. */
  SUMAC_FACE_SIZE = 8
} SumacBuiltin;

/** Creates a term over all the cells of `geometry`. */
SUMAC_API SumacStatus SumacTermCreate(SumacGeometry geometry, SumacQFunction qfunction, SumacLinearity linearity,
                                      SumacTerm *term);

SUMAC_API void SumacTermDestroy(SumacTerm *term);

/** Makes the domain a list of cells, which may be empty. */
SUMAC_API SumacStatus SumacTermSetCells(SumacTerm term, SumacIndex count, const SumacIndex *cells);

/** Makes the domain a list of faces: face `faces[i]` of cell `cells[i]`. On face 2k the reference coordinate k is -1,
 *  and on face 2k + 1 it is 1. A face's points are the bases' points in the other coordinates, the first one fastest.
 *  Tabulated bases have the faces that they were given. Derivatives are the cell's, with their normal part. */
SUMAC_API SumacStatus SumacTermSetFaces(SumacTerm term, SumacIndex count, const SumacIndex *cells, const int *faces);

/** Adds an input, taken from x. */
SUMAC_API SumacStatus SumacTermAddInput(SumacTerm term, SumacEvaluation evaluation, SumacRestriction restriction,
                                        SumacBasis basis);

/** Adds an output. With a basis it is integrated against `evaluation` of each basis function, so it gets the quadrature
 *  weight and the measure of the cell or face. Without one it is summed into y as it is. */
SUMAC_API SumacStatus SumacTermAddOutput(SumacTerm term, SumacEvaluation evaluation, SumacRestriction restriction,
                                         SumacBasis basis);

/** Adds a passive input, taken from `array`. That is in the device's memory, and is read at every application. */
SUMAC_API SumacStatus SumacTermAddPassiveInput(SumacTerm term, SumacEvaluation evaluation, SumacRestriction restriction,
                                               SumacBasis basis, const SumacReal *array);

/** Adds an output that each product stores at the points, with no weight, over what `array` held. That is in the
 *  device's memory. `restriction` is strided and gives each value an entry of its own.
 *  Data at the points is fastest as [element][component][point]. */
SUMAC_API SumacStatus SumacTermAddStoredOutput(SumacTerm term, SumacRestriction restriction, SumacReal *array);

/** Adds a passive input that Sumac provides. */
SUMAC_API SumacStatus SumacTermAddBuiltin(SumacTerm term, SumacBuiltin builtin);

/** Leaves out an argument of `size` values: an input is zero, and an output is dropped. So one QFunction serves each
 *  block of a mixed system. */
SUMAC_API SumacStatus SumacTermSkipArgument(SumacTerm term, int size, bool is_output);

#endif
