#include "runtime/kernel_list.h"

#include "runtime/cache.h"
#include "runtime/constants.h"
#include "runtime/device.h"
#include "runtime/includes.h"
#include "runtime/log.h"
#include "runtime/threads.h"

struct SumacJob {
  SumacJob *next;
  int target; /* Among the device's. */
  SumacHash key, compiler;
  SumacSource source; /* With its own copy of the user's files. */
  SumacSize cost;

  SumacCompilation result;
  SumacStatus status; /* A failure from the start where there is no compiler. */
  char error[SUMAC_ERROR_SIZE];
};

static const SumacCompiler *compiler_of(const SumacTarget *target) {
  if (target->backend == SUMAC_BACKEND_HIP) return &sumac_hip_compiler;
  return target->backend == SUMAC_BACKEND_CUDA ? &sumac_cuda_compiler : &sumac_cpu_compiler;
}

static SumacStatus generate(SumacDevice device, SumacGenerator generator, const SumacTarget *target, SumacText *main) {
  SUMAC_TRY(sumac_text_begin(device, main));
  SUMAC_WRITE_CONSTANTS(main->stream, SUMAC_TARGET_CONSTANTS, .GPU = sumac_target_is_gpu(target), .AMD = target->is_amd,
                        .LANES = target->lanes, .WARP = target->warp, .SIMDS = target->unit.simds,
                        .ADDS_ANYWHERE = target->adds != SUMAC_ADDS_IN_COARSE_MEMORY, .IN_SINGLE = generator.in_single);
  fputs("#include \"platform.h\"\n", main->stream);
  generator.write(generator.subject, target, main->stream);
  return sumac_text_finish(device, main);
}

static SumacHash key_of(const SumacTarget *target, const SumacSource *source) {
  SumacHash key = sumac_hash_string(SUMAC_HASH_SEED, target->name);
  for (const char *const *option = compiler_of(target)->options; *option; option++)
    key = sumac_hash_string(key, *option);
  if (target->is_unoptimized) key = sumac_hash_string(key, "-O0");
  for (const char *const *option = target->options; *option; option++) key = sumac_hash_string(key, *option);
  return sumac_source_hash(key, source);
}

/* The generated text grows with the degree and the fields, and the user's with the physics. */
static SumacSize estimate_cost(const SumacSource *source) {
  size_t bytes = source->main.size;
  for (int i = 0; i < source->user.count; i++) bytes += strlen(source->user.texts[i]);
  return (SumacSize)bytes;
}

static void free_job(SumacJob **job) {
  if (!*job) return;
  if (*(*job)->result.folder) sumac_source_remove((*job)->result.folder);
  sumac_text_free(&(*job)->source.main);
  sumac_user_files_free(&(*job)->source.user);
  sumac_text_free(&(*job)->result.code);
  sumac_text_free(&(*job)->result.log);
  free(*job);
}

/* The device's own target goes first, so that its errors are the ones reported. Within a target the longest jobs go
 * first, so that all threads end at about the same time. */
static void insert(SumacKernelList list, SumacJob *job) {
  SumacJob **link = &list->jobs;
  while (*link && ((*link)->target < job->target || ((*link)->target == job->target && (*link)->cost >= job->cost)))
    link = &(*link)->next;
  job->next = *link;
  *link = job;
}

static bool is_listed(SumacKernelList list, SumacHash key) {
  const SumacJob *job = list->jobs;
  while (job && job->key != key) job = job->next;
  return job != NULL;
}

