/** @file Sumac's own multigrid cycle, on arrays in a device's memory. Its first levels may be matrix-free. The next is
 *  assembled, GAMG's interpolations lead on from there, and the last level is solved directly.
 *
 *  All functions are collective. */
#ifndef SUMAC_PLUGIN_CYCLE_CYCLE_H
#define SUMAC_PLUGIN_CYCLE_CYCLE_H

#include "algebra/algebra.h"
#include "ksp/chebyshev.h"

#include <sumac/private/recording.h>

enum { CYCLE_MOST_LEVELS = 24, CYCLE_COARSE_ENOUGH = 100 /* Rows. */ };

/** What the options say of a smoother. The spectrum has no estimator. */
typedef struct {
  PetscInt steps, estimate_steps;
  Spectrum spectrum;
} SmootherSettings;

/** Those of matrix-free levels come first. A level of lower degree has as many points as the finest, and so takes fewer
 *  steps of Jacobi. A sparse level takes more where it is a small part of the cycle. */
typedef enum {
  SMOOTHER_JACOBI_FINEST,
  SMOOTHER_JACOBI,
  SMOOTHER_SCHWARZ,
  SMOOTHER_SPARSE_FINEST,
  SMOOTHER_SPARSE,
  NUM_SMOOTHERS
} Smoother;
extern const SmootherSettings cycle_default_smoothers[NUM_SMOOTHERS];

/** GAMG's defaults. */
typedef struct {
  PetscReal threshold;
  PetscInt aggressive_levels;
} Coarsening;

typedef struct {
  SmootherSettings smoothers[NUM_SMOOTHERS];
  PCSumacSmoother choice;
  PCSumacPrecision precision;
  char gamg_prefix[512];
  Coarsening coarsening;
} CycleSettings;

/** The Schwarz smoother is W S W, where S is a sum of cells' inverses, and the diagonal W scales it to the matrix.
 *  `prepare` renews S, and gives the diagonal that S would have if each cell's matrix were diagonal. */
typedef struct {
  Operator *prepare, *solve;
} SchwarzOperators;

/** A level's arrays. The inverse is that of the diagonal, or W. The defect is Ax - b, and d is the last change of x. A
 *  sparse level has a spare array too, and one with Schwarz two. */
enum { LEVEL_INVERSE, LEVEL_DEFECT, LEVEL_X, LEVEL_D, LEVEL_SPARE, LEVEL_SOLVED };

typedef struct {
  PetscInt length, first, size; /* Of the rank's entries, and of all. */
  LinearMap A;
  Mat smoothed; /* The matrix whose diagonal the smoother takes, if it is not A. */

  /* From the next level, for each side of A: the interpolation, and the restriction's transpose. A sparse level has
   * only the first, and its product with A. */
  LinearMap transfers[2];
  SumacSparse interpolated;

  const SmootherSettings *settings;
  const SchwarzOperators *schwarz; /* Borrowed, or NULL for Jacobi. */
  PetscReal sign;                  /* Of the diagonal, for Schwarz. */
  Polynomial polynomial;
  PetscReal largest;  /* Eigenvalue, or 0 if it was not estimated. */
  bool is_indefinite; /* As its estimate has shown. */
  bool is_single;     /* Its products are, and so are those of Schwarz. */
  PetscReal typical;  /* Then the size of its diagonal, as a power of two. */
  Arrays arrays;
} CycleLevel;

/** Since the last set-up. Solvers that compute norms report the other two. */
typedef struct {
  double cycles, iterations, digits;
} CycleUse;

typedef struct {
  SumacRecording recording;
  int64_t epoch; /* Of the device, if a cycle has run since the last set-up. */
  bool has_run;
  bool is_refused; /* The cycle copies, or waits for the host. */
  PetscLogDouble flops;
} CycleReplay;

typedef struct {
  Queue *queue;
  CycleSettings settings;
  bool is_symmetric;
  bool is_definite; /* The last set-up has seen nothing to the contrary. */
  int count, num_matrix_free;
  CycleLevel levels[CYCLE_MOST_LEVELS]; /* From the finest. */

  Assembly assembly; /* Of the first sparse level. */
  LinearMap solver;  /* From the last level's defect to its x, unless that level is too large. */
  bool is_outdated;  /* The next set-up chooses the interpolations anew. */
  bool needs_double; /* Rounding was seen to harm the cycle with the present interpolations. */
  CycleReplay replay;
  CycleUse use;
  double first_effort; /* Of the first solves with the present interpolations, or 0. */
} Cycle;

/* settings.c */

/** Reads the options of the inner preconditioner, whose prefix that is, for `pmg` or else for GAMG alone. If one of
 * them asks for what only PETSc's preconditioners do, `foreign` gets its name, and is otherwise empty. */
PetscErrorCode CycleReadSettings(MPI_Comm comm, const char prefix[], bool is_pmg, CycleSettings *settings,
                                 char foreign[], size_t size);

/* levels.c */

/** Gives a matrix-free level its matrices. Levels come in order, and before the first CycleSetUpSparse(). `transfers`
 * is by side. */
