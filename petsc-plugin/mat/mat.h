/** @file The matrix type `sumac`: A = Σ scale diag(left) M diag(right) + assembled + diag(diagonal).
 *
 *  Each M is an operator with the values of one fill, and never changes. Whatever has no matrix-free form is done by
 *  AIJ's own routines, on the matrix's entries. */
#ifndef SUMAC_PLUGIN_MAT_H
#define SUMAC_PLUGIN_MAT_H

#include "operator/operator.h"

/** The places where an AIJ matrix would have entries: those that a DM preallocates, or a block of another pattern. */
typedef struct Pattern {
  PetscInt references;
  PetscInt lengths[2], block_sizes[2]; /* By side. */
  bool has_diagonal;
  DM dm;
  PetscObjectId section; /* The DM's global one. */
  struct Pattern *whole;
  IS indices[2]; /* By side. */
} Pattern;

typedef struct {
  Operator *op; /* With its values, M. Several matrices may share both. */
  FormValues *values;
  bool follows_refills; /* It does not keep a refill from overwriting the values. For a preconditioner's matrices. */
  Pattern *pattern;     /* M lies within it, unless it is NULL, */
  bool spans_pattern;   /* and its element matrices fill all of it. */
  SumacSparse entries;  /* Of M, once a product has used them. */
  PetscScalar scale;
  Vec left, right; /* NULL for ones. */
} Summand;

/** A longer sum is assembled, so that a product's cost and a matrix's memory have a bound. */
enum { MAT_SUMAC_MOST_SUMMANDS = 8 };

/** An assembled copy. */
typedef struct {
  Mat matrix; /* Or NULL. */
  bool is_current;
  bool block_is_lent;                   /* The caller of MatGetDiagonalBlock() may still use its result. */
  PetscObjectState nonzero_state;       /* Of the sumac matrix, when the copy had the right pattern. */
  bool has_whole_pattern;               /* And not only the places that its operators reach. */
  int64_t coo_op;                       /* The operator that gave it a pattern by the COO interface, or 0. */
  int64_t ops[MAT_SUMAC_MOST_SUMMANDS]; /* Those that its pattern was made for. */
} Entries;

/** PETSc's matrices for a GPU give wrong results in some of AIJ's operations, and refuse others. So the copy for any
 * use is plain AIJ, and only algebraic multigrid, which is slow with that, gets one where the vectors are. */
typedef enum { FOR_ANY_USE, FOR_GPU, NUM_USES } EntriesUse;

/** The barrier before the next assembly. */
typedef struct {
  PetscMPIInt tag;
  int num_sent, num_received;
} Barrier;

typedef struct LogRecord LogRecord;

/** The options that were set, and the values that wait for an assembly, in the order of the calls. */
typedef struct {
  LogRecord *first, *last;
  bool has_values;
} Log;

typedef struct Block Block;

typedef struct {
  PluginOptions options;
  bool is_spoiled;      /* A fill or a change has failed, so the matrix has no value. */
  bool infers_symmetry; /* What PETSc knows of its symmetry comes from the terms, and not from the user. */

  int num_summands;
  Summand summands[MAT_SUMAC_MOST_SUMMANDS];
  Mat assembled;            /* An AIJ matrix of its own, or NULL. */
  bool assembled_is_within; /* It has no entry outside of the pattern. */
  bool assembled_is_zero;   /* It is kept only for those that it has. */
  Vec diagonal;             /* NULL for zeros. */
  Vec exact_diagonal;       /* All of A's, if it was inserted. The parts add up to it only within rounding. */

  Pattern *pattern; /* Or NULL. */
  Vec kept_rows;    /* What MatZeroRows() has left of each row of the pattern, or NULL for all. */

  Vec work[2][2];           /* By side. */
  Entries copies[NUM_USES]; /* The second is never made if it would have the type of the first. */
  Barrier barrier;
  Log log;
  char *notes;  /* Lines for MatView() on how the last fill was made, or NULL. */
  Block *block; /* If it was taken as one. */
  bool gave_block;
} Mat_Sumac;

/** The values in `kept_rows`. */
enum { ROW_DROPPED, ROW_ONLY_DIAGONAL, ROW_KEPT };

/* mat.c */

PetscErrorCode MatCreate_Sumac(Mat A);

