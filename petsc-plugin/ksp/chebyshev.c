/* Chebyshev's iteration, with one pass over the vectors for each product. */
#include "ksp/chebyshev.h"

#include <petsc/private/kspimpl.h>

// clang-format off
static const char source[] = TEXT(
  typedef struct { SumacReal keep, take; } Step;

  SUMAC_QFUNCTION(from_zero)(const Step *step, const SumacReal b[1], const SumacReal inverse[1], SumacReal d[1],
                             SumacReal x[1]) {
    x[0] = d[0] = step->take * inverse[0] * b[0];
  }

  SUMAC_QFUNCTION(onward)(const Step *step, const SumacReal b[1], const SumacReal inverse[1], SumacReal d[1],
                          SumacReal x[1], const SumacReal old_d[1], const SumacReal old_x[1], const SumacReal w[1]) {
    d[0] = (step->keep != 0 ? step->keep * old_d[0] : 0) + step->take * inverse[0] * (b[0] - w[0]);
    x[0] = old_x[0] + d[0];
  }
);
// clang-format on

enum { B, INVERSE, D, X, W, NUM_OPERANDS };

typedef struct {
  Spectrum spectrum;
  PetscObjectId ids[2];
  PetscObjectState states[2]; /* Of the two matrices, at the last estimate. */

  const char *obstacle;
  PluginDevice *device;
  SumacQFunction qfunctions[2];
  SumacReal *staging[NUM_OPERANDS];
  PluginFailure failure; /* Of the device, in this solve. */
} Chebyshev;

typedef struct {
  int count;
  SumacArray at[7];
} SmootherArrays;

static SmootherArrays ListSmootherArrays(bool from_zero, const Access at[NUM_OPERANDS]) {
  return (SmootherArrays){from_zero ? 4 : 7,
                          {{SUMAC_ARRAY_INPUT, 1, at[B].array},
                           {SUMAC_ARRAY_INPUT, 1, at[INVERSE].array},
                           {SUMAC_ARRAY_OUTPUT, 1, at[D].array},
                           {SUMAC_ARRAY_OUTPUT, 1, at[X].array},
                           {SUMAC_ARRAY_INPUT, 1, at[D].array},
                           {SUMAC_ARRAY_INPUT, 1, at[X].array},
                           {SUMAC_ARRAY_INPUT, 1, at[W].array}}};
}

