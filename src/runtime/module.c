#include "runtime/module.h"

#include "runtime/cache.h"
#include "runtime/device.h"
#include "runtime/log.h"

static const SumacCompiler *compiler_of(const SumacTarget *target) {
  if (target->backend == SUMAC_BACKEND_HIP) return &sumac_hip_compiler;
  return target->backend == SUMAC_BACKEND_CUDA ? &sumac_cuda_compiler : &sumac_cpu_compiler;
}

static SumacStatus generate(SumacDevice device, SumacGenerator generator, const SumacTarget *target, SumacText *main) {
  SUMAC_TRY(sumac_text_begin(device, main));
  fprintf(main->stream, "#define SUMAC_GPU %d\n#define SUMAC_LANES %d\n", sumac_target_is_gpu(target), target->lanes);
  fprintf(main->stream, "#define SUMAC_AMD %d\n#define SUMAC_WARP %d\n#define SUMAC_SIMDS %d\n", target->is_amd,
          target->warp, target->unit.simds);
  fprintf(main->stream, "#define SUMAC_ADDS_ANYWHERE %d\n#include \"platform.h\"\n",
          target->adds != SUMAC_ADDS_IN_COARSE_MEMORY);
  generator.write(generator.subject, target, main->stream);
  return sumac_text_finish(device, main);
}

static SumacHash key_of(const SumacTarget *target, const SumacSource *source) {
  SumacHash key = sumac_hash_string(SUMAC_HASH_SEED, target->name);
  for (const char *const *option = compiler_of(target)->options; *option; option++)
    key = sumac_hash_string(key, *option);
  for (const char *const *option = target->options; *option; option++) key = sumac_hash_string(key, *option);
  return sumac_source_hash(key, source);
}

static void free_compilation(SumacCompilation *compilation) {
  sumac_text_free(&compilation->code);
  sumac_text_free(&compilation->log);
}

/* A compiler that is there and fails is as good as none, so the entry of any other then serves. */
static SumacStatus compile(SumacDevice device, const SumacTarget *target, const SumacSource *source, SumacHash key,
                           SumacHash identity) {
  __attribute__((cleanup(free_compilation))) SumacCompilation result = {0};
  SUMAC_SCOPED_TEXT warnings = {0};
  const SumacStatus status = compiler_of(target)->compile(device, target, source, &result);
  if (status != SUMAC_SUCCESS) {
    sumac_cache_fetch(device, key, NULL);
    if (!sumac_binary_find(device, key)) return status;
    if (*result.folder) sumac_source_remove(result.folder);
    return SUMAC_SUCCESS;
  }
  SUMAC_TRY(sumac_log_find_warnings(device, result.log.bytes, source->user, &warnings));
  SUMAC_TRY(sumac_binary_add(device, key, result.code.size, result.code.bytes));
  sumac_keep_warnings(device, warnings.size, warnings.bytes);
  sumac_cache_store(device, sumac_binary_find(device, key), identity, warnings.bytes);
  return SUMAC_SUCCESS;
}

static SumacStatus prepare_target(SumacDevice device, SumacGenerator generator, const SumacTarget *target,
                                  bool *compiled, SumacHash *key) {
  SUMAC_SCOPED_TEXT main = {0};
  SUMAC_TRY(generate(device, generator, target, &main));
  const SumacSource source = {main, generator.user};
  *key = key_of(target, &source);
  if (sumac_binary_find(device, *key)) return SUMAC_SUCCESS;

  SumacHash identity = 0;
  const bool has_compiler = compiler_of(target)->identify(device, target, &identity) == SUMAC_SUCCESS;
  sumac_cache_fetch(device, *key, has_compiler ? &identity : NULL);
  if (sumac_binary_find(device, *key)) return SUMAC_SUCCESS;
  if (!compiled) return compile(device, target, &source, *key, identity);
  *compiled = false;
  return SUMAC_SUCCESS;
}

static SumacStatus prepare(SumacDevice device, SumacGenerator generator, bool *compiled, SumacHash *own_key) {
  SumacHash other_key;
  for (int i = 0; i < device->num_targets; i++)
    SUMAC_TRY(prepare_target(device, generator, &device->targets[i], compiled, i == 0 ? own_key : &other_key));
  return SUMAC_SUCCESS;
}

SumacStatus sumac_module_prepare(SumacDevice device, SumacGenerator generator, bool *compiled) {
  SumacHash key;
  return prepare(device, generator, compiled, &key);
}

SumacStatus sumac_module_load(SumacDevice device, SumacGenerator generator, SumacModule *module) {
  SumacHash key = 0;
  SUMAC_TRY(prepare(device, generator, NULL, &key));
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

static void write_arrays(const void *subject, const SumacTarget *target, FILE *out) {
  (void)subject, (void)target;
  fputs("#include \"arrays.h\"\n", out);
}

SumacStatus sumac_arrays_prepare(SumacDevice device, bool *compiled) {
  return sumac_module_prepare(device, (SumacGenerator){.write = write_arrays}, compiled);
}

SumacStatus sumac_arrays_load(SumacDevice device) {
  if (device->arrays.binary) return SUMAC_SUCCESS;
  return sumac_module_load(device, (SumacGenerator){.write = write_arrays}, &device->arrays);
}

SumacStatus sumac_arrays_run(SumacDevice device, const char *name, SumacSize count, void *arguments) {
  enum { THREADS = 256, MOST_BLOCKS = 1 << 22 };
  if (count == 0) return SUMAC_SUCCESS;
  void *kernel;
  SUMAC_TRY(sumac_arrays_load(device));
  SUMAC_TRY(sumac_module_find(device, device->arrays, name, 0, &kernel));
  const SumacGrid grid = {.blocks = (int)SUMAC_MIN(sumac_divide_up(count, THREADS), MOST_BLOCKS), .threads = THREADS};
  return device->runtime->launch(device, kernel, grid, &arguments);
}
