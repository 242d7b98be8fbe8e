/** @file
 *  Sparse matrices of dense blocks, in a device's memory. A pattern is made once, on the host. Kernels then compute
 *  the values as often as needed, with each sum in a fixed order.
 *
 *  As with an operator, the last rows and columns may be ghosts, whose entries are in arrays of their own. */
#ifndef SUMAC_PRIVATE_SPARSE_H
#define SUMAC_PRIVATE_SPARSE_H

#include <sumac/private/vectors.h>

typedef struct SumacSparseData *SumacSparse;
typedef struct SumacAssemblyData *SumacAssembly;

/** The rows or the columns. */
typedef struct {
  SumacIndex count, owned; /**< Of blocks. */
  int size;                /**< Of a block. */
} SumacBlocks;

/** A matrix on the host. The values of a block row are its rows, one behind the other, as they would be in CSR. */
typedef struct {
  SumacBlocks rows, columns;
  SumacSize *starts;   /**< The first block of each block row, and then the number of all. */
  SumacIndex *indices; /**< The column of each block. They rise within a row. */
  SumacReal *values;
} SumacEntries;

/** Frees the three arrays, which come from malloc(). */
SUMAC_API void SumacEntriesFree(SumacEntries *entries);

/** Creates a matrix with that pattern, and with no values yet. Destroy any new matrix even after a failure. */
SUMAC_API SumacStatus SumacSparseCreate(SumacDevice device, const SumacEntries *pattern, SumacSparse *matrix);

/** They drop a reference, and return a new one. The matrix may be NULL. */
SUMAC_API void SumacSparseDestroy(SumacSparse *matrix);
SUMAC_API SumacSparse SumacSparseRetain(SumacSparse matrix);

/** If the matrix has other references, replaces this one by a new matrix with its pattern and no values yet. */
SUMAC_API SumacStatus SumacSparseUnshare(SumacSparse *matrix);

/** `values` is on the host. */
SUMAC_API SumacStatus SumacSparseSetValues(SumacSparse matrix, const SumacReal *values);

/** Copies the pattern to the host, and the values too or else zeros. Free the result even after a failure. */
SUMAC_API SumacStatus SumacSparseGetEntries(SumacSparse matrix, bool with_values, SumacEntries *entries);

/** Returns the values, in the device's memory. */
SUMAC_API const SumacReal *SumacSparseGetValues(SumacSparse matrix);

/** They return the number of values, and the bytes of those with the pattern. */
SUMAC_API SumacSize SumacSparseCount(SumacSparse matrix);
SUMAC_API SumacSize SumacSparseCountBytes(SumacSparse matrix);

/** Each computes the values of its result, after creating that with its pattern if it is NULL. */
SUMAC_API SumacStatus SumacSparseMultiply(SumacSparse left, SumacSparse right, SumacSparse *product);
SUMAC_API SumacStatus SumacSparseTranspose(SumacSparse matrix, SumacSparse *transpose);

/** Computes the values of a copy in single precision, after creating that if it is NULL. `scale` brings them into the
 *  range of a float, and its products undo that. It serves only the next two calls, whose kernel for it is listed
 * apart.
 */
SUMAC_API SumacStatus SumacSparseRound(SumacSparse matrix, SumacReal scale, SumacSparse *rounded);
SUMAC_API SumacStatus SumacKernelListAddRounded(SumacKernelList list);

/** `mode` applies to `out`. `out_ghosts` is overwritten, or is NULL to leave out those rows. */
SUMAC_API SumacStatus SumacSparseApply(SumacSparse matrix, SumacMode mode, const SumacReal *in,
                                       const SumacReal *in_ghosts, SumacReal *out, SumacReal *out_ghosts);

/** For a square matrix with no ghosts: adds the product with d to the defect, and takes the step, in one pass. The step
 *  does not start, and its `next_d` is not `d`. */
SUMAC_API SumacStatus SumacSparseRelax(SumacSparse matrix, const SumacRelaxation *step);

SUMAC_API SumacStatus SumacSparseGetDiagonal(SumacSparse matrix, SumacReal *diagonal, SumacReal *ghosts);

/** Adds to the diagonal of the owned rows, which the pattern must have. */
SUMAC_API SumacStatus SumacSparseShift(SumacSparse matrix, const SumacReal *shifts);

/** Of one product, in nanoseconds. */
typedef struct {
  double matrix_free, assembled;
} SumacProductTimes;

/** Predicts both by a fixed model of the device, from the numbers of cells, nodes and points. Nothing is timed. */
SUMAC_API SumacStatus SumacOperatorPredictTimes(SumacOperator op, int block_size, SumacProductTimes *times);

/** Plans the assembly of a sum of operators with the same lengths and ghosts, and creates a matrix with their pattern
 * and perhaps the whole diagonal. Blocks of `size` must be whole nodes of one field. The plan can run for as long as
 * the operators last and their points do not move. A lean plan takes more launches, and keeps its element matrices
 * small beside the result. Destroy both results even after a failure. */
SUMAC_API SumacStatus SumacAssemblyCreate(int num_operators, const SumacOperator operators[], int size,
                                          bool with_diagonal, bool is_lean, SumacAssembly *assembly,
                                          SumacSparse *matrix);

/** Makes the plan give Rᵀ A C, and replaces its matrix by one with that pattern. */
SUMAC_API SumacStatus SumacAssemblyConstrain(SumacAssembly assembly, SumacSparse of_rows, SumacSparse of_columns,
                                             SumacSparse *matrix);
SUMAC_API void SumacAssemblyDestroy(SumacAssembly *assembly);

/** Sets that matrix to `scale` times one of the operators, or adds this to it. */
SUMAC_API SumacStatus SumacAssemblyRun(SumacAssembly assembly, int number, SumacReal scale, SumacMode mode,
                                       SumacSparse matrix);

#endif
