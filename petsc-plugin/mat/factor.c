/* MatGetFactor() on a sumac matrix. The factor is the package's own for AIJ, and its phases see the matrix exposed. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

static const char factor_key[] = "SumacFactor";

typedef PetscErrorCode QrSymbolicFn(Mat, Mat, IS, const MatFactorInfo *);
typedef PetscErrorCode NumericFn(Mat, Mat, const MatFactorInfo *);

/* The package's own phases. */
typedef struct {
  struct _MatOps ops;
  QrSymbolicFn *qr_symbolic;
  NumericFn *qr_numeric;
} Phases;

static PetscErrorCode WrapPhases(Mat F, Phases *phases);

/* A symbolic phase chooses the numeric one, so the phases are wrapped again behind each. */
#define DEFINE_PHASE(name, own, parameters, arguments)                                                                 \
  static PetscErrorCode name##_Sumac parameters {                                                                      \
    MAT_SUMAC_EXPOSURE(exposure);                                                                                      \
    Phases *phases;                                                                                                    \
                                                                                                                       \
    PetscFunctionBegin;                                                                                                \
    PetscCall(PluginGetAttached((PetscObject)F, factor_key, (void **)&phases));                                        \
    PetscCall(ExposureBegin(A, "it is factored", false, &exposure));                                                   \
    PetscCall(phases->own arguments);                                                                                  \
    PetscCall(WrapPhases(F, phases));                                                                                  \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }
#define DEFINE_UNSYMMETRIC(name, own)                                                                                  \
  DEFINE_PHASE(name, own, (Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info), (F, A, rows, columns, info))
#define DEFINE_SYMMETRIC(name, own)                                                                                    \
  DEFINE_PHASE(name, own, (Mat F, Mat A, IS order, const MatFactorInfo *info), (F, A, order, info))
#define DEFINE_NUMERIC(name, own) DEFINE_PHASE(name, own, (Mat F, Mat A, const MatFactorInfo *info), (F, A, info))

DEFINE_UNSYMMETRIC(MatLUFactorSymbolic, ops.lufactorsymbolic)
DEFINE_UNSYMMETRIC(MatILUFactorSymbolic, ops.ilufactorsymbolic)
DEFINE_SYMMETRIC(MatCholeskyFactorSymbolic, ops.choleskyfactorsymbolic)
DEFINE_SYMMETRIC(MatICCFactorSymbolic, ops.iccfactorsymbolic)
DEFINE_SYMMETRIC(MatQRFactorSymbolic, qr_symbolic)
DEFINE_NUMERIC(MatLUFactorNumeric, ops.lufactornumeric)
DEFINE_NUMERIC(MatCholeskyFactorNumeric, ops.choleskyfactornumeric)
DEFINE_NUMERIC(MatQRFactorNumeric, qr_numeric)

#define WRAP_SLOT(name, slot)                                                                                          \
  do {                                                                                                                 \
    if (!F->ops->slot || F->ops->slot == name##_Sumac) break;                                                          \
    phases->ops.slot = F->ops->slot;                                                                                   \
    F->ops->slot = name##_Sumac;                                                                                       \
  } while (0)

#define WRAP_METHOD(name, own)                                                                                         \
  do {                                                                                                                 \
    __typeof__(phases->own) found;                                                                                     \
                                                                                                                       \
    PetscCall(PetscObjectQueryFunction((PetscObject)F, #name "_C", &found));                                           \
    if (!found || found == name##_Sumac) break;                                                                        \
    phases->own = found;                                                                                               \
    PetscCall(PetscObjectComposeFunction((PetscObject)F, #name "_C", name##_Sumac));                                   \
  } while (0)

static PetscErrorCode WrapPhases(Mat F, Phases *phases) {
  PetscFunctionBegin;
  WRAP_SLOT(MatLUFactorSymbolic, lufactorsymbolic);
  WRAP_SLOT(MatILUFactorSymbolic, ilufactorsymbolic);
  WRAP_SLOT(MatCholeskyFactorSymbolic, choleskyfactorsymbolic);
  WRAP_SLOT(MatICCFactorSymbolic, iccfactorsymbolic);
  WRAP_SLOT(MatLUFactorNumeric, lufactornumeric);
  WRAP_SLOT(MatCholeskyFactorNumeric, choleskyfactornumeric);
  WRAP_METHOD(MatQRFactorSymbolic, qr_symbolic);
  WRAP_METHOD(MatQRFactorNumeric, qr_numeric);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A package looks only at the type, the sizes and the flags, so nothing is assembled yet. */
static PetscErrorCode GetFactor(Mat A, MatSolverType package, MatFactorType type, Mat *F) {
  PLUGIN_SCOPED_OBJECT Mat model = NULL;
  Phases *phases;

  PetscFunctionBegin;
  PetscCall(MatSumacCreateLike(A, MatSumacGetEntriesType(A, FOR_ANY_USE), &model));
  PetscCall(MatSetOptionsPrefix(model, ((PetscObject)A)->prefix));
  PetscCall(MatSeqAIJSetPreallocation(model, 0, NULL));
  PetscCall(MatMPIAIJSetPreallocation(model, 0, NULL, 0, NULL));
  PetscCall(MatPropagateSymmetryOptions(A, model));
  /* This is the first package, and so also the one that is asked when the caller names none. */
  PetscCall(MatGetFactor(model, strcmp(package, MATSOLVERPETSC) == 0 ? NULL : package, type, F));
  if (!*F) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, &phases));
  PetscCall(PluginAttach((PetscObject)*F, factor_key, phases, PluginFreeContents));
  PetscCall(WrapPhases(*F, phases));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc does not list its packages, nor tell a package's function its name. */
// clang-format off
#define PACKAGES(X)                                                                                                    \
  X(petsc) X(bas) X(cholmod) X(cudss) X(cusparse) X(elemental) X(essl) X(hipsparse) X(klu) X(kokkos) X(lusol)          \
  X(matlab) X(mkl_cpardiso) X(mkl_pardiso) X(mumps) X(pastix) X(scalapack) X(spqr) X(strumpack) X(superlu)             \
  X(superlu_dist) X(umfpack)
// clang-format on

#define DEFINE_PACKAGE(name)                                                                                           \
  static PetscErrorCode MatGetFactor_##name(Mat A, MatFactorType type, Mat *F) { return GetFactor(A, #name, type, F); }
PACKAGES(DEFINE_PACKAGE)

PetscErrorCode MatSumacRegisterFactors(void) {
#define NAME_PACKAGE(name) {#name, MatGetFactor_##name},
  static const struct {
    MatSolverType name;
    PetscErrorCode (*get)(Mat, MatFactorType, Mat *);
  } packages[] = {PACKAGES(NAME_PACKAGE)};
  static const MatType aij_types[] = {MATSEQAIJ, MATMPIAIJ, MATSEQAIJCUSPARSE, MATSEQAIJHIPSPARSE, MATSEQAIJKOKKOS};

  PetscFunctionBegin;
  for (size_t p = 0; p < PETSC_STATIC_ARRAY_LENGTH(packages); p++) {
    for (MatFactorType type = MAT_FACTOR_LU; type <= MAT_FACTOR_QR; type++) {
      PetscErrorCode (*own)(Mat, MatFactorType, Mat *) = NULL;

      for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(aij_types) && !own; t++)
        PetscCall(MatSolverTypeGet(packages[p].name, aij_types[t], type, NULL, NULL, &own));
      if (own) PetscCall(MatSolverTypeRegister(packages[p].name, MATSUMAC, type, packages[p].get));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
