/** @file The matrix type `sumac`: A = Σ scale diag(left) M diag(right) + diag(diagonal).
 *
 *  MATSHELL's own shifts and scalings are lost at MatAssemblyEnd(), where AIJ's are not, so the type keeps its own. */
#ifndef SUMAC_PLUGIN_MAT_H
#define SUMAC_PLUGIN_MAT_H

#include "parallel/parallel.h"

typedef struct {
  ParallelOperator *op; /* M is this, which other matrices may share and nobody changes while they do, */
  DM dm;                /* with the sparsity pattern of this, unless it is NULL; */
  Mat other;            /* or a copy of a matrix of another type, or a block */
  Mat whole;            /* of this, */
  PetscObjectState whole_state;
  bool is_subset; /* Its pattern lies within that of the first summand. */
  PetscScalar scale;
  Vec left, right; /* NULL for ones. */
} Summand;

/** A vector as long as a row, as x in y = Ax is, or as a column. */
typedef enum { SIDE_X, SIDE_Y } Side;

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
  Vec diagonal;   /* NULL for zeros. */
  Vec work[2][2]; /* By side. */
  EntryLog log;
  Mat entries;                    /* The assembled copy, or NULL. */
  PetscObjectState entries_state; /* Of the matrix, when that was made. */
  int64_t entries_pattern;        /* The id of the section whose pattern it has, minus that of an operator, or 0. */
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
PetscErrorCode MatSumacGetWork(Mat A, Side side, int which, Vec *work);

/** Creates a sumac matrix of zeros with the options and the vector type of A. Both arrays are by side. Collective. */
PetscErrorCode MatSumacCreateBeside(Mat A, const PetscInt lengths[2], const PetscInt block_sizes[2], Mat *B);

/** The same with the sizes of A too. Collective. */
PetscErrorCode MatSumacCreateZero(Mat A, Mat *B);

/* algebra.c */

/** Drops all summands and the diagonal. */
PetscErrorCode MatSumacClear(Mat_Sumac *sumac);

/** Makes the matrix zero. */
PetscErrorCode MatSumacZero(Mat A);

/** Appends a summand. It takes over the scalings, and makes references to the rest. Collective. */
PetscErrorCode MatSumacAppend(Mat A, Summand summand);

/** Appends a summand with scalings of its own, which are copies. */
PetscErrorCode MatSumacAppendCopy(Mat A, Summand summand);

/** Installs the operations that change the matrix's value. */
PetscErrorCode MatSumacSetAlgebra(Mat A);

/* block.c */

/** Gives a sumac matrix that follows a block of A, and whose products cost only that block. */
PetscErrorCode MatCreateSubMatrix_Sumac(Mat A, IS rows, IS columns, MatReuse reuse, Mat *block);

/** Renews the summands that are blocks of a matrix that has changed. Collective. */
PetscErrorCode MatSumacCatchUp(Mat A);

/** Gives a matrix of the same value, with operators in the place of blocks. Destroy it before A is refilled, which it
 *  would otherwise force to build anew. Collective. */
PetscErrorCode MatSumacFlatten(Mat A, Mat *flat);

/* derive.c: these take a flat matrix, and are collective. */

/** Gives an odd number that changes when the matrix gets other operators, and not when they get new values. */
PetscErrorCode MatSumacSign(Mat flat, uint64_t *signature);

/** Gives the recipe of the matrix's first operator, or NULL if it has none. */
PetscErrorCode MatSumacGetRecipe(Mat flat, Recipe **recipe);

/** Gives a reference to each side's space, with its fields. Both are NULL if the matrix has no operator, or operators
 *  on unlike spaces or to particles. */
PetscErrorCode MatSumacGetSpaces(Mat flat, Space *spaces[2]);

/** Makes from an assembled summand its counterpart in a derived matrix. */
typedef PetscErrorCode DeriveEntriesFn(void *context, Mat entries, Mat *derived);

/** A matrix's operators between other spaces. It starts as zeros, and the caller sets what it is to own. */
typedef struct {
  Space *spaces[2];
  int count;
  ParallelOperator **ops; /* Of each summand. Those that are NULL are made from the summand's own recipe. */
} Derivation;

/** Makes room for an operator for each summand. */
PetscErrorCode DerivationAllocate(Derivation *derivation, Mat flat);

/** Makes `target` the sum of the derived summands, with no diagonal part. Scalings are taken at the spaces' origins. */
PetscErrorCode DerivationFill(Derivation *derivation, Mat flat, DeriveEntriesFn *derive, void *context, Mat target);
PetscErrorCode DerivationReset(Derivation *derivation);

/** Creates a vector for one side of `target`, with the entries `origin` of `whole`, or with all if that is NULL. Gives
 *  NULL for NULL. */
PetscErrorCode MatSumacInject(Mat target, Side side, IS origin, Vec whole, Vec *part);

/* point_blocks.c */

/** Lends an AIJ matrix with only the diagonal blocks of A, by its block size or its `variable` ones. Collective. */
PetscErrorCode MatSumacGetPointBlocks(Mat A, bool variable, Mat *matrix);
PetscErrorCode MatSumacSetPointBlockOperations(Mat A);

/* entries.c */

/** Lends the assembled copy, which is made or renewed if need be. Unless `why` is NULL, that is announced. Collective.
 */
PetscErrorCode MatSumacGetEntries(Mat A, const char why[], Mat *entries);

/** Gives the entries of a summand that is no block. `*B` is NULL, or from the last call for the same pattern. */
PetscErrorCode MatSumacAssembleSummand(Mat A, const Summand *summand, Mat *B);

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
