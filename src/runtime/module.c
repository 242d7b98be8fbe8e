#include "runtime/module.h"

#include "runtime/device.h"

SumacStatus sumac_module_load(SumacDevice device, SumacGenerator generator, SumacModule *module) {
  SUMAC_SCOPED_KERNEL_LIST list = {.device = device};
  SumacHash key = 0;
  SUMAC_TRY(sumac_kernel_list_add(&list, generator, &key));
  SUMAC_TRY(SumacKernelListCompile(&list, NULL, NULL, NULL));
  SumacBinary *binary = sumac_binary_find(device, key);
  if (binary->users == 0) SUMAC_TRY(device->runtime->load(device, binary->size, binary->code, &binary->module));
  binary->users++;
  sumac_module_release(device, module);
  module->binary = binary;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_module_find(SumacDevice device, SumacModule module, const char *name, int shared_bytes,
                              void **kernel) {
  return device->runtime->find(device, module.binary->module, name, shared_bytes, kernel);
}

void sumac_module_release(SumacDevice device, SumacModule *module) {
  if (module->binary && --module->binary->users == 0) device->runtime->unload(device, module->binary->module);
  module->binary = NULL;
}

SumacStatus sumac_module_run(SumacDevice device, SumacModule module, const char *name, SumacSize count,
                             void *arguments) {
  enum { MOST_BLOCKS = 1 << 22 };
  if (count == 0) return SUMAC_SUCCESS;
  void *kernel;
  SUMAC_TRY(sumac_module_find(device, module, name, 0, &kernel));
  const SumacGrid grid = {.blocks = (int)SUMAC_MIN(sumac_divide_up(count, SUMAC_ITEM_THREADS), MOST_BLOCKS),
                          .threads = SUMAC_ITEM_THREADS};
  return device->runtime->launch(device, kernel, grid, &arguments);
}

static void write_arrays(const void *subject, const SumacTarget *target, FILE *out) {
  (void)subject, (void)target;
  fputs("#include \"arrays.h\"\n", out);
}

SumacStatus sumac_arrays_list(SumacKernelList list) {
  return sumac_kernel_list_add(list, (SumacGenerator){.write = write_arrays}, NULL);
}

SumacStatus sumac_arrays_load(SumacDevice device) {
  if (device->arrays.binary) return SUMAC_SUCCESS;
  return sumac_module_load(device, (SumacGenerator){.write = write_arrays}, &device->arrays);
}

SumacStatus sumac_arrays_run(SumacDevice device, const char *name, SumacSize count, void *arguments) {
  if (count > 0) SUMAC_TRY(sumac_arrays_load(device));
  return sumac_module_run(device, device->arrays, name, count, arguments);
}