/** Tells whether A, which may be NULL, has the type sumac. */
bool MatIsSumac(Mat A);

/** Returns the data of a sumac matrix. */
Mat_Sumac *MatSumacGetData(Mat A);

/** Gives the same, and fails if the matrix has no value. */
PetscErrorCode MatSumacGetFilled(Mat A, Mat_Sumac **sumac);

/** Begins a fill, and lets go of the last one's values. The matrix cannot be used until MatSumacEndFill(). */
PetscErrorCode MatSumacBeginFill(Mat A);

/** Makes the matrix `op` with its latest values, and assembles it. `dm` gives the pattern, or is NULL. Collective. */
PetscErrorCode MatSumacEndFill(Mat A, Operator *op, DM dm);

/** Makes a new matrix what DMCreateMatrix() makes of AIJ: assembled zeros in the DM's pattern. Collective. */
PetscErrorCode MatSumacSetOrigin(Mat A, DM dm);

/** Lends work vector 0 or 1 of the matrix. */
PetscErrorCode MatSumacGetWork(Mat A, Side side, int which, Vec *work);

/** Creates a sumac matrix of zeros with the options and the vector type of A. Both arrays are by side. Collective. */
PetscErrorCode MatSumacCreateBeside(Mat A, const PetscInt lengths[2], const PetscInt block_sizes[2], Mat *B);

/** Keeps options such as -mat_view from reaching a matrix that the application knows nothing of. */
PetscErrorCode MatSumacHide(Mat A);

/** PluginAnnounce(), with the matrix's own options. */
PetscErrorCode MatSumacAnnounce(Mat A, const char what[], const char why[]);

/* fill.c */

/** Fills a matrix of any type. A `sumac` matrix has options of its own, and others take `options` or the DM's.
 *  Collective. */
PetscErrorCode MatSumacFill(Form *form, const PluginOptions *options, PetscReal time, const OperatorStep *step, Mat A);

/* followers.c */

/** What a matrix that depends on particles was made from. It is an interpolation if it has a swarm, and otherwise a
 *  form's. */
typedef struct {
  DM dm;
  const char *form; /* The DM's. */
  PetscReal time;
  DM swarm;
  PetscInt field;
  SumacEvaluation evaluation;
} SwarmOrigin;

typedef struct SwarmFollower {
  Mat A; /* It owns this. */
  SwarmOrigin origin;
  struct SwarmFollower *next;
} SwarmFollower;

/** Has DMSumacUpdateSwarm() make the matrix again from `origin`, whose DMs it keeps. NULL ends that. */
PetscErrorCode MatSumacFollowSwarm(Mat A, const SwarmOrigin *origin);

/** Returns the first of those matrices, which all their ranks have in the same order. */
const SwarmFollower *MatSumacGetSwarmFollowers(void);

/* apply.c */

/** Tells whether the diagonal needs no entries, as it does where rows and columns have different spaces. */
bool MatSumacHasDiagonalKernel(Mat A);
PetscErrorCode MatSumacSetProductOperations(Mat A);

/** Tells whether A is a sumac matrix with nothing but operators on that device, their factors, and perhaps a diagonal.
 *  Not collective. */
bool MatHasOnlyOperators(Mat A, const PluginDevice *device);

/** MatMult(). If the matrix and the vectors lie on `device`, it may leave a sum open. Unless `open` gets NULL, the
 * device's next call must close it. */
PetscErrorCode MatSumacMultOpen(Mat A, const PluginDevice *device, Vec x, Vec y, SumacOpenSum *open);

/* form.c: whether products are matrix-free or assembled. All are collective. */

/** Lends the entries by which the summand's `action` runs, or gives NULL where that is matrix-free. */
PetscErrorCode SummandGetEntries(Mat A, Summand *summand, SumacAction action, SumacSparse *entries);

/** Lends the matrix's assembled copy if that serves `action` in the place of all its parts, or else gives NULL. */
PetscErrorCode MatSumacGetMultipliedCopy(Mat A, SumacAction action, Mat *copy);

/** Frees the entries of the summands if the matrix's copy will serve their products. */
PetscErrorCode MatSumacDropRedundantEntries(Mat A);

