/* The values of a frozen form. A refill writes them in place only if no matrix reads them, and otherwise makes new
 * ones. So a block, a duplicate or a sum keeps its value, and still shares all kernels, offsets and geometry. */
#include "form/frozen.h"

PetscErrorCode FrozenFormRenewValues(FrozenForm *form) {
  PLUGIN_SCOPED_BY(FormValuesDestroy) FormValues *values = NULL;
  FormValues *old = form->latest;

  PetscFunctionBegin;
  PetscCall(PetscNew(&values));
  *values = (FormValues){.form = form, .references = 1};
  PetscCall(PetscCalloc1(form->num_slots, &values->arrays));
  PetscCall(PetscCalloc1(form->num_qfunctions, &values->parameters));
  for (int s = 0; s < form->num_slots; s++) {
    const FormSlot *slot = &form->slots[s];

    if (slot->is_lent) values->arrays[s] = slot->argument->lent;
    if (!slot->is_lent)
      PluginCallCore(form->device,
                     SumacDeviceAllocate(form->device->core, PetscMax(slot->length, 1), &values->arrays[s]));
  }
  form->latest = values;
  values = old;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeParameters(const Term *declared, FormValues *values, int number) {
  const size_t size = declared->parameter_size;

  PetscFunctionBegin;
  if (size == 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (!values->parameters[number].bytes) PetscCall(PetscMalloc(size, &values->parameters[number].bytes));
  values->parameters[number].size = size;
  PetscCall(PetscMemcpy(values->parameters[number].bytes, declared->parameters, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An output at particles is read too, since those outside the term's cells keep their values. */
static PetscErrorCode TakeArray(const FormSlot *slot, PluginDevice *device, SumacReal **place) {
  const Argument *argument = slot->argument;
  SumacReal *array = *place;

  if (slot->is_lent) *place = argument->lent;
  if (argument->swarm_field)
    return SwarmCopyField(slot->term->swarm, argument->swarm_field, device, ACCESS_READ, array);
  if (argument->kind == ARGUMENT_STORED_OUTPUT) return PETSC_SUCCESS;
  if (argument->vec) return AccessCopy(device, argument->vec, ACCESS_READ, array);
  if (!argument->values) return PETSC_SUCCESS;
  return PluginRaiseStatus(device->core,
                           SumacDeviceCopy(device->core, SUMAC_HOST_TO_DEVICE, slot->length, argument->values, array));
}

PetscErrorCode FrozenFormFill(FrozenForm *form, PetscReal time) {
  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(form->device));
  if (form->latest->num_readers > 0) PetscCall(FrozenFormRenewValues(form));
  FormValues *values = form->latest;
  values->fill = ++form->num_fills;
  values->time = time;
  form->loaded = NULL;
  for (int q = 0; q < form->num_qfunctions; q++) PetscCall(TakeParameters(form->qfunctions[q].declared, values, q));
  for (int s = 0; s < form->num_slots; s++) PetscCall(TakeArray(&form->slots[s], form->device, &values->arrays[s]));
  PetscCall(FormValuesLoad(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormFetchHalos(FrozenForm *form) {
  PluginDevice *device = form->device;
  PluginFailure failure = {0};
  Access access;

  PetscFunctionBegin;
  for (int s = 0; s < form->num_slots; s++) {
    Exchange *exchange = form->slots[s].halo ? form->slots[s].halo->exchange : NULL;
    SumacReal *array = form->latest->arrays[s];

    if (!exchange || !exchange->owners) continue;
    PetscCall(AccessBeginDeferring(device, form->slots[s].argument->vec, ACCESS_READ, &array, &failure, &access));
    PetscCall(ExchangeFetchBegin(exchange, &access));
    PetscCall(ExchangeFetchEnd(exchange, &access));
    PetscCall(AccessEnd(device, &access));
    PluginDefer(&failure, PluginRaiseStatus(device->core,
                                            SumacDeviceCopy(device->core, SUMAC_DEVICE_TO_DEVICE, exchange->num_ghosts,
                                                            exchange->in_ghosts, array + exchange->num_owned)));
  }
  PetscCall(PluginRaiseDeferred(form->comm, device->may_fault, &failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

SumacReal *FrozenFormFindArray(const FrozenForm *form, const Argument *declared) {
  int s = 0;

  while (form->slots[s].argument != declared) s++;
  return form->latest->arrays[s];
}

PetscErrorCode FrozenFormWriteStored(FrozenForm *form) {
  PetscFunctionBegin;
  for (int s = 0; s < form->num_slots; s++) {
    const Argument *argument = form->slots[s].argument;
    SumacReal *array = form->latest->arrays[s];

    if (argument->kind != ARGUMENT_STORED_OUTPUT || form->slots[s].is_lent) continue;
    PetscCall(argument->swarm_field
                  ? SwarmCopyField(form->slots[s].term->swarm, argument->swarm_field, form->device, ACCESS_WRITE, array)
                  : AccessCopy(form->device, argument->vec, ACCESS_WRITE, array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormValuesLoad(FormValues *values) {
  PetscFunctionBegin;
  if (!values || values->form->loaded == values) PetscFunctionReturn(PETSC_SUCCESS);
  FrozenForm *form = values->form;
  for (int q = 0; q < form->num_qfunctions; q++)
    if (values->parameters[q].size > 0)
      PluginCallCore(form->device, SumacQFunctionSetParameters(form->qfunctions[q].core, values->parameters[q].size,
                                                               values->parameters[q].bytes));
  form->loaded = values;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormValuesDestroy(FormValues **handle) {
  FormValues *values = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!values || --values->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  FrozenForm *form = values->form;
  if (form->loaded == values) form->loaded = NULL;
  PetscCall(PluginDeviceFollowStream(form->device));
  for (int a = 0; values->arrays && a < form->num_slots; a++)
    if (!form->slots[a].is_lent) SumacDeviceFree(form->device->core, &values->arrays[a]);
  for (int q = 0; values->parameters && q < form->num_qfunctions; q++)
    PetscCall(PetscFree(values->parameters[q].bytes));
  PetscCall(PetscFree(values->arrays));
  PetscCall(PetscFree(values->parameters));
  PetscCall(PetscFree(values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns NULL for a form that no fill changes. */
static const FormValues *GetLoaded(const FrozenForm *form) {
  while (form->parent) form = form->parent;
  return form->loaded ? form->loaded : form->latest;
}

PetscReal FrozenFormGetTime(const FrozenForm *form) { return GetLoaded(form) ? GetLoaded(form)->time : 0; }

SumacReal *FrozenFormGetArray(const FrozenForm *form, const Argument *argument) {
  return argument->slot ? GetLoaded(form)->arrays[argument->slot - 1] + argument->start : argument->array;
}
