/* Compiles for CUDA by NVRTC, which is opened at run time and needs no driver. */
#include "runtime/complaint.h"
#include "runtime/device.h"

#include <dlfcn.h>

typedef struct {
  int (*version)(int *major, int *minor);
  const char *(*describe_error)(int result);
  int (*create)(void **program, const char *text, const char *name, int num_headers, const char *const *texts,
                const char *const *names);
  int (*destroy)(void **program);
  int (*compile)(void *program, int num_options, const char *const *options);
  int (*get_log_size)(void *program, size_t *size);
  int (*get_log)(void *program, char *log);
  int (*get_code_size)(void *program, size_t *size);
  int (*get_code)(void *program, char *code);
} Nvrtc;

static const char *const options[] = {"--std=c++20", "--device-as-default-execution-space", "--disable-warnings", NULL};

/* The toolkit that $CUDA_HOME names comes first, then the loader's own path, then the usual place. */
static void *open_library(void) {
  static const char *const names[] = {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"};
  const char *const toolkits[] = {getenv("CUDA_HOME"), "", "/usr/local/cuda"};
  for (size_t t = 0; t < sizeof toolkits / sizeof *toolkits; t++) {
    for (size_t n = 0; toolkits[t] && n < sizeof names / sizeof *names; n++) {
      char path[SUMAC_PATH_SIZE];
      snprintf(path, sizeof path, "%s%s%s", toolkits[t], *toolkits[t] ? "/lib64/" : "", names[n]);
      void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
      if (library) return library;
    }
  }
  return NULL;
}

static SumacStatus open_nvrtc(SumacDevice device, Nvrtc *nvrtc) {
  if (!device->nvrtc) device->nvrtc = open_library();
  const char *missing = device->nvrtc ? NULL : "libnvrtc.so";
#define FIND(member, name) sumac_find_function(device->nvrtc, name, &nvrtc->member, &missing)
  FIND(version, "nvrtcVersion");
  FIND(describe_error, "nvrtcGetErrorString");
  FIND(create, "nvrtcCreateProgram");
  FIND(destroy, "nvrtcDestroyProgram");
  FIND(compile, "nvrtcCompileProgram");
  FIND(get_log_size, "nvrtcGetProgramLogSize");
  FIND(get_log, "nvrtcGetProgramLog");
  FIND(get_code_size, "nvrtcGetCUBINSize");
  FIND(get_code, "nvrtcGetCUBIN");
  SUMAC_CHECK(
      !missing, device, SUMAC_ERROR_COMPILE,
      "a kernel is not in the cache, and there is no NVRTC to make it: %s was not found. Set CUDA_HOME to a CUDA "
      "toolkit from 12.0 on, or fill the cache on a machine that has one",
      missing);
  return SUMAC_SUCCESS;
}

static SumacStatus check(SumacDevice device, const Nvrtc *nvrtc, int result) {
  SUMAC_CHECK(!result, device, SUMAC_ERROR_COMPILE, "NVRTC failed: %s", nvrtc->describe_error(result));
  return SUMAC_SUCCESS;
}

static SumacStatus cuda_identify(SumacDevice device, SumacHash *identity) {
  Nvrtc nvrtc = {0};
  int version[2] = {0};
  SUMAC_TRY(open_nvrtc(device, &nvrtc));
  SUMAC_TRY(check(device, &nvrtc, nvrtc.version(&version[0], &version[1])));
  *identity = sumac_hash(SUMAC_HASH_SEED, version, sizeof version);
  return SUMAC_SUCCESS;
}

static SumacStatus create_program(SumacDevice device, const Nvrtc *nvrtc, const SumacSource *source, void **program) {
  const int count = sumac_source_count_headers(source);
  SUMAC_SCOPED SumacHeader *headers = NULL;
  SUMAC_SCOPED const char **texts = NULL;
  SUMAC_SCOPED const char **names = NULL;
  SUMAC_NEW(device, count, headers);
  SUMAC_NEW(device, count, texts);
  SUMAC_NEW(device, count, names);
  for (int i = 0; i < count; i++) {
    headers[i] = sumac_source_header(source, i);
    texts[i] = headers[i].text;
    names[i] = headers[i].name;
  }
  return check(device, nvrtc, nvrtc->create(program, source->main.bytes, SUMAC_MAIN_FILE, count, texts, names));
}

static SumacStatus compile_program(SumacDevice device, const Nvrtc *nvrtc, const SumacTarget *target,
                                   const SumacSource *source, void *program, SumacText *code) {
  enum { NUM_OPTIONS = sizeof options / sizeof *options };
  char architecture[64], folder[SUMAC_PATH_SIZE];
  const char *all[NUM_OPTIONS];
  snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target->name);
  for (int i = 0; i < NUM_OPTIONS; i++) all[i] = options[i] ? options[i] : architecture;
  const bool rejected = nvrtc->compile(program, NUM_OPTIONS, all) != 0;

  SUMAC_TRY(check(device, nvrtc, (rejected ? nvrtc->get_log_size : nvrtc->get_code_size)(program, &code->size)));
  SUMAC_NEW(device, (SumacSize)code->size + 1, code->bytes);
  SUMAC_TRY(check(device, nvrtc, (rejected ? nvrtc->get_log : nvrtc->get_code)(program, code->bytes)));
  if (!rejected) return SUMAC_SUCCESS;
  const bool kept = sumac_source_write(device, source, folder) == SUMAC_SUCCESS;
  return sumac_complain(device, code->bytes, kept ? folder : NULL);
}

static SumacStatus cuda_compile(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                                SumacText *code) {
  Nvrtc nvrtc = {0};
  void *program = NULL;
  SUMAC_TRY(open_nvrtc(device, &nvrtc));
  SUMAC_TRY(create_program(device, &nvrtc, source, &program));
  const SumacStatus status = compile_program(device, &nvrtc, target, source, program, code);
  nvrtc.destroy(&program);
  return status;
}

const SumacCompiler sumac_cuda_compiler = {.options = options, .identify = cuda_identify, .compile = cuda_compile};