static SumacStatus add_for_target(SumacKernelList list, SumacGenerator generator, int number, SumacHash *key) {
  SumacDevice device = list->device;
  const SumacTarget *target = &device->targets[number];
  SUMAC_SCOPED_TEXT main = {0};
  SUMAC_TRY(generate(device, generator, target, &main));
  SumacSource source = {.main = main, .user = generator.user};
  sumac_source_find_includes(&source);
  *key = key_of(target, &source);
  if (sumac_binary_find(device, *key) || is_listed(list, *key)) return SUMAC_SUCCESS;

  SumacHash compiler = 0;
  char error[SUMAC_ERROR_SIZE];
  const SumacStatus status = compiler_of(target)->identify(device, target, &compiler);
  memcpy(error, device->error, sizeof error);
  sumac_cache_fetch(device, *key, status == SUMAC_SUCCESS ? &compiler : NULL);
  if (sumac_binary_find(device, *key)) return SUMAC_SUCCESS;

  __attribute__((cleanup(free_job))) SumacJob *job = NULL;
  SUMAC_NEW(device, 1, job);
  *job = (SumacJob){.target = number,
                    .key = *key,
                    .compiler = compiler,
                    .source = source,
                    .cost = estimate_cost(&source),
                    .status = status};
  memcpy(job->error, error, sizeof error);
  main = (SumacText){0};
  job->source.user = (SumacUserFiles){0};
  SUMAC_TRY(sumac_user_files_copy(device, &generator.user, &job->source.user));
  insert(list, job);
  job = NULL;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_kernel_list_add(SumacKernelList list, SumacGenerator generator, SumacHash *key) {
  SumacHash unwanted;
  for (int i = 0; i < list->device->num_targets; i++)
    SUMAC_TRY(add_for_target(list, generator, i, i == 0 && key ? key : &unwanted));
  return SUMAC_SUCCESS;
}

void sumac_kernel_list_clear(SumacKernelList list) {
  while (list->jobs) {
    SumacJob *job = list->jobs;
    list->jobs = job->next;
    free_job(&job);
  }
}

SumacStatus SumacKernelListCreate(SumacDevice device, SumacKernelList *list) {
  SUMAC_NEW(device, 1, *list);
  (*list)->device = sumac_device_retain(device);
  return SUMAC_SUCCESS;
}

void SumacKernelListDestroy(SumacKernelList *list) {
  if (!*list) return;
  sumac_kernel_list_clear(*list);
  SumacDeviceDestroy(&(*list)->device);
  free(*list);
  *list = NULL;
}

int SumacKernelListGet(SumacKernelList list, int room, SumacListedKernel *kernels) {
  int count = 0;
  for (const SumacJob *job = list->jobs; job; job = job->next, count++)
    if (kernels && count < room)
      kernels[count] =
          (SumacListedKernel){(uint64_t)(job->key >> 64 ^ job->key), job->cost, job->status == SUMAC_SUCCESS};
  return count;
}

/* The jobs of one call. */
typedef struct {
  SumacDevice device;
  struct SumacDeviceData snapshot; /* Of the device as the call began, since collecting changes the device itself. */
  SumacJob **jobs;
} Batch;

/* A compiler reads the libraries that identifying it has opened, and writes nothing to a device but its error. So each
 * job has a copy, which owns nothing. */
static void compile_job(void *context, int number) {
  const Batch *batch = context;
  SumacJob *job = batch->jobs[number];
  if (job->status != SUMAC_SUCCESS) return;
  struct SumacDeviceData device = batch->snapshot;
  const SumacTarget *target = &device.targets[job->target];
  job->status = compiler_of(target)->compile(&device, target, &job->source, &job->result);
  memcpy(job->error, device.error, sizeof job->error);
}

/* A compiler that is there and fails is as good as none, so the entry of any other then serves. */
static SumacStatus collect_job(void *context, int number) {
  SumacDevice device = ((const Batch *)context)->device;
  SumacJob *job = ((const Batch *)context)->jobs[number];
  SUMAC_SCOPED_TEXT warnings = {0};
  if (job->status != SUMAC_SUCCESS) {
    sumac_cache_fetch(device, job->key, NULL);
    if (sumac_binary_find(device, job->key)) return SUMAC_SUCCESS;
    *job->result.folder = '\0'; /* It stays, since the message names it. */
    return SUMAC_ERROR(device, job->status, "%s", job->error);
  }
  SUMAC_TRY(sumac_log_find_warnings(device, job->result.log.bytes, job->source.user, &warnings));
  SUMAC_TRY(sumac_binary_add(device, job->key, job->result.code.size, job->result.code.bytes));
  sumac_keep_warnings(device, warnings.size, warnings.bytes);
  sumac_cache_store(device, sumac_binary_find(device, job->key), job->compiler, warnings.bytes);
  return SUMAC_SUCCESS;
}

static SumacStatus export_batch(const Batch *batch, int count, SumacSize *size, void **bytes) {
  SUMAC_SCOPED_TEXT text = {0};
  SUMAC_TRY(sumac_text_begin(batch->device, &text));
  for (int i = 0; i < count; i++) {
    const SumacBinary *binary = sumac_binary_find(batch->device, batch->jobs[i]->key);
    sumac_binary_write(binary->key, binary->size, binary->code, text.stream);
  }
  SUMAC_TRY(sumac_text_finish(batch->device, &text));
  *size = (SumacSize)text.size;
  *bytes = sumac_text_take(&text);
  return SUMAC_SUCCESS;
}

static SumacStatus compile_list(SumacKernelList list, const SumacCompileOptions *options, SumacSize *size,
                                void **bytes) {
  SumacDevice device = list->device;
  SUMAC_CHECK_ARGUMENT(options->threads >= 0, device, "kernels cannot be compiled on %d threads", options->threads);
  SUMAC_CHECK_ARGUMENT(!size == !bytes, device, "the size and the bytes of the new kernels are both NULL, or neither");
  if (!list->jobs) return SUMAC_SUCCESS;
  SUMAC_SCOPED SumacJob **jobs = NULL;
  SUMAC_NEW(device, SumacKernelListGet(list, 0, NULL), jobs);
  int count = 0, place = 0;
  for (SumacJob *job = list->jobs; job; job = job->next, place++)
    if (!options->chosen || options->chosen[place]) jobs[count++] = job;
  Batch batch = {device, *device, jobs};
  SUMAC_TRY(sumac_tasks_run(device, &(SumacTasks){count, &batch, compile_job, collect_job}, options));
  return bytes ? export_batch(&batch, count, size, bytes) : SUMAC_SUCCESS;
}

SumacStatus SumacKernelListCompile(SumacKernelList list, const SumacCompileOptions *options, SumacSize *size,
                                   void **bytes) {
  if (size) *size = 0;
  if (bytes) *bytes = NULL;
  const SumacStatus status = compile_list(list, options ? options : &(SumacCompileOptions){0}, size, bytes);
  sumac_kernel_list_clear(list);
  return status;
}
