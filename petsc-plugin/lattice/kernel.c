/* A lattice's kernels, and a run of one alone. */
#include "lattice/lattice.h"

static PetscErrorCode ReadKernel(DMSumacLatticeKernel kernel, const char file[], const char source[],
                                 const char name[]) {
  DMSumacLattice lattice = kernel->lattice;

  PetscFunctionBegin;
  PluginCallCore(lattice->device,
                 source ? SumacLatticeKernelCreateFromString(lattice->core, kernel->kind, source, name, &kernel->core)
                 : file ? SumacLatticeKernelCreateFromFile(lattice->core, kernel->kind, file, name, &kernel->core)
                        : SumacLatticeKernelCreateFromGallery(lattice->core, kernel->kind, name, &kernel->core));
  PetscCall(PetscStrncpy(kernel->name, name, sizeof kernel->name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOnAll(DMSumacLatticeKernel kernel, const char file[], const char source[],
                                const char name[]) {
  PetscFunctionBegin;
  PluginCallAgreed(kernel->lattice->comm, ReadKernel(kernel, file, source, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateKernel(DMSumacLattice lattice, SumacLatticeKind kind, const char file[],
                                   const char source[], const char name[], DMSumacLatticeKernel *kernel) {
  PetscFunctionBegin;
  PluginCheckPointer(lattice, "the lattice");
  PluginCheckPointer(kernel, "the result");
  PetscCall(PetscNew(kernel));
  (*kernel)->lattice = lattice;
  (*kernel)->kind = kind;
  lattice->references++;
  const PetscErrorCode code = ReadOnAll(*kernel, file, source, name);
  if (code) PetscCall(DMSumacLatticeKernelDestroy(kernel));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeKernelCreate(DMSumacLattice lattice, SumacLatticeKind kind, const char file[],
                                          const char name[], DMSumacLatticeKernel *kernel) {
  return CreateKernel(lattice, kind, file, NULL, name, kernel);
}

PetscErrorCode DMSumacLatticeKernelCreateFromString(DMSumacLattice lattice, SumacLatticeKind kind, const char source[],
                                                    const char name[], DMSumacLatticeKernel *kernel) {
  return CreateKernel(lattice, kind, NULL, source ? source : "", name, kernel);
}

PetscErrorCode DMSumacLatticeKernelDestroy(DMSumacLatticeKernel *kernel) {
  DMSumacLatticeKernel k = *kernel;

  PetscFunctionBegin;
  *kernel = NULL;
  if (!k) PetscFunctionReturn(PETSC_SUCCESS);
  for (int n = 0; n < k->num_arrays; n++) {
    SumacDeviceFree(k->lattice->device->core, &k->vectors[n].staging);
    PetscCall(VecDestroy(&k->vectors[n].vec));
  }
  SumacDeviceFree(k->lattice->device->core, &k->sums);
  SumacLatticeCellsDestroy(&k->cells);
  SumacLatticeKernelDestroy(&k->core);
  PetscCall(PetscFree(k->indices));
  PetscCall(DMSumacLatticeDestroy(&k->lattice));
  PetscCall(PetscFree(k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeKernelSetParameters(DMSumacLatticeKernel kernel, size_t size, const void *parameters) {
  PetscFunctionBegin;
  PluginCheckPointer(kernel, "the kernel");
  PluginCallAgreed(kernel->lattice->comm,
                   PluginRaiseStatus(kernel->lattice->device->core,
                                     SumacLatticeKernelSetParameters(kernel->core, size, parameters)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddKernelArray(DMSumacLatticeKernel kernel, SumacLatticeUse use, PetscInt size, Vec vec) {
  enum { MOST_VALUES = 256 };

  PetscFunctionBegin;
  PluginCheckPointer(kernel, "the kernel");
  PetscCheck(kernel->num_arrays < LATTICE_MAX_ARRAYS, kernel->lattice->comm, PETSC_ERR_SUP,
             "sumac: %s is past the limit of %d arrays", kernel->name, LATTICE_MAX_ARRAYS);
  PetscCheck(size > 0 && size <= MOST_VALUES, kernel->lattice->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "sumac: an array of %s has 1 to %d values, not %" PetscInt_FMT, kernel->name, MOST_VALUES, size);
  PetscCall(PetscObjectReference((PetscObject)vec));
  kernel->vectors[kernel->num_arrays].vec = vec;
  kernel->arrays[kernel->num_arrays++] =
      (SumacLatticeArray){.use = use, .size = (int)size, .layout = SUMAC_LATTICE_ARRAY_OF_STRUCTURES};
  if (use == SUMAC_LATTICE_SUM) kernel->num_sums += (int)size;
  kernel->is_compiled = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A vector of the right length may still be in another order, as a natural one is. Only its DM can tell. */
static PetscErrorCode CheckLatticeVector(DMSumacLatticeKernel kernel, Vec vec, PetscInt *size) {
  const SumacLatticeDescription *box = kernel->lattice->box;
  PetscInt origin[3], own[3], length;
  PetscBool is_da = PETSC_FALSE;
  DM da = NULL;

  PetscFunctionBegin;
  if (vec) PetscCall(VecGetDM(vec, &da));
  if (da) PetscCall(PetscObjectTypeCompare((PetscObject)da, DMDA, &is_da));
  PluginCheck(is_da, PETSC_ERR_ARG_WRONG,
              "array %d of %s is not a vector of a DMDA. DMSumacLatticeCreateVector() makes one", kernel->num_arrays,
              kernel->name);
  PetscCall(DMDAGetDof(da, size));
  PetscCall(DMDAGetCorners(da, &origin[0], &origin[1], &origin[2], &own[0], &own[1], &own[2]));
  PetscCall(VecGetLocalSize(vec, &length));
  bool fits = length == (PetscInt64)*size * kernel->lattice->num_cells;
  for (int d = 0; d < box->set.dim; d++) fits &= origin[d] == box->origin[d] && own[d] == box->size[d];
  PluginCheck(fits, PETSC_ERR_ARG_INCOMP,
              "array %d of %s is not a global vector with the lattice's grid and its division among the ranks",
              kernel->num_arrays, kernel->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddVector(DMSumacLatticeKernel kernel, SumacLatticeUse use, Vec vec) {
  PetscInt size = 0;

  PetscFunctionBegin;
  PluginCheckPointer(kernel, "the kernel");
  PluginCheckObject(vec, VEC_CLASSID, "the vector");
  PluginCallAgreed(kernel->lattice->comm, CheckLatticeVector(kernel, vec, &size));
  PetscCall(AddKernelArray(kernel, use, size, vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeKernelAddInput(DMSumacLatticeKernel kernel, Vec vec) {
  return AddVector(kernel, SUMAC_LATTICE_INPUT, vec);
}

PetscErrorCode DMSumacLatticeKernelAddOutput(DMSumacLatticeKernel kernel, Vec vec) {
  return AddVector(kernel, SUMAC_LATTICE_OUTPUT, vec);
}

PetscErrorCode DMSumacLatticeKernelAddPosition(DMSumacLatticeKernel kernel) {
  return AddKernelArray(kernel, SUMAC_LATTICE_POSITION, kernel ? kernel->lattice->box->set.dim : 0, NULL);
}

PetscErrorCode DMSumacLatticeKernelAddSum(DMSumacLatticeKernel kernel, PetscInt size) {
  return AddKernelArray(kernel, SUMAC_LATTICE_SUM, size, NULL);
}

static PetscErrorCode PrecompileKernel(void *context) {
  DMSumacLatticeKernel kernel = context;
  PluginDevice *device = kernel->lattice->device;

  PetscFunctionBegin;
  SumacDeviceFree(device->core, &kernel->sums);
  if (kernel->num_sums > 0) PluginCallCore(device, SumacDeviceAllocate(device->core, kernel->num_sums, &kernel->sums));
  for (int n = 0, done = 0; n < kernel->num_arrays; n++) {
    if (kernel->arrays[n].use != SUMAC_LATTICE_SUM) continue;
    kernel->arrays[n].values = kernel->sums + done;
    done += kernel->arrays[n].size;
  }
  PluginCallCore(device,
                 SumacLatticeKernelApply(kernel->core, kernel->lattice->no_cells, kernel->num_arrays, kernel->arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeKernelCompile(DMSumacLatticeKernel kernel) {
  PetscFunctionBegin;
  if (kernel->is_compiled) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallLogged(SUMAC_Compile,
                   PluginCompileByRunning(kernel->lattice->comm, kernel->lattice->device, 0, PrecompileKernel, kernel));
  kernel->is_compiled = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunKernel(DMSumacLatticeKernel kernel, PetscScalar sums[]) {
  PluginDevice *device = kernel->lattice->device;

  PetscFunctionBegin;
  PluginCheck(sums || kernel->num_sums == 0, PETSC_ERR_ARG_NULL, "the array for the sums of %s is NULL", kernel->name);
  PetscCall(LatticeVectorsBorrow(1, &kernel, !kernel->cells));
  PluginCallCore(device, SumacLatticeKernelApply(kernel->core, kernel->cells, kernel->num_arrays, kernel->arrays));
  PluginCallCore(device, SumacDeviceCopy(device->core, SUMAC_DEVICE_TO_HOST, kernel->num_sums, kernel->sums, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunAndRestore(DMSumacLatticeKernel kernel, PetscScalar sums[]) {
  const PetscErrorCode code = RunKernel(kernel, sums);

  PetscFunctionBegin;
  PetscCall(LatticeVectorsRestore(1, &kernel));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyKernel(DMSumacLatticeKernel kernel, PetscScalar sums[]) {
  MPI_Comm comm = kernel->lattice->comm;

  PetscFunctionBegin;
  PluginCallAgreed(comm, RunAndRestore(kernel, sums));
  if (kernel->num_sums > 0)
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, kernel->num_sums, MPI_DOUBLE, MPI_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeKernelApply(DMSumacLatticeKernel kernel, PetscScalar sums[]) {
  PetscFunctionBegin;
  PluginCheckPointer(kernel, "the kernel");
  PetscCall(PluginDeviceFollowStream(kernel->lattice->device));
  PetscCall(LatticeKernelCompile(kernel));
  PluginCallLogged(SUMAC_Apply, ApplyKernel(kernel, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}
