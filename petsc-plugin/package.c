/* Registration with PETSc. */
#include "mat/mat.h"

PetscLogEvent SUMAC_SetUp, SUMAC_Compile, SUMAC_Apply, SUMAC_Residual, SUMAC_Fill;

static bool initialized;

static PetscErrorCode SumacFinalizePackage(void) {
  PetscFunctionBegin;
  PluginDevicesDestroy();
  initialized = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Register(void) {
  PetscClassId class_id;

  PetscFunctionBegin;
  initialized = true;
  PetscCall(MatRegister(MATSUMAC, MatCreate_Sumac));
  PetscCall(KSPRegister(KSPSUMACCG, KSPCreate_SumacCG));
  PetscCall(KSPRegister(KSPSUMACCHEBYSHEV, KSPCreate_SumacChebyshev));
  PetscCall(PCRegister(PCSUMAC, PCCreate_Sumac));
  PetscCall(MatSumacRegisterFactors());
  PetscCall(InterceptPreconditioners());
  PetscCall(InterceptAijUsers());
  PetscCall(PluginTrackNewDMs());
  PetscCall(PetscClassIdRegister("Sumac", &class_id));
  PetscCall(PetscLogEventRegister("SumacSetUp", class_id, &SUMAC_SetUp));
  PetscCall(PetscLogEventRegister("SumacCompile", class_id, &SUMAC_Compile));
  PetscCall(PetscLogEventRegister("SumacApply", class_id, &SUMAC_Apply));
  PetscCall(PetscLogEventRegister("SumacResidual", class_id, &SUMAC_Residual));
  PetscCall(PetscLogEventRegister("SumacFill", class_id, &SUMAC_Fill));
  PetscCall(PetscRegisterFinalize(SumacFinalizePackage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Another PETSc may have another stack and other communicators, so nothing here uses PetscCall(). */
PetscErrorCode SumacInitializePackage(void) {
  if (initialized) return PETSC_SUCCESS;
  const PetscErrorCode code = PluginCheckHost();
  return code ? code : Register();
}

/** What PETSc calls for `-dll_append .../libsumac.so`. */
SUMAC_API PetscErrorCode PetscDLLibraryRegister_sumac(void);

PetscErrorCode PetscDLLibraryRegister_sumac(void) { return SumacInitializePackage(); }

PetscErrorCode PluginAttach(PetscObject object, const char key[], void *pointer,
                            PetscErrorCode (*destroy)(CompatContents)) {
  PetscContainer container;

  PetscFunctionBegin;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, pointer));
  PetscCall(CompatContainerSetDestroy(container, destroy));
  PetscCall(PetscObjectCompose(object, key, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginGetAttached(PetscObject object, const char key[], void **pointer) {
  PetscContainer container;

  PetscFunctionBegin;
  *pointer = NULL;
  PetscCall(PetscObjectQuery(object, key, (PetscObject *)&container));
  if (container) PetscCall(PetscContainerGetPointer(container, pointer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginFreeContents(CompatContents contents) {
  void *pointer = CompatContentsPointer(contents);

  return PetscFree(pointer);
}

void PluginFreeScoped(void *address) {
  void *pointer;

  memcpy(&pointer, address, sizeof pointer);
  (void)PetscFree(pointer);
}

void PluginDestroyScoped(void *address) {
  PetscObject object;

  memcpy(&object, address, sizeof object);
  (void)PetscObjectDestroy(&object);
}

void PluginMix(uint64_t *hash, int64_t value) {
  *hash = (*hash ^ (uint64_t)value) * UINT64_C(0x9E3779B97F4A7C15);
  *hash ^= *hash >> 32;
}

void PluginMixString(uint64_t *hash, const char text[]) {
  do PluginMix(hash, *text);
  while (*text++);
}

PetscErrorCode PluginMixIdentity(uint64_t *hash, void *object) {
  PetscObjectId id = 0;

  PetscFunctionBegin;
  if (object) PetscCall(PetscObjectGetId(object, &id));
  PluginMix(hash, id);
  PetscFunctionReturn(PETSC_SUCCESS);
}