/** Says which way the summand's products take, and why. */
PetscErrorCode SummandViewForm(Mat A, const Summand *summand, PetscViewer viewer);

/* view.c */

PetscErrorCode MatSumacSetViewOperations(Mat A);

/* symmetry.c */

/** Tells whether Sumac has marked the matrix symmetric. */
bool MatSumacIsInferredSymmetric(Mat A);

/** Marks the matrix symmetric, or takes such a mark back. What the user has said stays as it would on AIJ. */
PetscErrorCode MatSumacInferSymmetry(Mat A, bool symmetric);

/** Follows a change that AIJ makes by an assembly, at which PETSc forgets what the user has said. Collective. */
PetscErrorCode MatSumacAssemble(Mat A, bool symmetric);

/* changes.c */

PetscErrorCode MatSumacSetChangeOperations(Mat A);

/** Adds `factor` times a vector to the diagonal part of a square matrix. */
PetscErrorCode MatSumacAddDiagonal(Mat A, PetscScalar factor, Vec values);

/* sums.c: all are collective. A run of them ends with MatSumacEndChange(). */

/** Makes the matrix zero, in the pattern that it has. */
PetscErrorCode MatSumacZero(Mat A);

/** The same, and gives it back the rows of the pattern that MatZeroRows() has dropped. */
PetscErrorCode MatSumacReset(Mat A);

/** Appends a summand, for which there must be room. It takes over the scalings, and makes references to the rest. */
PetscErrorCode MatSumacAppend(Mat A, Summand summand);

/** Adds `factor` times X, which is of another type, and which may be known to lie within the matrix's pattern. */
PetscErrorCode MatSumacAddAssembled(Mat A, PetscScalar factor, Mat X, bool is_within);

/** Returns the assembled part, or NULL if there is none or it is zero. */
static inline Mat MatSumacGetAssembled(const Mat_Sumac *sumac) {
  return sumac->assembled_is_zero ? NULL : sumac->assembled;
}

PetscErrorCode SummandDestroy(Summand *summand);
PetscErrorCode MatSumacSetSumOperations(Mat A);

/* pattern.c */

/** Gives A the pattern that `dm` has at present, or none for NULL. */
PetscErrorCode MatSumacSetPatternOfDM(Mat A, DM dm);

/** Gives A a block of `whole` as its pattern, or none if that is NULL. */
PetscErrorCode MatSumacSetPatternOfBlock(Mat A, Pattern *whole, const IS indices[2], bool is_square);

/** Gives A a reference to a pattern, which may be NULL. */
PetscErrorCode MatSumacSetPattern(Mat A, Pattern *pattern);

/** Tells whether the pattern can still be made, as it cannot once its DM has another section. */
PetscErrorCode PatternIsAvailable(const Pattern *pattern, bool *available);

/** Creates a matrix of `type` with zeros in the pattern. Collective. */
PetscErrorCode PatternCreateMatrix(const Pattern *pattern, MatType type, Mat *zeros);
PetscErrorCode PatternDestroy(Pattern **handle);

/** Gives an AIJ matrix the zeros that DMCreateMatrix() would. */
PetscErrorCode MatSumacPreallocate(DM dm, Mat A);

/* block.c */

/** Gives a sumac matrix with the present value of a block of A, whose products cost only that block. */
PetscErrorCode MatCreateSubMatrix_Sumac(Mat A, IS rows, IS columns, MatReuse reuse, Mat *block);

/** Lets a matrix that has just become AIJ still refill the blocks that it gave before. */
PetscErrorCode MatSumacServeOldBlocks(Mat A);
PetscErrorCode BlockDestroy(Block **handle);

/* derive.c: all are collective. */

/** Gives an odd number that changes when the matrix gets other operators, and not when they get new values. */
uint64_t MatSumacHashOperators(Mat A);

/** Returns the form of the matrix's first operator, or NULL if it has none. */
FrozenForm *MatSumacGetForm(Mat A);

/** Gives a reference to each side's space. Both are NULL if the matrix has no operator, or operators
 *  that share no spaces. */
PetscErrorCode MatSumacGetSpaces(Mat A, Space *spaces[2]);

