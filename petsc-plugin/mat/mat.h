/** @file The matrix type `sumac`: A = Σ scale diag(left) M diag(right) + diag(diagonal).
 *
 *  MATSHELL's own shifts and scalings are lost at MatAssemblyEnd(), where AIJ's are not, so the type keeps its own. */
#ifndef SUMAC_PLUGIN_MAT_H
#define SUMAC_PLUGIN_MAT_H

#include "parallel/parallel.h"

typedef struct {
  ParallelOperator *op; /* M is this, which other matrices may share and nobody changes while they do, */
  DM dm;                /* with the sparsity pattern of this; */
  Mat other;            /* or a matrix of another type: a copy, or a virtual submatrix */
  Mat whole;            /* of this, */
  IS rows, columns;     /* with these. */
  bool is_subset;       /* Its pattern lies within that of the first summand. */
  PetscScalar scale;
  Vec left, right; /* NULL for ones. */
} Summand;

typedef struct Insertion Insertion;

/** What has been asked of a matrix that only an assembled one can do. */
typedef struct {
  Insertion *first, *last;
  bool is_set[MAT_OPTION_MAX - MAT_OPTION_MIN];
  PetscBool values[MAT_OPTION_MAX - MAT_OPTION_MIN];
} EntryLog;

typedef struct {
  PluginOptions options;
  DM dm;       /* That made the matrix, or NULL. */
  bool filled; /* Until then a matrix that waits for a form has no value, not even zero. */
  int num_summands;
  Summand *summands;
  Vec diagonal; /* NULL for zeros. */
  Vec work[2];
  EntryLog log;
  Mat entries;                    /* The assembled copy, or NULL. */
  PetscObjectState entries_state; /* Of the matrix, when that was made. */
  PetscObjectId entries_pattern;  /* The section whose pattern it has, or 0. */
} Mat_Sumac;

/* mat.c */

PetscErrorCode MatCreate_Sumac(Mat A);

PetscErrorCode MatSumacGetOptions(Mat A, const PluginOptions **options);

/** Makes the matrix `op`, to which it takes a reference, and assembles it. NULL leaves it unfilled. Collective. */
PetscErrorCode MatSumacSetOperator(Mat A, ParallelOperator *op, DM dm);

/** Tells a new matrix which DM made it, and whether it will be filled with one of the user's forms. */
PetscErrorCode MatSumacSetOrigin(Mat A, DM dm, bool waits_for_form);

/** Gives the data of a matrix that has been filled, and fails on any other. */
PetscErrorCode MatSumacGetFilled(Mat A, Mat_Sumac **sumac);

/** Lends work vector 0 or 1 of the matrix. */
PetscErrorCode MatSumacGetWork(Mat A, int which, Vec *work);

/* algebra.c */

/** Drops all summands and the diagonal. */
PetscErrorCode MatSumacClear(Mat_Sumac *sumac);

/** Makes the matrix zero. */
PetscErrorCode MatSumacZero(Mat A);

/** Appends a summand. It takes over the scalings, and makes references to the rest. */
PetscErrorCode MatSumacAppend(Mat_Sumac *sumac, Summand summand);

/** Installs the operations that change the matrix's value. */
PetscErrorCode MatSumacSetAlgebra(Mat A);

/* block.c */

/** Gives a sumac matrix that follows a block of A. Each of its products costs one of A. */
PetscErrorCode MatCreateSubMatrix_Sumac(Mat A, IS rows, IS columns, MatReuse reuse, Mat *block);

/** Gives the diagonal of a summand that is such a block. */
PetscErrorCode MatSumacGetBlockDiagonal(const Summand *summand, Vec diagonal);

/* entries.c */

/** Lends the assembled copy, which is made or renewed if need be. Unless `why` is NULL, that is announced. Collective.
 */
PetscErrorCode MatSumacGetEntries(Mat A, const char why[], Mat *entries);

/** Gives A the type of AIJ that works with vectors of `type`. */
PetscErrorCode MatSumacSetAssembledType(Mat A, VecType type);

/** Creates a matrix with the sizes of A. A NULL `type` stands for AIJ. */
PetscErrorCode MatSumacCreateLike(Mat A, MatType type, Mat *B);

/** Gives an AIJ matrix the zeros that DMCreateMatrix() would. */
PetscErrorCode MatSumacPreallocate(DM dm, Mat A);
PetscErrorCode MatSumacSetEntryOperations(Mat A);

/* fallback.c */

/** PluginAnnounce(), with the matrix's own options. */
PetscErrorCode MatSumacAnnounce(Mat A, const char what[], const char why[]);

/** Turns A into an AIJ matrix of the same value. Unless `why` is NULL, that is announced. Collective. */
PetscErrorCode MatSumacBecomeAssembled(Mat A, const char why[]);

PetscErrorCode MatSumacClearLog(EntryLog *log);
PetscErrorCode MatSumacSetFallback(Mat A);
PetscErrorCode MatSumacComposePreallocations(Mat A, bool present);

#endif
