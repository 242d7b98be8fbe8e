/* Registration with PETSc. */
#include "host.h"
#include "intercept/intercept.h"
#include "ksp/ksp.h"
#include "pc/pc.h"

static bool initialized;

static PetscErrorCode SumacFinalizePackage(void) {
  PetscFunctionBegin;
  PluginDevicesDestroy();
  initialized = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RegisterTypes(void) {
  PetscFunctionBegin;
  initialized = true;
  PetscCall(MatRegister(MATSUMAC, MatCreate_Sumac));
  PetscCall(KSPRegister(KSPSUMACCG, KSPCreate_SumacCG));
  PetscCall(KSPRegister(KSPSUMACCHEBYSHEV, KSPCreate_SumacChebyshev));
  PetscCall(PCRegister(PCSUMAC, PCCreate_Sumac));
  PetscCall(MatSumacRegisterFactors());
  PetscCall(InterceptPreconditioners());
  PetscCall(InterceptDefaultPreconditioner());
  PetscCall(InterceptBddc());
  PetscCall(InterceptAijUsers());
  PetscCall(InterceptSteppers());
  PetscCall(InterceptNewDMs());
  PetscCall(InterceptNewForests());
  PetscCall(PluginRegisterEvents());
  PetscCall(PetscRegisterFinalize(SumacFinalizePackage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Another PETSc may have another stack and other communicators, so nothing here uses PetscCall(). */
PetscErrorCode SumacInitializePackage(void) {
  if (initialized) return PETSC_SUCCESS;
  const PetscErrorCode code = PluginCheckHost();
  return code ? code : RegisterTypes();
}

/** What PETSc calls for `-dll_append .../libsumac.so`. */
SUMAC_API PetscErrorCode PetscDLLibraryRegister_sumac(void);

PetscErrorCode PetscDLLibraryRegister_sumac(void) { return SumacInitializePackage(); }