static PetscErrorCode LaunchSmoother(Chebyshev *chebyshev, bool from_zero, Step step, const Access at[NUM_OPERANDS]) {
  const SmootherArrays arrays = ListSmootherArrays(from_zero, at);
  SumacQFunction qfunction = chebyshev->qfunctions[from_zero];

  PetscFunctionBegin;
  PluginCallCore(chebyshev->device, SumacQFunctionSetParameters(qfunction, sizeof step, &step));
  PluginCallCore(chebyshev->device, SumacQFunctionApply(qfunction, 1, at[B].length, arrays.count, arrays.at));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAndListSmoothers(SumacKernelList list, void *context) {
  const Access empty[NUM_OPERANDS] = {0};
  Chebyshev *chebyshev = context;
  PluginDevice *device = chebyshev->device;

  PetscFunctionBegin;
  for (int from_zero = 0; from_zero < 2; from_zero++) {
    const SmootherArrays arrays = ListSmootherArrays(from_zero, empty);
    SumacQFunction *qfunction = &chebyshev->qfunctions[from_zero];

    SumacQFunctionDestroy(qfunction);
    PluginCallCore(device,
                   SumacQFunctionCreateFromString(device->core, source, from_zero ? "from_zero" : "onward", qfunction));
    PluginCallCore(device, SumacQFunctionSetParameters(*qfunction, sizeof(Step), &(Step){0}));
    PluginCallCore(device, SumacKernelListAddQFunction(list, *qfunction, 1, arrays.count, arrays.at));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A launch on no entries loads a kernel, which could otherwise fail on one rank in the middle of a solve. */
static PetscErrorCode LoadSmoothers(Chebyshev *chebyshev) {
  const Access empty[NUM_OPERANDS] = {0};

  PetscFunctionBegin;
  for (int from_zero = 0; from_zero < 2; from_zero++) PetscCall(LaunchSmoother(chebyshev, from_zero, (Step){0}, empty));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StepFused(KSP ksp, bool from_zero, Step step) {
  const Vec vecs[NUM_OPERANDS] = {ksp->vec_rhs, ksp->work[2], ksp->work[1], ksp->vec_sol,
                                  from_zero ? NULL : ksp->work[0]};
  const AccessIntent written = from_zero ? ACCESS_WRITE : ACCESS_UPDATE;
  Chebyshev *chebyshev = ksp->data;
  Access at[NUM_OPERANDS];

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(chebyshev->device));
  for (int i = 0; i < NUM_OPERANDS; i++)
    PetscCall(AccessBeginDeferring(chebyshev->device, vecs[i], i == D || i == X ? written : ACCESS_READ,
                                   &chebyshev->staging[i], &chebyshev->failure, &at[i]));
  PluginDefer(&chebyshev->failure, LaunchSmoother(chebyshev, from_zero, step, at));
  for (int i = 0; i < NUM_OPERANDS; i++) PetscCall(AccessEnd(chebyshev->device, &at[i]));
  PetscCall(CompatLogFlops(chebyshev->device->is_gpu, (from_zero ? 2.0 : 6.0) * (double)at[B].length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StepUnfused(KSP ksp, bool from_zero, Step step) {
  Vec w = ksp->work[0], d = ksp->work[1], z = ksp->work[2];

  PetscFunctionBegin;
  if (!from_zero) PetscCall(VecAYPX(w, -1, ksp->vec_rhs));
  PetscCall(KSP_PCApply(ksp, from_zero ? ksp->vec_rhs : w, z));
  PetscCall(VecAXPBY(d, step.take, step.keep, z));
  PetscCall(from_zero ? VecCopy(d, ksp->vec_sol) : VecAXPY(ksp->vec_sol, 1, d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareFusion(KSP ksp) {
  const PluginOptions options = PluginOptionsDefault();
  MPI_Comm comm = PetscObjectComm((PetscObject)ksp);
  Chebyshev *chebyshev = ksp->data;
  VecType type;

  PetscFunctionBegin;
  PetscCall(VecSet(ksp->work[0], 1));
  PetscCall(PCApply(ksp->pc, ksp->work[0], ksp->work[2]));
  if (chebyshev->device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetType(ksp->work[0], &type));
  PetscCall(PluginDeviceGet(comm, &options, type, &chebyshev->device));
  PetscCall(PluginCompile(comm, chebyshev->device, CreateAndListSmoothers, chebyshev));
  PluginCallAgreed(comm, LoadSmoothers(chebyshev));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Estimates again if a matrix has changed. A fused solve has the inverse diagonal in the last work vector. */
static PetscErrorCode PrepareSmoother(KSP ksp) {
  Chebyshev *chebyshev = ksp->data;
  const char *obstacle = NULL;
  Mat mats[2];

  PetscFunctionBegin;
  PetscCall(PCGetOperators(ksp->pc, &mats[0], &mats[1]));
  PetscCall(KspFindObstacle(ksp, NULL, &obstacle));
  bool changed = obstacle != chebyshev->obstacle || !chebyshev->spectrum.is_current;
  for (int i = 0; i < 2; i++) {
    const PetscObjectState state = chebyshev->states[i];
    const PetscObjectId id = chebyshev->ids[i];

    PetscCall(PetscObjectGetId((PetscObject)mats[i], &chebyshev->ids[i]));
    PetscCall(PluginGetState((PetscObject)mats[i], &chebyshev->states[i]));
    changed |= id != chebyshev->ids[i] || state != chebyshev->states[i];
  }
  if (!changed) PetscFunctionReturn(PETSC_SUCCESS);
  chebyshev->obstacle = obstacle;
  chebyshev->spectrum.is_current = false;
  PetscCall(SpectrumUpdate(ksp, !obstacle));
  if (!obstacle) PetscCall(PrepareFusion(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestSmootherResidual(KSP ksp, Mat A) {
  PetscFunctionBegin;
  if (ksp->normtype == KSP_NORM_NONE) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSP_MatMult(ksp, A, ksp->vec_sol, ksp->work[0]));
  PetscCall(VecAYPX(ksp->work[0], -1, ksp->vec_rhs));
  PetscCall(VecNorm(ksp->work[0], NORM_2, &ksp->rnorm));
  PetscCall(KSPLogResidualHistory(ksp, ksp->rnorm));
  PetscCall(KSPMonitor(ksp, ksp->its, ksp->rnorm));
  PetscCall(ksp->converged(ksp, ksp->its, ksp->rnorm, &ksp->reason, ksp->cnvP));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_SumacChebyshev(KSP ksp) {
  Chebyshev *chebyshev = ksp->data;
  Mat A;

  PetscFunctionBegin;
  PetscCall(PrepareSmoother(ksp));
  PetscCall(PCGetOperators(ksp->pc, &A, NULL));
  Step step = {0};
  ksp->its = 0;
  chebyshev->failure.code = 0;
  PetscCall(TestSmootherResidual(ksp, A));
  while (ksp->its < ksp->max_it && !ksp->reason) {
    const bool from_zero = ksp->its == 0 && ksp->guess_zero;

    step = PolynomialGetStep(chebyshev->spectrum.polynomial, ksp->its++, step);
    if (!from_zero) PetscCall(KSP_MatMult(ksp, A, ksp->vec_sol, ksp->work[0]));
    PetscCall((chebyshev->obstacle ? StepUnfused : StepFused)(ksp, from_zero, step));
    PetscCall(TestSmootherResidual(ksp, A));
  }
  PetscCall(AccessSpreadFailure(&chebyshev->failure, ksp->vec_sol));
  if (!ksp->reason) ksp->reason = ksp->normtype == KSP_NORM_NONE ? KSP_CONVERGED_ITS : KSP_DIVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetUp_SumacChebyshev(KSP ksp) {
  PetscFunctionBegin;
  if (!ksp->work) PetscCall(KSPSetWorkVecs(ksp, 3));
  PetscCall(PrepareSmoother(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_SumacChebyshev(KSP ksp, PetscViewer viewer) {
  const Chebyshev *chebyshev = ksp->data;
  PetscBool is_ascii;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  if (!is_ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PolynomialView(chebyshev->spectrum.polynomial, viewer));
  PetscCall(KspViewFusion(chebyshev->obstacle, chebyshev->device, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPReset_SumacChebyshev(KSP ksp) {
  Chebyshev *chebyshev = ksp->data;

  PetscFunctionBegin;
  chebyshev->ids[0] = 0;
  if (!chebyshev->device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginDeviceFollowStream(chebyshev->device));
  for (int i = 0; i < 2; i++) SumacQFunctionDestroy(&chebyshev->qfunctions[i]);
  for (int i = 0; i < NUM_OPERANDS; i++) SumacDeviceFree(chebyshev->device->core, &chebyshev->staging[i]);
  chebyshev->device = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_SumacChebyshev(KSP ksp) {
  PetscFunctionBegin;
  PetscCall(KSPReset_SumacChebyshev(ksp));
  PetscCall(SpectrumDestroy(ksp));
  PetscCall(VecDestroyVecs(ksp->nwork, &ksp->work));
  ksp->nwork = 0;
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPCreate_SumacChebyshev(KSP ksp) {
  Chebyshev *chebyshev;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, &chebyshev));
  ksp->data = chebyshev;
  PetscCall(SpectrumInitialize(ksp));
  PetscCall(VecDestroyVecs(ksp->nwork, &ksp->work));
  ksp->nwork = 0;
  ksp->setupnewmatrix = PETSC_TRUE;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_UNPRECONDITIONED, PC_LEFT, 2));
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  ksp->ops->solve = KSPSolve_SumacChebyshev;
  ksp->ops->setup = KSPSetUp_SumacChebyshev;
  ksp->ops->setfromoptions = SpectrumSetFromOptions;
  ksp->ops->view = KSPView_SumacChebyshev;
  ksp->ops->reset = KSPReset_SumacChebyshev;
  ksp->ops->destroy = KSPDestroy_SumacChebyshev;
  ksp->ops->buildsolution = KSPBuildSolutionDefault;
  ksp->ops->buildresidual = KSPBuildResidualDefault;
  PetscFunctionReturn(PETSC_SUCCESS);
}
