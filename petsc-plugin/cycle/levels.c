/* The cycle's levels, and their renewal for new values. */
#include "cycle/cycle.h"

#include "sys/log.h"

/* Where GAMG cannot coarsen enough, a last level of up to so many rows is still solved directly, and not only smoothed.
 */
enum { LARGEST_SOLVED = 600 };

static PetscErrorCode ResetLevel(CycleLevel *level, bool keeps_matrix) {
  PetscFunctionBegin;
  for (Side side = SIDE_X; side <= SIDE_Y; side++) PetscCall(LinearMapReset(&level->transfers[side]));
  SumacSparseDestroy(&level->interpolated);
  ArraysDestroy(&level->arrays);
  level->is_indefinite = level->is_single = false;
  level->largest = 0;
  PetscCall(MatDestroy(&level->smoothed));
  if (!keeps_matrix) PetscCall(LinearMapReset(&level->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the first sparse level's matrix as the last. */
static PetscErrorCode ResetSparseLevels(Cycle *cycle) {
  PetscFunctionBegin;
  for (int l = cycle->num_matrix_free; l < CYCLE_MOST_LEVELS; l++)
    PetscCall(ResetLevel(&cycle->levels[l], l == cycle->num_matrix_free));
  PetscCall(LinearMapReset(&cycle->solver));
  cycle->count = cycle->num_matrix_free + 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureLevel(Mat A, CycleLevel *level) {
  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(A, &level->first, NULL));
  PetscCall(MatGetLocalSize(A, &level->length, NULL));
  PetscCall(MatGetSize(A, &level->size, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleSetLevel(Cycle *cycle, int number, Mat A, Mat smoothed, const Mat transfers[2],
                             const SchwarzOperators *schwarz) {
  CycleLevel *level = &cycle->levels[number];

  PetscFunctionBegin;
  cycle->num_matrix_free = PetscMax(cycle->num_matrix_free, number + 1);
  if (level->schwarz != schwarz) ArraysDestroy(&level->arrays);
  level->schwarz = schwarz;
  level->settings = &cycle->settings.smoothers[schwarz       ? SMOOTHER_SCHWARZ
                                               : number == 0 ? SMOOTHER_JACOBI_FINEST
                                                             : SMOOTHER_JACOBI];
  PetscCall(MeasureLevel(A, level));
  PetscCall(LinearMapSetMat(&level->A, A));
  PetscCall(PetscObjectReference((PetscObject)(smoothed != A ? smoothed : NULL)));
  PetscCall(MatDestroy(&level->smoothed));
  level->smoothed = smoothed != A ? smoothed : NULL;
  for (Side side = SIDE_X; side <= SIDE_Y; side++) PetscCall(LinearMapSetMat(&level->transfers[side], transfers[side]));
  if (!level->arrays.first)
    PetscCall(ArraysCreate(cycle->queue, 1 + (schwarz ? LEVEL_SOLVED : LEVEL_D), level->length, &level->arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleSetUpMatrixFree(Cycle *cycle, const SumacReal *diagonal) {
  PetscFunctionBegin;
  for (int l = 0; l < cycle->num_matrix_free; l++)
    PetscCall(SmootherSetUp(cycle, &cycle->levels[l], l == 0 ? diagonal : NULL));
  PetscCall(QueueCheck(cycle->queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleSetUpSparseSmoother(Cycle *cycle, CycleLevel *level) {
  PetscFunctionBegin;
  level->settings = &cycle->settings.smoothers[level == cycle->levels ? SMOOTHER_SPARSE_FINEST : SMOOTHER_SPARSE];
  if (!level->arrays.first) PetscCall(ArraysCreate(cycle->queue, 1 + LEVEL_SPARE, level->length, &level->arrays));
  PetscCall(SmootherSetUp(cycle, level, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseLevels(Cycle *cycle, Mat A, CycleModesFn *get_modes, void *context) {
  CycleLevel *first = &cycle->levels[cycle->num_matrix_free];
  PLUGIN_SCOPED_OBJECT MatNullSpace modes = NULL;
  PLUGIN_SCOPED_OBJECT Mat entries = NULL;
  PetscInt block_size;

  PetscFunctionBegin;
  cycle->is_outdated = false;
  cycle->first_effort = 0;
  PetscCall(ResetSparseLevels(cycle));
  PetscCall(MeasureLevel(A, first));
  if (first->size > CYCLE_COARSE_ENOUGH) {
    PetscCall(QueueCheck(cycle->queue));
    PetscCall(MatGetBlockSize(A, &block_size));
    PetscCall(SparseCreateAij(cycle->queue, &first->A, block_size, &entries));
    /* Or GAMG adds its graph's transpose, in two more copies. */
    if (cycle->is_symmetric) PetscCall(MatSetOption(entries, MAT_SYMMETRIC, PETSC_TRUE));
    PetscCall(get_modes(context, entries, &modes));
    PetscCall(MatSetNearNullSpace(entries, modes));
    PetscCall(CycleAggregate(cycle, entries));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Interpolations that were chosen for a matrix with NaN are of no use for the next. */
PetscErrorCode CycleSetUpSparse(Cycle *cycle, Mat A, PetscInt nullity, CycleModesFn *get_modes, void *context) {
  CycleLevel *first = &cycle->levels[cycle->num_matrix_free];
  bool is_new;

  PetscFunctionBegin;
  CycleForgetRecording(cycle);
  PetscCall(AssemblyRun(cycle->queue, A, &cycle->assembly, &first->A, &is_new));
  is_new |= cycle->is_outdated;
  if (is_new) PluginCallLogged(SUMAC_Aggregate, ChooseLevels(cycle, A, get_modes, context));
  CycleLevel *last = &cycle->levels[cycle->count - 1];
  for (CycleLevel *level = first; level <= last; level++) {
    if (level < last && !is_new) PetscCall(CycleComputeGalerkin(cycle->queue, level));
    if (level == last && level->size <= LARGEST_SOLVED) break;
    if (!is_new || !level->arrays.first) PetscCall(CycleSetUpSparseSmoother(cycle, level));
    cycle->is_outdated |= is_new && !isfinite(level->polynomial.centre);
  }
  if (last->size <= LARGEST_SOLVED) last->is_indefinite = last->is_single = false;
  if (!last->arrays.first) PetscCall(ArraysCreate(cycle->queue, 1 + LEVEL_SPARE, last->length, &last->arrays));
  PetscCall(QueueCheck(cycle->queue));
  cycle->is_definite = true;
  for (const CycleLevel *level = cycle->levels; level <= last; level++) cycle->is_definite &= !level->is_indefinite;
  if (last->size <= LARGEST_SOLVED)
    PetscCall(SparseInvert(cycle->queue, &last->A, nullity, -1, &cycle->solver, &cycle->is_definite));
  if (is_new) PetscCall(CycleCheckPrecision(cycle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The effort is the iterations for each digit. Where only an outer solver has norms, it is the number of cycles. */
void CycleReviewSolves(Cycle *cycle) {
  const double tolerated_growth = 1.5, tolerated_cycles = 4;
  const double cycles = cycle->use.iterations > 0 ? cycle->use.iterations : cycle->use.cycles;
  const double digits = fmax(cycle->use.digits, 1), expected = cycle->first_effort * digits;

  if (cycle->first_effort == 0)
    cycle->first_effort = cycles / digits;
  else
    cycle->is_outdated |= cycles > fmax(tolerated_growth * expected, expected + tolerated_cycles);
  cycle->needs_double &= !cycle->is_outdated;
}

static PetscErrorCode ViewLevel(const Cycle *cycle, const CycleLevel *level, PetscViewer viewer) {
  const bool is_solved = level == &cycle->levels[cycle->count - 1] && cycle->solver.sparse;
  double values = level->A.sparse ? (double)SumacSparseCount(level->A.sparse) : 0;
  char form[64] = "matrix-free";

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &values, 1, MPI_DOUBLE, MPI_SUM, cycle->queue->comm));
  if (level->A.sparse)
    PetscCall(PetscSNPrintf(form, sizeof form, "%.0f values a row", values / (double)PetscMax(level->size, 1)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " rows, %s, %s\n", level->size, form,
                                   is_solved          ? "solved directly"
                                   : level->is_single ? "smoothed in single precision"
                                                      : "smoothed"));
  if (is_solved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPushTab(viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  %" PetscInt_FMT " steps of Chebyshev's iteration with %s\n",
                                   level->settings->steps, level->schwarz ? "Schwarz" : "Jacobi"));
  PetscCall(PolynomialView(level->polynomial, viewer));
  if (level->A.mat && !LinearMapTakesArrays(&level->A, cycle->queue->device))
    PetscCall(PetscViewerASCIIPrintf(viewer, "  each product is copied through PETSc's vectors\n"));
  if (level == &cycle->levels[cycle->num_matrix_free] && !cycle->assembly.signature)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  each set-up copies its entries from AIJ, on the host\n"));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleView(const Cycle *cycle, PetscViewer viewer) {
  PetscFunctionBegin;
  PetscCall(
      PetscViewerASCIIPrintf(viewer, "  Sumac's cycle, on %s:\n", SumacDeviceGetName(cycle->queue->device->core)));
  PetscCall(PetscViewerASCIIPushTab(viewer));
  for (int l = 0; l < cycle->count; l++) PetscCall(ViewLevel(cycle, &cycle->levels[l], viewer));
  if (cycle->needs_double)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  in double precision, since rounding would cost iterations\n"));
  if (cycle->replay.recording) PetscCall(PetscViewerASCIIPrintf(viewer, "  replayed as a graph\n"));
  PetscCall(PetscViewerASCIIPopTab(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleDestroy(Cycle **handle) {
  Cycle *cycle = *handle;

  PetscFunctionBegin;
  if (!cycle) PetscFunctionReturn(PETSC_SUCCESS);
  if (cycle->replay.recording) CycleForgetRecording(cycle);
  PetscCall(AssemblyReset(&cycle->assembly));
  for (int l = 0; l < CYCLE_MOST_LEVELS; l++) PetscCall(ResetLevel(&cycle->levels[l], false));
  PetscCall(LinearMapReset(&cycle->solver));
  PetscCall(PetscFree(*handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}
