/* Ghost values to and from their owners. PetscSF's own sum is atomic on a GPU, so each value that a rank receives gets
 * a slot of its own, and a restriction's transpose adds the slots in a fixed order. */
#include "space/exchange.h"

#include "sys/compile.h"

static PetscErrorCode AllocateExchange(Exchange *exchange, const PetscInt degrees[]) {
  PluginDevice *device = exchange->device;
  SumacIndex *owners, slot = 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < exchange->num_owned; i++) exchange->num_received += degrees[i];
  const PetscInt num_ghosts = PetscMax(exchange->num_ghosts, 1), num_received = PetscMax(exchange->num_received, 1);
  PluginCallCore(device, SumacDeviceAllocate(device->core, num_ghosts, &exchange->in_ghosts));
  PluginCallCore(device, SumacDeviceAllocate(device->core, num_ghosts, &exchange->out_ghosts));
  PluginCallCore(device, SumacDeviceAllocate(device->core, num_received, &exchange->received));
  if (device->is_gpu) PetscCall(PetscMalloc1(num_ghosts, &exchange->host_ghosts));
  if (device->is_gpu) PetscCall(PetscMalloc1(num_received, &exchange->host_received));
  if (exchange->num_received == 0) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(PetscMalloc1(num_received, &owners));
  for (SumacIndex i = 0; i < exchange->num_owned; i++)
    for (PetscInt k = 0; k < degrees[i]; k++) owners[slot++] = i;
  const SumacStatus status =
      SumacRestrictionCreate(device->core, slot, 1, 1, 1, exchange->num_owned, owners, &exchange->sum);
  PetscCall(PetscFree(owners));
  PluginCallCore(device, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compiles and allocates what the sum needs, so that it cannot fail later with messages under way. */
static PetscErrorCode PrecompileSum(void *context) {
  Exchange *exchange = context;
  PluginDevice *device = exchange->device;
  SumacReal *owned;

  PetscFunctionBegin;
  if (!exchange->sum) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallCore(device, SumacDeviceAllocate(device->core, exchange->num_owned, &owned));
  SumacStatus status = SumacRestrictionApplyTranspose(exchange->sum, SUMAC_ADD, exchange->received, owned);
  if (status == SUMAC_SUCCESS && device->is_gpu)
    status = SumacRestrictionApply(exchange->sum, owned, exchange->received);
  if (status == SUMAC_SUCCESS) status = SumacDeviceSynchronize(device->core);
  SumacDeviceFree(device->core, &owned);
  PluginCallCore(device, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConnectExchange(Exchange *exchange, PetscLayout layout) {
  MPI_Comm comm = layout->comm;
  const PetscInt *degrees;
  PetscMPIInt compiler;

  PetscFunctionBegin;
  PetscCall(PetscSFCreate(comm, &exchange->owners));
  PetscCall(PetscSFSetFromOptions(exchange->owners));
  PetscCall(PetscSFSetRankOrder(exchange->owners, PETSC_TRUE));
  PetscCall(
      PetscSFSetGraphLayout(exchange->owners, layout, exchange->num_ghosts, NULL, PETSC_COPY_VALUES, exchange->ghosts));
  PetscCall(PetscSFSetUp(exchange->owners));
  PetscCall(PetscSFComputeDegreeBegin(exchange->owners, &degrees));
  PetscCall(PetscSFComputeDegreeEnd(exchange->owners, &degrees));
  PetscCall(PetscSFGetMultiSF(exchange->owners, &exchange->slots));
  PetscCall(PetscSFSetUp(exchange->slots));
  PluginCallAgreed(comm, AllocateExchange(exchange, degrees));

  PetscCall(PluginFindRank(comm, exchange->sum != NULL, &compiler));
  PetscCall(PluginCompileByRunning(comm, exchange->device, compiler, PrecompileSum, exchange));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeCreate(PluginDevice *device, PetscLayout layout, PetscInt num_ghosts, const PetscInt ghosts[],
                              Exchange **exchange) {
  PetscMPIInt first_with_ghosts;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, exchange));
  **exchange = (Exchange){
      .references = 1, .device = device, .first = layout->rstart, .num_owned = layout->n, .num_ghosts = num_ghosts};
  PetscCall(PluginCallocAgreed(layout->comm, num_ghosts, &(*exchange)->ghosts));
  PetscCall(PetscArraycpy((*exchange)->ghosts, ghosts, num_ghosts));
  PetscCall(PluginFindRank(layout->comm, num_ghosts > 0, &first_with_ghosts));
  if (first_with_ghosts >= 0) PetscCall(ConnectExchange(*exchange, layout));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeDestroy(Exchange **exchange) {
  Exchange *e = *exchange;

  PetscFunctionBegin;
  *exchange = NULL;
  if (!e || --e->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFDestroy(&e->owners));
  SumacRestrictionDestroy(&e->sum);
  SumacDeviceFree(e->device->core, &e->in_ghosts);
  SumacDeviceFree(e->device->core, &e->out_ghosts);
  SumacDeviceFree(e->device->core, &e->received);
  PetscCall(PetscFree(e->host_ghosts));
  PetscCall(PetscFree(e->host_received));
  PetscCall(PetscFree(e->ghosts));
  PetscCall(PetscFree(e));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyExchanged(Exchange *exchange, SumacDirection direction, PetscInt length,
                                    const SumacReal *from, SumacReal *to) {
  SumacDevice core = exchange->device->core;

  return length == 0 ? PETSC_SUCCESS : PluginRaiseStatus(core, SumacDeviceCopy(core, direction, length, from, to));
}

/* Messages use buffers in the same memory as the vector's own array: PETSc can reach no other. */
static PetscMemType BufferMemory(const Access *access) {
  if (PetscMemTypeHost(access->memory)) return PETSC_MEMTYPE_HOST;
  return PetscMemTypeHIP(access->memory) ? PETSC_MEMTYPE_HIP : PETSC_MEMTYPE_CUDA;
}

/* An array that PETSc cannot reach, and that is the copy of no vector, sends its values from the slots. */
static bool SendsFromSlots(const Access *in) { return in->staged && !in->vec; }

static PetscErrorCode FillSlots(Exchange *exchange, const SumacReal *array) {
  PetscFunctionBegin;
  PluginCallCore(exchange->device, SumacRestrictionApply(exchange->sum, array, exchange->received));
  PetscCall(CopyExchanged(exchange, SUMAC_DEVICE_TO_HOST, exchange->num_received, exchange->received,
                          exchange->host_received));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeFetchBegin(Exchange *exchange, const Access *in) {
  PetscFunctionBegin;
  if (!exchange || !exchange->owners) PetscFunctionReturn(PETSC_SUCCESS);
  SumacReal *ghosts = in->staged ? exchange->host_ghosts : exchange->in_ghosts;
  PetscSF sf = SendsFromSlots(in) ? exchange->slots : exchange->owners;
  if (SendsFromSlots(in) && exchange->sum) PluginDefer(in->failure, FillSlots(exchange, in->array));
  AccessOrderMessages(exchange->device, sf);
  PetscCall(PetscSFBcastWithMemTypeBegin(sf, MPIU_SCALAR, in->memory,
                                         SendsFromSlots(in) ? exchange->host_received : in->values, BufferMemory(in),
                                         ghosts, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeFetchEnd(Exchange *exchange, const Access *in) {
  PetscFunctionBegin;
  if (!exchange || !exchange->owners) PetscFunctionReturn(PETSC_SUCCESS);
  SumacReal *ghosts = in->staged ? exchange->host_ghosts : exchange->in_ghosts;
  PetscCall(PetscSFBcastEnd(SendsFromSlots(in) ? exchange->slots : exchange->owners, MPIU_SCALAR,
                            SendsFromSlots(in) ? exchange->host_received : in->values, ghosts, MPI_REPLACE));
  if (in->staged)
    PluginDefer(in->failure,
                CopyExchanged(exchange, SUMAC_HOST_TO_DEVICE, exchange->num_ghosts, ghosts, exchange->in_ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeSumBegin(Exchange *exchange, const Access *out) {
  PetscFunctionBegin;
  if (!exchange || !exchange->owners) PetscFunctionReturn(PETSC_SUCCESS);
  SumacReal *ghosts = out->staged ? exchange->host_ghosts : exchange->out_ghosts;
  SumacReal *received = out->staged ? exchange->host_received : exchange->received;
  if (out->staged)
    PluginDefer(out->failure,
                CopyExchanged(exchange, SUMAC_DEVICE_TO_HOST, exchange->num_ghosts, exchange->out_ghosts, ghosts));
  AccessOrderMessages(exchange->device, exchange->slots);
  PetscCall(PetscSFReduceWithMemTypeBegin(exchange->slots, MPIU_SCALAR, BufferMemory(out), ghosts, BufferMemory(out),
                                          received, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeSumEnd(Exchange *exchange, const Access *out) {
  PetscFunctionBegin;
  if (!exchange || !exchange->owners) PetscFunctionReturn(PETSC_SUCCESS);
  SumacReal *ghosts = out->staged ? exchange->host_ghosts : exchange->out_ghosts;
  SumacReal *received = out->staged ? exchange->host_received : exchange->received;
  PetscCall(PetscSFReduceEnd(exchange->slots, MPIU_SCALAR, ghosts, received, MPI_REPLACE));
  if (!exchange->sum) PetscFunctionReturn(PETSC_SUCCESS);
  if (out->staged)
    PluginDefer(out->failure,
                CopyExchanged(exchange, SUMAC_HOST_TO_DEVICE, exchange->num_received, received, exchange->received));
  PluginDefer(out->failure,
              PluginRaiseStatus(exchange->device->core, SumacRestrictionApplyTranspose(
                                                            exchange->sum, SUMAC_ADD, exchange->received, out->array)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeSpread(const Exchange *exchange, PetscInt values[]) {
  PetscFunctionBegin;
  if (!exchange->owners) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFBcastBegin(exchange->owners, MPIU_INT, values, values + exchange->num_owned, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(exchange->owners, MPIU_INT, values, values + exchange->num_owned, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeAgreeOnLargest(const Exchange *exchange, PetscInt values[]) {
  PetscFunctionBegin;
  if (!exchange->owners) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFReduceBegin(exchange->owners, MPIU_INT, values + exchange->num_owned, values, MPI_MAX));
  PetscCall(PetscSFReduceEnd(exchange->owners, MPIU_INT, values + exchange->num_owned, values, MPI_MAX));
  PetscCall(ExchangeSpread(exchange, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExchangeView(const Exchange *exchange, MPI_Comm comm, PetscViewer viewer) {
  CompatRankCount owners = 0, users = 0;
  double means[2], maxima[2];
  PetscMPIInt size;

  PetscFunctionBegin;
  if (exchange->owners) PetscCall(PetscSFGetRootRanks(exchange->owners, &owners, NULL, NULL, NULL, NULL));
  if (exchange->owners) PetscCall(PetscSFGetLeafRanks(exchange->owners, &users, NULL, NULL, NULL));
  const double own[2] = {(double)(owners + users),
                         (double)(exchange->num_ghosts + exchange->num_received) * sizeof(SumacReal)};
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCallMPI(MPI_Allreduce(own, means, 2, MPI_DOUBLE, MPI_SUM, comm));
  PetscCallMPI(MPI_Allreduce(own, maxima, 2, MPI_DOUBLE, MPI_MAX, comm));
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "a rank sends %.1f messages and %.0f bytes a product (at most %.0f and %.0f)\n",
                                   means[0] / size, means[1] / size, maxima[0], maxima[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt ExchangeGlobalIndex(const Exchange *exchange, SumacIndex entry) {
  if (entry == SUMAC_NO_OFFSET) return -1;
  return entry < exchange->num_owned ? exchange->first + entry : exchange->ghosts[entry - exchange->num_owned];
}

PetscInt ExchangeListColumns(const Exchange *exchange, const SumacEntries *entries, SumacIndex row,
                             PetscInt columns[]) {
  const int size = entries->columns.size;
  PetscInt count = 0;

  for (SumacSize k = entries->starts[row]; k < entries->starts[row + 1]; k++)
    for (int c = 0; c < size; c++) columns[count++] = ExchangeGlobalIndex(exchange, entries->indices[k] * size + c);
  return count;
}

SumacIndex ExchangeFindEntry(const Exchange *exchange, PetscInt index) {
  PetscInt ghost = -1;

  if (index >= exchange->first && index < exchange->first + exchange->num_owned)
    return (SumacIndex)(index - exchange->first);
  (void)PetscFindInt(index, exchange->num_ghosts, exchange->ghosts, &ghost);
  return ghost < 0 ? SUMAC_NO_OFFSET : (SumacIndex)(exchange->num_owned + ghost);
}