PetscErrorCode CycleSetLevel(Cycle *cycle, int number, Mat A, Mat smoothed, const Mat transfers[2],
                             const SchwarzOperators *schwarz);

/** Renews the smoothers of those levels. `diagonal` is that of the finest, or NULL if it is not at hand. */
PetscErrorCode CycleSetUpMatrixFree(Cycle *cycle, const SumacReal *diagonal);

/** Gives the modes that the interpolations are to keep. The caller destroys them. */
typedef PetscErrorCode CycleModesFn(void *context, Mat A, MatNullSpace *modes);

/** Assembles A as the next level, and renews all below it. `nullity` is the number of its known null vectors. */
PetscErrorCode CycleSetUpSparse(Cycle *cycle, Mat A, PetscInt nullity, CycleModesFn *get_modes, void *context);

/** Sets up the smoother of a sparse level that has its values. */
PetscErrorCode CycleSetUpSparseSmoother(Cycle *cycle, CycleLevel *level);

/** Before a set-up, marks the interpolations as outdated if the solves since the last one were slow. Not collective. */
void CycleReviewSolves(Cycle *cycle);
PetscErrorCode CycleView(const Cycle *cycle, PetscViewer viewer);
PetscErrorCode CycleDestroy(Cycle **handle);

/* aggregation.c */

/** Gives them to a GAMG, and reads its options. */
PetscErrorCode CoarseningSet(Coarsening coarsening, PC gamg);

/** Has GAMG choose the levels below the cycle's last, whose matrix `entries` is. They get their values. */
PetscErrorCode CycleAggregate(Cycle *cycle, Mat entries);

/** Gives the level after `fine` its values. */
PetscErrorCode CycleComputeGalerkin(Queue *queue, CycleLevel *fine);

/* smoother.c */

/** Renews the inverse diagonal, the precision and the polynomial. `diagonal` may be NULL. It overwrites the level's
 * other arrays. */
PetscErrorCode SmootherSetUp(Cycle *cycle, CycleLevel *level, const SumacReal *diagonal);

/** Applies all of the smoother's preconditioner to r but its last factor, the level's inverse. The result is r itself,
 * or in a spare array. The queue may have an open sum of r before, and of the result after. */
PetscErrorCode SmootherPrecondition(Queue *queue, CycleLevel *level, SumacReal *r, SumacReal **result);

/** Smooths from x = 0, for the defect or, unless that is NULL, for b. Gives the last change of x, which the defect
 * lacks.
 */
PetscErrorCode SmootherRunFromZero(Queue *queue, CycleLevel *level, SumacAction action, const SumacReal *b,
                                   SumacReal *x, const SumacReal **change);

/** Adds the level's d to x, and smooths. */
PetscErrorCode SmootherRunAfterCorrection(Queue *queue, CycleLevel *level, SumacAction action, SumacReal *x);

/* estimate.c */

/** Estimates the eigenvalues of a level from the noise in its defect, and makes its polynomial. */
PetscErrorCode SmootherEstimate(Queue *queue, CycleLevel *level, bool is_symmetric);

/* precision.c */

/** For a level that has just got its inverse diagonal, and noise in its defect. */
PetscErrorCode LevelChoosePrecision(Cycle *cycle, CycleLevel *level);

/** Tells whether the matrix-free levels of a matrix with so many rows will be single if they can. Not collective. */
bool CycleExpectsSingle(const CycleSettings *settings, const PluginDevice *device, PetscInt size);

/** Makes all levels double if single precision would cost iterations. It overwrites the levels' arrays. */
PetscErrorCode CycleCheckPrecision(Cycle *cycle);

/** Returns the first level for which the right side has to be scaled, or NULL. Not collective. */
const CycleLevel *CycleFindScaledLevel(const Cycle *cycle);
PetscErrorCode CycleFindScale(Cycle *cycle, const SumacReal *b, PetscReal *scale);

/* replay.c */

PetscErrorCode CycleMayReplay(const Cycle *cycle, SumacAction action, bool *may);

/** For such a cycle, CycleRunLevels() from the finest level's defect to its x. */
PetscErrorCode CycleRunOrReplay(Cycle *cycle);
void CycleForgetRecording(Cycle *cycle);

/* apply.c */

/** Goes down the levels and up again, for b or else for the finest level's defect. */
PetscErrorCode CycleRunLevels(Cycle *cycle, SumacAction action, const SumacReal *b, SumacReal *x);

/** Runs one cycle, or its transpose. `b` may be the finest level's defect, and `x` its x. */
PetscErrorCode CycleApply(Cycle *cycle, SumacAction action, const SumacReal *b, SumacReal *x);
PetscErrorCode CycleApplyToVectors(Cycle *cycle, SumacAction action, Vec b, Vec x);

static inline SumacAction LevelGetAction(const CycleLevel *level, SumacAction action) {
  return level->is_single && action == SUMAC_PRODUCT ? SUMAC_SINGLE_PRODUCT : action;
}

static inline SumacReal *LevelGet(const CycleLevel *level, int array) { return ArraysGet(&level->arrays, array); }

#endif
