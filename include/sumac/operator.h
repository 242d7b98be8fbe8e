/** @file
 *  An operator is a sum of terms, each applied by one fused kernel.
 *
 *  Create it, add terms and make any choices; then apply it. The first compilation, set-up or application fixes its
 *  structure. After that only parameters, the time and the passive arrays can change. */
#ifndef SUMAC_OPERATOR_H
#define SUMAC_OPERATOR_H

#include <sumac/term.h>

typedef struct SumacOperatorData *SumacOperator;

/** What an operator can be asked for. Each has its own kernels, which are made when it is first needed. */
typedef enum { SUMAC_PRODUCT = 0, SUMAC_TRANSPOSE = 1, SUMAC_DIAGONAL = 2, SUMAC_ASSEMBLY = 3 } SumacAction;

/** The steps of an application with ghosts, in their order. Messages can travel during the first and the last. */
typedef enum {
  SUMAC_PHASE_BEFORE_GHOSTS = 0, /**< Touches no ghost. */
  SUMAC_PHASE_GHOSTS = 1,        /**< Reads the ghosts of x, and completes those of y. */
  SUMAC_PHASE_AFTER_GHOSTS = 2   /**< Touches no ghost, and completes the rest of y. */
} SumacPhase;

/** Receives one element's matrix, `values[row][column]`, in the host's memory. Rows and columns are offsets into y and
 *  x, or SUMAC_NO_OFFSET for those to skip. Any result but 0 stops the assembly, with SUMAC_ERROR_ARGUMENT. */
typedef int SumacElementMatrixFn(void *context, int num_rows, const SumacIndex *rows, int num_columns,
                                 const SumacIndex *columns, const SumacReal *values);

/** Creates the zero operator from arrays x to arrays y. The lengths are those of the active fields' restrictions. */
SUMAC_API SumacStatus SumacOperatorCreate(SumacDevice device, SumacSize x_length, SumacSize y_length,
                                          SumacOperator *op);

SUMAC_API void SumacOperatorDestroy(SumacOperator *op);

/** Adds a copy of `term` as it is now. */
SUMAC_API SumacStatus SumacOperatorAddTerm(SumacOperator op, SumacTerm term);

/** Declares the last `x_ghosts` entries of x and the last `y_ghosts` of y to be ghosts, held in arrays of their own.
 *  Such an operator is applied by SumacOperatorApplyPhase(). */
SUMAC_API SumacStatus SumacOperatorSetGhosts(SumacOperator op, SumacSize x_ghosts, SumacSize y_ghosts);

/** By default every run of one build on the same hardware gives the same bits. With false a GPU adds atomically, in an
 *  order that varies, and needs less memory. */
SUMAC_API SumacStatus SumacOperatorSetDeterministic(SumacOperator op, bool deterministic);

/** Sets what SUMAC_TIME gives. It starts at 0. */
SUMAC_API void SumacOperatorSetTime(SumacOperator op, SumacReal time);

/** Replaces the array of a passive input or a stored output. Terms and their fields count from 0, as they were added.
 *  Passive inputs that were added with one array, restriction and basis share their loads, and change together. */
SUMAC_API SumacStatus SumacOperatorSetArray(SumacOperator op, int term, int field, SumacReal *array);

/** Compiles the kernels of `action` side by side, but for those that the device or the cache has. Nothing is run. */
SUMAC_API SumacStatus SumacOperatorCompile(SumacOperator op, SumacAction action);

/** Tells whether `action` is ready without running a compiler. */
SUMAC_API SumacStatus SumacOperatorIsCompiled(SumacOperator op, SumacAction action, bool *compiled);

/** Does now what the first use of `action` would: compiles, allocates, and runs SumacOperatorCheck() if that has not
 *  been done. Afterwards a product, transpose or diagonal can fail only by a fault of the device, or as
 *  SumacOperatorApplyPhase() says. */
SUMAC_API SumacStatus SumacOperatorSetUp(SumacOperator op, SumacAction action);

/** Tests at every point, with the present parameters, time and passive fields, that each term is as linear or symmetric
 *  as it was declared. Call it again when those have changed. It waits for the device, unless no term can have changed
 *  since it last passed. */
SUMAC_API SumacStatus SumacOperatorCheck(SumacOperator op);

/** y = A(x), or y += A(x). The arrays are in the device's memory and do not overlap. Where no term has an input x may
 *  be NULL, and so may y where its length is 0. */
SUMAC_API SumacStatus SumacOperatorApply(SumacOperator op, SumacMode mode, const SumacReal *x, SumacReal *y);

/** x = Aᵀy, or x += Aᵀy. */
SUMAC_API SumacStatus SumacOperatorApplyTranspose(SumacOperator op, SumacMode mode, const SumacReal *y, SumacReal *x);

/** Gives the diagonal of a square operator, in the device's memory. */
SUMAC_API SumacStatus SumacOperatorGetDiagonal(SumacOperator op, SumacMode mode, SumacReal *diagonal);

/** Makes the diagonal one column of the point blocks: each entry gets its coupling to `component` of its own node and
 *  field, or zero if the field has fewer. A negative number brings back the diagonal itself. */
SUMAC_API void SumacOperatorSetDiagonalComponent(SumacOperator op, int component);

/** Runs one phase of a product, transpose or diagonal from `in` to `out`. Call all three in order, with the same other
 *  arguments. `mode` applies to `out`; `out_ghosts` is always overwritten. The diagonal ignores both input arrays.
 *
 *  On a GPU, operators with the same restrictions and cells share the scratch array of their deterministic sum.
 *  One that begins between the phases of another, or behind it on a different stream, then allocates its own and
 *  keeps it. */
SUMAC_API SumacStatus SumacOperatorApplyPhase(SumacOperator op, SumacAction action, SumacPhase phase, SumacMode mode,
                                              const SumacReal *in, const SumacReal *in_ghosts, SumacReal *out,
                                              SumacReal *out_ghosts);

/** Hands `receive` the matrix of each cell or face of each term, in a fixed order. Their sum is A. */
SUMAC_API SumacStatus SumacOperatorAssemble(SumacOperator op, SumacElementMatrixFn *receive, void *context);

/** The same with NULL for the values, none of which is computed. */
SUMAC_API SumacStatus SumacOperatorListElements(SumacOperator op, SumacElementMatrixFn *receive, void *context);

/** Writes those matrices one behind the other to `values`, in the device's memory. With the list, that is A in the
 *  coordinate format. */
SUMAC_API SumacStatus SumacOperatorGetElementMatrices(SumacOperator op, SumacReal *values);

/** Gives the floating-point operations of a product, without those of the QFunctions, and the bytes that the operator
 *  holds, without the caller's arrays. What it shares with other operators counts in full.
 *  Either pointer may be NULL. */
SUMAC_API SumacStatus SumacOperatorGetCost(SumacOperator op, double *flops, SumacSize *bytes);

/** Describes the terms for a reader, with their geometry and the shape of their kernels, in lines that end in "\n".
 *  The caller releases `*text` with free(). */
SUMAC_API SumacStatus SumacOperatorDescribe(SumacOperator op, char **text);

#endif
