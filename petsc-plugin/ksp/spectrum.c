/* Which eigenvalues `sumacchebyshev` damps: those that the user gives, as to PETSc's `chebyshev`, or an estimate. */
#include "ksp/chebyshev.h"

#include <petsc/private/kspimpl.h>

static PetscErrorCode KSPChebyshevSetEigenvalues_Sumac(KSP ksp, PetscReal greatest, PetscReal least) {
  Spectrum *spectrum = ksp->data;

  PetscFunctionBegin;
  PetscCheck((greatest == 0 && least == 0) || (greatest >= least && greatest * least > 0),
             PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_INCOMP,
             "sumac: the least and the greatest eigenvalue are %g and %g, but must be in order and of one sign.", least,
             greatest);
  spectrum->given[0] = least;
  spectrum->given[1] = greatest;
  spectrum->is_current = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As in PETSc, a negative factor stays as it is, four zeros change none, and eigenvalues that were given come first. */
static PetscErrorCode KSPChebyshevEstEigSet_Sumac(KSP ksp, PetscReal a, PetscReal b, PetscReal c, PetscReal d) {
  const PetscReal factors[] = {a, b, c, d};
  Spectrum *spectrum = ksp->data;

  if (a == 0 && b == 0 && c == 0 && d == 0) return PETSC_SUCCESS;
  for (int i = 0; i < 4; i++)
    if (factors[i] >= 0) spectrum->transform[i] = factors[i];
  spectrum->is_current = false;
  return PETSC_SUCCESS;
}

static PetscErrorCode KSPChebyshevEstEigSetUseNoisy_Sumac(KSP ksp, PetscBool uses_noise) {
  Spectrum *spectrum = ksp->data;

  spectrum->uses_noise = uses_noise;
  spectrum->is_current = false;
  return PETSC_SUCCESS;
}

static PetscErrorCode KSPChebyshevEstEigGetKSP_Sumac(KSP ksp, KSP *estimator) {
  enum { STEPS = 10 };
  Spectrum *spectrum = ksp->data;

  PetscFunctionBegin;
  if (!spectrum->estimator) {
    PetscCall(KSPCreate(PetscObjectComm((PetscObject)ksp), &spectrum->estimator));
    PetscCall(KSPSetSkipPCSetFromOptions(spectrum->estimator, PETSC_TRUE));
    PetscCall(KSPSetTolerances(spectrum->estimator, 1e-12, PETSC_DEFAULT, 1e300, STEPS));
  }
  *estimator = spectrum->estimator;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only PETSc has the weights of the optimized kind. */
static PetscErrorCode KSPChebyshevSetKind_Sumac(KSP ksp, Kind kind) {
  Spectrum *spectrum = ksp->data;
  const Spectrum old = *spectrum;

  PetscFunctionBegin;
  spectrum->kind = kind;
  spectrum->is_current = false;
  if (kind != KIND_OPTIMIZED_FOURTH) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)ksp), false, "sumacchebyshev becomes PETSc's chebyshev",
                           "it has no optimized fourth kind"));
  PetscCall(KSPSetType(ksp, KSPCHEBYSHEV));
  PetscUseMethod(ksp, "KSPChebyshevSetKind_C", (KSP, Kind), (ksp, kind));
  PetscCall(KSPChebyshevEstEigSet(ksp, old.transform[0], old.transform[1], old.transform[2], old.transform[3]));
  PetscCall(KSPChebyshevEstEigSetUseNoisy(ksp, old.uses_noise));
  if (old.given[1] != 0) PetscCall(KSPChebyshevSetEigenvalues(ksp, old.given[1], old.given[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPChebyshevGetKind_Sumac(KSP ksp, Kind *kind) {
  *kind = ((const Spectrum *)ksp->data)->kind;
  return PETSC_SUCCESS;
}

static PetscErrorCode ComposeMethods(KSP ksp, bool are_present) {
#define COMPOSE(name) PetscObjectComposeFunction((PetscObject)ksp, #name "_C", are_present ? name##_Sumac : NULL)
  PetscFunctionBegin;
  PetscCall(COMPOSE(KSPChebyshevSetEigenvalues));
  PetscCall(COMPOSE(KSPChebyshevEstEigSet));
  PetscCall(COMPOSE(KSPChebyshevEstEigSetUseNoisy));
  PetscCall(COMPOSE(KSPChebyshevEstEigGetKSP));
  PetscCall(COMPOSE(KSPChebyshevSetKind));
  PetscCall(COMPOSE(KSPChebyshevGetKind));
  PetscFunctionReturn(PETSC_SUCCESS);
#undef COMPOSE
}

PetscErrorCode SpectrumInitialize(KSP ksp) {
  *(Spectrum *)ksp->data = (Spectrum){.transform = {0, 0.03, 0, 1.1}, .uses_noise = PETSC_TRUE};
  return ComposeMethods(ksp, true);
}

PetscErrorCode SpectrumDestroy(KSP ksp) {
  PetscFunctionBegin;
  PetscCall(KSPDestroy(&((Spectrum *)ksp->data)->estimator));
  PetscCall(ComposeMethods(ksp, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpectrumSetFromOptions(KSP ksp, CompatOptionItems PetscOptionsObject) {
  static const char *const kinds[] = {"first", "fourth", "opt_fourth"};
  Spectrum *spectrum = ksp->data;
  PetscReal given[2] = {0}, factors[4] = {-1, -1, -1, -1};
  PetscInt num_given = 2, num_factors = 4, kind = spectrum->kind;
  PetscBool has_given, has_factors;
  KSP estimator;

  PetscFunctionBegin;
  PetscCall(KSPChebyshevEstEigGetKSP_Sumac(ksp, &estimator));
  PetscOptionsHeadBegin(PetscOptionsObject, "Sumac's Chebyshev options");
  PetscCall(PetscOptionsRealArray("-ksp_chebyshev_eigenvalues",
                                  "The least and the greatest to damp, in the place of an estimate",
                                  "KSPChebyshevSetEigenvalues", given, &num_given, &has_given));
  PetscCall(PetscOptionsRealArray("-ksp_chebyshev_esteig",
                                  "a,b,c,d: damp from a min + b max to c min + d max of the estimate",
                                  "KSPChebyshevEstEigSet", factors, &num_factors, &has_factors));
  PetscCall(PetscOptionsInt("-ksp_chebyshev_esteig_steps", "The iterations of the estimate", "KSPChebyshevEstEigGetKSP",
                            estimator->max_it, &estimator->max_it, NULL));
  PetscCall(PetscOptionsBool("-ksp_chebyshev_esteig_noisy", "Estimate from noise, and not from the right-hand side",
                             "KSPChebyshevEstEigSetUseNoisy", spectrum->uses_noise, &spectrum->uses_noise, NULL));
  PetscCall(PetscOptionsEList("-ksp_chebyshev_kind", "The kind of polynomial", "KSPChebyshevSetKind", kinds,
                              (PetscInt)PETSC_STATIC_ARRAY_LENGTH(kinds), kinds[kind], &kind, NULL));
  PetscOptionsHeadEnd();
  PetscCheck((!has_given || num_given == 2) && num_factors % 2 == 0, PetscObjectComm((PetscObject)ksp),
             PETSC_ERR_ARG_SIZ, "sumac: -ksp_chebyshev_eigenvalues takes 2 numbers, and -ksp_chebyshev_esteig 2 or 4.");
  if (has_given) PetscCall(KSPChebyshevSetEigenvalues(ksp, given[1], given[0]));
  if (has_factors)
    PetscCall(num_factors == 2 ? KSPChebyshevEstEigSet(ksp, -1, factors[0], -1, factors[1])
                               : KSPChebyshevEstEigSet(ksp, factors[0], factors[1], factors[2], factors[3]));
  PetscCall(KSPChebyshevSetKind_Sumac(ksp, (Kind)kind));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives noise that is zero in the empty rows of A, as of a node in no cell. No solver could remove it there. */
static PetscErrorCode SetNoise(Mat A, Vec noise, Vec product, Vec reciprocal) {
  PetscFunctionBegin;
  PetscCall(AccessSetNoise(noise, 0));
  PetscCall(MatMult(A, noise, product));
  PetscCall(VecCopy(product, reciprocal));
  PetscCall(VecReciprocal(reciprocal));
  PetscCall(VecPointwiseMult(product, product, reciprocal));
  PetscCall(VecPointwiseMult(noise, noise, product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GMRES needs a vector for each step, and CG a symmetric matrix. */
static PetscErrorCode PrepareEstimator(KSP ksp, Mat A, bool has_diagonal_pc, KSP *estimator) {
  Spectrum *spectrum = ksp->data;
  PetscBool known, symmetric;

  PetscFunctionBegin;
  PetscCall(KSPChebyshevEstEigGetKSP_Sumac(ksp, estimator));
  PetscCall(KSPSetOptionsPrefix(*estimator, ((PetscObject)ksp)->prefix));
  PetscCall(KSPAppendOptionsPrefix(*estimator, "esteig_"));
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  const char *type = ((PetscObject)*estimator)->type_name;
  if (!type || (spectrum->chosen_type && strcmp(type, spectrum->chosen_type) == 0)) {
    spectrum->chosen_type = known && symmetric && has_diagonal_pc ? KSPCG : KSPGMRES;
    PetscCall(KSPSetType(*estimator, spectrum->chosen_type));
  }
  PetscCall(KSPSetComputeSingularValues(*estimator, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(*estimator));
  PetscFunctionReturn(PETSC_SUCCESS);
}

Polynomial SpectrumFit(const Spectrum *spectrum, PetscReal least, PetscReal greatest) {
  const PetscReal *factors = spectrum->transform;

  return PolynomialOnInterval(spectrum->kind, factors[0] * least + factors[1] * greatest,
                              factors[2] * least + factors[3] * greatest);
}

/* An estimate that meets NaN makes the results NaN too, and is tried again at the next solve. */
static PetscErrorCode EstimateSpectrum(KSP ksp, KSP estimator, Vec b) {
  Spectrum *spectrum = ksp->data;
  PLUGIN_SCOPED PetscReal *parts = NULL;
  PetscReal least = 1, greatest = 1;
  PetscInt steps, count;
  PetscBool is_gmres;

  PetscFunctionBegin;
  PetscCall(KSPSolve(estimator, b, ksp->work[1]));
  PetscCall(KSPGetIterationNumber(estimator, &steps));
  spectrum->is_current = estimator->reason != KSP_DIVERGED_NANORINF;
  if (!spectrum->is_current) {
    spectrum->polynomial = PolynomialOnInterval(spectrum->kind, NAN, NAN);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (steps > 0) PetscCall(KSPComputeExtremeSingularValues(estimator, &greatest, &least));
  spectrum->polynomial = SpectrumFit(spectrum, least, greatest);
  PetscCall(PetscObjectTypeCompare((PetscObject)estimator, KSPGMRES, &is_gmres));
  if (!is_gmres || steps < 2 || spectrum->kind != KIND_FIRST) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(2 * steps, &parts));
  PetscCall(KSPComputeEigenvalues(estimator, steps, parts, parts + steps, &count));
  spectrum->polynomial = PolynomialFitEllipse(spectrum->polynomial, ksp->max_it, count, parts, parts + steps);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpectrumUpdate(KSP ksp, bool has_diagonal_pc) {
  Spectrum *spectrum = ksp->data;
  KSP estimator;
  Mat A;

  PetscFunctionBegin;
  if (spectrum->given[1] != 0) {
    spectrum->polynomial = PolynomialOnInterval(spectrum->kind, spectrum->given[0], spectrum->given[1]);
    spectrum->is_current = true;
  } else {
    PetscCall(PCGetOperators(ksp->pc, &A, NULL));
    PetscCall(PrepareEstimator(ksp, A, has_diagonal_pc, &estimator));
    PetscCall(spectrum->uses_noise || !ksp->vec_rhs ? SetNoise(A, ksp->work[0], ksp->work[1], ksp->work[2])
                                                    : VecCopy(ksp->vec_rhs, ksp->work[0]));
    PetscCall(KSPSetPC(estimator, ksp->pc));
    const PetscErrorCode code = EstimateSpectrum(ksp, estimator, ksp->work[0]);
    /* It frees its vectors, and would reset the preconditioner too. */
    PetscCall(PCDestroy(&estimator->pc));
    PetscCall(KSPReset(estimator));
    PetscCall(code);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
