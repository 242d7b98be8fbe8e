/** @file The matrix type `sumac`: A = Σ scale diag(left) M diag(right) + diag(diagonal).
 *
 *  MATSHELL's own shifts and scalings are lost at MatAssemblyEnd(), where AIJ's are not, so the type keeps its own. */
#ifndef SUMAC_PLUGIN_MAT_H
#define SUMAC_PLUGIN_MAT_H

#include "parallel/parallel.h"

typedef struct {
  ParallelOperator *op; /* M is this, which other matrices may share and nobody changes while they do, */
  Mat other;            /* or a copy of a matrix of another type. */
  PetscScalar scale;
  Vec left, right; /* NULL for ones. */
} Summand;

typedef struct {
  PluginOptions options;
  bool filled; /* Until then it has no value, not even zero. */
  int num_summands;
  Summand *summands;
  Vec diagonal; /* NULL for zeros. */
  Vec work[2];
} Mat_Sumac;

/* mat.c */

PetscErrorCode MatCreate_Sumac(Mat A);

PetscErrorCode MatSumacGetOptions(Mat A, const PluginOptions **options);

/** Makes the matrix `op`, to which it takes a reference, and assembles it. NULL leaves it unfilled. Collective. */
PetscErrorCode MatSumacSetOperator(Mat A, ParallelOperator *op);

/** Gives the data of a matrix that has been filled, and fails on any other. */
PetscErrorCode MatSumacGetFilled(Mat A, Mat_Sumac **sumac);

/** Lends work vector 0 or 1 of the matrix. */
PetscErrorCode MatSumacGetWork(Mat A, int which, Vec *work);

/* algebra.c */

/** Drops all summands and the diagonal. */
PetscErrorCode MatSumacClear(Mat_Sumac *sumac);

/** Appends a summand, and takes over its references. */
PetscErrorCode MatSumacAppend(Mat_Sumac *sumac, Summand summand);

/** Installs the operations that change the matrix's value. */
PetscErrorCode MatSumacSetAlgebra(Mat A);

#endif