/** A matrix's operators between other spaces. It starts as zeros, and the caller sets what it is to own. */
typedef struct {
  Space *spaces[2];
  Operator *ops[MAT_SUMAC_MOST_SUMMANDS]; /* Those that are NULL are made from the summand's own form. */
  bool is_block; /* The result is a value, within the target's pattern. Otherwise it follows refills. */
  bool spans_pattern[MAT_SUMAC_MOST_SUMMANDS];
} Derivation;

/** Creates those operators that are NULL. */
PetscErrorCode DerivationCreateOperators(Derivation *derivation, Mat A);

/** Adds the derived summands of A to `target`, which is zero. Scalings are taken at the spaces' origins. */
PetscErrorCode DerivationAddSummands(Derivation *derivation, Mat A, Mat target);

/** Ends the changes of a preconditioner's matrix, and marks it symmetric if its parts are. */
PetscErrorCode DerivationEndFill(Mat target);
PetscErrorCode DerivationReset(Derivation *derivation);

/** Creates a vector for one side of `target`, with the entries `origin` of `whole`, or with all if that is NULL. Gives
 *  NULL for NULL. */
PetscErrorCode MatSumacInject(Mat target, Side side, IS origin, Vec whole, Vec *part);

/* point_blocks.c */

/** Lends an AIJ matrix with only the diagonal blocks of A, by its block size or its `variable` ones. Collective. */
PetscErrorCode MatSumacGetPointBlocks(Mat A, bool variable, Mat *matrix);
PetscErrorCode MatInvertBlockDiagonal_Sumac(Mat A, const PetscScalar **values);

/* entries.c: all are collective. */

/** Returns the type of the copy for that use. Not collective. */
MatType MatSumacGetEntriesType(Mat A, EntriesUse use);

/** Returns the type of AIJ that the matrix falls back to, whose vectors mix with its own. Not collective. */
MatType MatSumacGetFallbackType(Mat A);

/** Returns that copy as it is. Not collective. */
Entries *MatSumacGetCopy(Mat A, EntriesUse use);

/** Lends an assembled copy, which is made or renewed if need be, with the null spaces and the flags of A. Unless `why`
 *  is NULL, a new one is announced. */
PetscErrorCode MatSumacGetEntries(Mat A, EntriesUse use, const char why[], Mat *entries);

/** Makes the copy current, and does no more. Where the caller is not collective, `is_alone`, it fails rather than wait
 *  for ever for the other ranks. */
PetscErrorCode MatSumacUpdateEntries(Mat A, EntriesUse use, const char why[], bool is_alone);

/** Takes the copy for any use from the matrix, for the caller alone. It has all of the pattern, and the type to fall
 *  back to. */
PetscErrorCode MatSumacTakeEntries(Mat A, Mat *taken);
PetscErrorCode EntriesDrop(Entries *entries);

/** Marks both copies as not current. */
void MatSumacOutdateEntries(Mat A);

/** Tells PETSc, and with it every preconditioner, that the matrix has another pattern. */
void MatSumacChangePattern(Mat A);

/** The same where a current copy has been given that pattern too. */
void MatSumacChangePatternWithCopy(Mat A);

/** Ends every change of the matrix's value. A copy that is not current is renewed now if part of it is lent. */
PetscErrorCode MatSumacEndChange(Mat A);

/** Makes a change of A on `copy`, which is that for any use, if it is current. The other is assembled anew. */
#define MatSumacMirror(A, copy, ...)                                                                                   \
  do {                                                                                                                 \
    Entries *const mirrored_ = MatSumacGetCopy(A, FOR_ANY_USE);                                                        \
    Mat copy = mirrored_->matrix;                                                                                      \
    if (!mirrored_->is_current) break;                                                                                 \
    mirrored_->is_current = false;                                                                                     \
    PetscCall(__VA_ARGS__);                                                                                            \
    mirrored_->is_current = true;                                                                                      \
  } while (0)

/** Gives B what a preconditioner asks of a matrix besides its entries: null spaces, flags and variable block sizes. */
PetscErrorCode MatSumacCopyProperties(Mat A, Mat B);

/** Creates a matrix with the sizes of A. */
PetscErrorCode MatSumacCreateLike(Mat A, MatType type, Mat *B);

/* subdomains.c */

/** Tells whether the matrix is all cells' matrices of one space, and a diagonal. Not collective. */
bool MatSumacHasSubdomains(Mat A);

