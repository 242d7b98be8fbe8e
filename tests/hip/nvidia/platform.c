/* HIP on an NVIDIA GPU, which passes for the architecture in $SUMAC_TEST_ARCHITECTURE, or else for an MI250X. With an
 * AMD name it runs AMD's kernel source and launch shapes, under AMD's limits. With its own, such as sm_90, it runs
 * CUDA's.
 */
#include "headers.h"
#include "runtime/hip.h"

_Static_assert(sizeof(hipDeviceProp_t) == sizeof(SumacHipProperties), "SUMAC_HIP_ON_NVIDIA needs the headers of HIP 5");

/* What kernels/amd.h takes from AMD's compiler. A wavefront is two warps, which meet at a barrier of their own. */
static const char prelude[] =
    "template <int LANES> __device__ double sumac_test_shuffle(double value, unsigned from) {"
    "  __shared__ double values[1024];"
    "  const unsigned barrier = 1 + threadIdx.x / LANES;"
    "  values[threadIdx.x] = value;"
    "  asm volatile(\"bar.sync %0, %1;\" ::\"r\"(barrier), \"n\"(LANES) : \"memory\");"
    "  if (from / LANES == threadIdx.x / LANES) value = values[from];"
    "  asm volatile(\"bar.sync %0, %1;\" ::\"r\"(barrier), \"n\"(LANES) : \"memory\");"
    "  return value;"
    "}\n"
    "#define __shfl_down(value, distance) sumac_test_shuffle<SUMAC_WARP>(value, threadIdx.x + (distance))\n"
    "#define __shfl_xor(value, bits) sumac_test_shuffle<SUMAC_WARP>(value, threadIdx.x ^ (bits))\n"
    "static __device__ double sumac_test_reciprocal(double value) {"
    "  asm(\"rcp.approx.ftz.f64 %0, %0;\" : \"+d\"(value));"
    "  return value;"
    "}\n"
    "#define __builtin_amdgcn_rcp sumac_test_reciprocal\n"
    "#line 1\n";

static const char *architecture(void) {
  static const char *name;
  if (!name) name = getenv("SUMAC_TEST_ARCHITECTURE");
  if (!name) name = "gfx90a:sramecc+:xnack-";
  return name;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int ordinal) {
  const hipError_t error = nvidia_hipGetDeviceProperties(properties, ordinal);
  snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", architecture());
  return error;
}

hipError_t hipMemRangeGetAttribute(void *answer, size_t answer_bytes, int question, const void *memory, size_t bytes) {
  if (question != SUMAC_HIP_COHERENCY || answer_bytes != 4 || !memory || bytes == 0) return hipErrorInvalidValue;
  *(uint32_t *)answer = getenv("SUMAC_TEST_FINE_GRAINED") ? 0 : SUMAC_HIP_COARSE;
  return hipSuccess;
}

/* AMD's GPUs give a kernel all their LDS unasked, and NVIDIA's 48 KiB. */
hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                                 unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                                 hipStream_t stream, void **arguments, void **extra) {
  const bool is_amd = strncmp(architecture(), "gfx", 3) == 0;
  if (is_amd && (shared_bytes > 64 * 1024 || (uint64_t)blocks_x * threads_x > UINT32_MAX)) return hipErrorInvalidValue;
  if (shared_bytes > 32 * 1024 &&
      cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared_bytes))
    return hipErrorInvalidValue;
  return nvidia_hipModuleLaunchKernel(kernel, blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z,
                                      shared_bytes, stream, arguments, extra);
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *text, const char *name, int num_headers,
                                 const char **texts, const char **names) {
  const size_t size = sizeof prelude + strlen(text);
  char *whole = malloc(size);
  if (!whole) return HIPRTC_ERROR_OUT_OF_MEMORY;
  snprintf(whole, size, "%s%s", prelude, text);
  const hiprtcResult result = nvidia_hiprtcCreateProgram(program, whole, name, num_headers, texts, names);
  free(whole);
  return result;
}

/* Sumac's options are for AMD's compiler. The result is PTX, which the driver compiles for the GPU at hand. */
hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int num_options, const char **options) {
  const char *capability = strstr(options[num_options - 1], "=sm_");
  char target[64];
  snprintf(target, sizeof target, "--gpu-architecture=compute_%s", capability ? capability + 4 : "75");
  const char *own[] = {"--std=c++20", "--device-as-default-execution-space", "--diag-suppress=177,550,2361", target};
  return nvidia_hiprtcCompileProgram(program, sizeof own / sizeof *own, own);
}

int amd_comgr_get_isa_metadata(const char *name, uint64_t *description) {
  *description = 0;
  return !name;
}

int amd_comgr_destroy_metadata(uint64_t description) { return description != 0; }

#define EXPORT(member, function) extern __typeof__(function) function __attribute__((visibility("default")));
SUMAC_HIP_CALLS(EXPORT)
SUMAC_HIPRTC_CALLS(EXPORT)
SUMAC_COMGR_CALLS(EXPORT)