/** Gives such a matrix as MATIS. `B` is NULL, or an earlier result to refill. Collective. */
PetscErrorCode MatSumacConvertToSubdomains(Mat A, Mat *B);

/* aij.c: both are collective. */

/** Takes the rows where `marks` has the value `mark` out of the pattern, but for a diagonal that is not zero. */
PetscErrorCode AijDropRows(Mat A, Vec marks, PetscScalar mark, PetscScalar diagonal);

/** Adds X to one of Sumac's own matrices, whose pattern may grow. It may become another object. */
PetscErrorCode AijAddGrowing(Mat X, MatStructure structure, Mat *Y);

/** Copies the values of a matrix to one with about the same pattern, which keeps its storage. */
PetscErrorCode AijReplaceValues(Mat from, Mat to);

/** Mends MatStoreValues() and MatRetrieveValues() of a matrix on a GPU. PETSc's see only the host's stale arrays. */
PetscErrorCode AijSynchronizeStoredValues(Mat A);

/* barrier.c */

/** Waits until all ranks are about to assemble the copy. If `is_alone`, it gives up after a while. */
PetscErrorCode MatSumacAwaitRanks(Mat A, const char why[], bool is_alone);

/* exposure.c */

/** While a sumac matrix is exposed, it is to all of PETSc an AIJ matrix with its present entries. It is still the same
 *  object, so whoever keeps a reference to it meanwhile sees every later change. */
typedef struct {
  Mat A, hidden; /* The second holds the sumac matrix's data meanwhile. It is NULL if A is of another type. */
} Exposure;

/** Declares an exposure, which ends with its scope. */
#define MAT_SUMAC_EXPOSURE(name) __attribute__((cleanup(ExposureEnd), unused)) Exposure name = {0}

/** A matrix of another type, or NULL, stays as it is. The arguments are those of MatSumacUpdateEntries(). */
PetscErrorCode ExposureBeginFor(Mat A, EntriesUse use, const char why[], bool is_alone, Exposure *exposure);
#define ExposureBegin(A, ...) ExposureBeginFor(A, FOR_ANY_USE, __VA_ARGS__)
PetscErrorCode ExposureEnd(Exposure *exposure);

/** Turns A for good into the AIJ matrix `*entries`, which it takes over. The log is replayed on it. Collective. */
PetscErrorCode MatSumacTurnInto(Mat A, Mat *entries);

/* fallback.c: all are collective. */

/** Turns A into an AIJ matrix of the same value, unless it has another type. Unless `why` is NULL, that is announced.
 */
PetscErrorCode MatSumacFallBack(Mat A, const char why[]);

/** The same for a matrix that is about to be preallocated or loaded, and so loses its value and its pattern. The
 *  caller sets the `options` again once it has storage. */
PetscErrorCode MatSumacFallBackEmpty(Mat A, const char why[], Log *options);
PetscErrorCode MatSumacSetInsertionOperations(Mat A);

/* log.c */

/** Each appends a call. */
PetscErrorCode LogAddValues(Log *log, PetscInt num_rows, const PetscInt rows[], PetscInt num_columns,
                            const PetscInt columns[], const PetscScalar values[], InsertMode mode);
PetscErrorCode LogAddOption(Log *log, MatOption option, PetscBool value);

/** Returns the last value of an option, or false. */
bool LogGetOption(const Log *log, MatOption option);
PetscErrorCode LogCopyOptions(const Log *from, Log *to);

/** Makes the calls on A, or on a MATPREALLOCATOR those that insert values. */
PetscErrorCode LogReplay(const Log *log, Mat A);
PetscErrorCode LogReplayPattern(const Log *log, Mat preallocator);
PetscErrorCode LogDestroy(Log *log);

/* operations.c */

/** Gives A those of AIJ's operations that it has no form of its own for, or takes their names from it again. */
PetscErrorCode MatSumacSetEntryOperations(Mat A);
PetscErrorCode MatSumacRemoveEntryOperations(Mat A);

/* matrix_product.c */

PetscErrorCode MatProductSetFromOptions_Sumac(Mat C);

/* factor.c */

/** Offers a sumac matrix to each package that can factor AIJ. */
PetscErrorCode MatSumacRegisterFactors(void);

#endif
