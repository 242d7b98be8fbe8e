/* Sumac declares what it takes from HIP by itself. This file compiles only if all of that agrees with AMD's headers. */
#include "headers.h"
#include "runtime/hip.h"

#include <hip/hiprtc.h>
#include <stddef.h>
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif

#define SAME(a, b) _Static_assert((a) == (b), #a " is not " #b)

SAME(0, (int)hipSuccess);
SAME(0, (int)HIPRTC_SUCCESS);
SAME(0, (int)AMD_COMGR_STATUS_SUCCESS);
SAME(SUMAC_GPU_OUT_OF_MEMORY, (int)hipErrorOutOfMemory);
SAME(SUMAC_GPU_LOCAL_BYTES, (int)HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
SAME(SUMAC_GPU_REGISTERS, (int)HIP_FUNC_ATTRIBUTE_NUM_REGS);
SAME(SUMAC_HIP_COPY_BY_ADDRESSES, (int)hipMemcpyDefault);
SAME(SUMAC_HIP_COHERENCY, (int)hipMemRangeAttributeCoherencyMode);
SAME(SUMAC_HIP_COARSE, (int)hipMemRangeCoherencyModeCoarseGrain);

SAME(offsetof(SumacHipProperties, name), offsetof(Properties, name));
SAME(offsetof(SumacHipProperties, architecture), offsetof(Properties, gcnArchName));
SAME(sizeof((SumacHipProperties *)0)->name, sizeof((Properties *)0)->name);
SAME(sizeof((SumacHipProperties *)0)->architecture, sizeof((Properties *)0)->gcnArchName);

/* Each of AMD's types, and the plain one that Sumac passes for it. */
#define STANDS_FOR(Name, Ours, Theirs)                                                                                 \
  typedef Ours Own##Name;                                                                                              \
  typedef Theirs Amd##Name;                                                                                            \
  SAME(sizeof(Own##Name), sizeof(Amd##Name));                                                                          \
  SAME(_Alignof(Own##Name), _Alignof(Amd##Name))

STANDS_FOR(Error, int, hipError_t);
STANDS_FOR(Direction, int, hipMemcpyKind);
STANDS_FOR(Question, int, hipMemRangeAttribute);
STANDS_FOR(Attribute, int, hipFunction_attribute);
STANDS_FOR(Stream, void *, hipStream_t);
STANDS_FOR(Module, void *, hipModule_t);
STANDS_FOR(Kernel, void *, hipFunction_t);
STANDS_FOR(Properties, SumacHipProperties, Properties);
STANDS_FOR(Result, int, hiprtcResult);
STANDS_FOR(Program, void *, hiprtcProgram);
STANDS_FOR(Status, int, amd_comgr_status_t);
STANDS_FOR(Node, uint64_t, amd_comgr_metadata_node_t);

/* Each function's type, for T as Own or Amd. Later releases take lists of Strings as const. */
// clang-format off
#define OF_hipGetErrorString(T, Strings) const char *(*)(T##Error)
#define OF_hipGetLastError(T, Strings) T##Error (*)(void)
#define OF_hipGetDeviceProperties(T, Strings) T##Error (*)(T##Properties *, int)
#define OF_hipGetDevice(T, Strings) T##Error (*)(int *)
#define OF_hipSetDevice(T, Strings) T##Error (*)(int)
#define OF_hipMemcpyAsync(T, Strings) T##Error (*)(void *, const void *, size_t, T##Direction, T##Stream)
#define OF_hipMemRangeGetAttribute(T, Strings) T##Error (*)(void *, size_t, T##Question, const void *, size_t)
#define OF_hipGetDeviceCount(T, Strings) T##Error (*)(int *)
#define OF_hipMalloc(T, Strings) T##Error (*)(void **, size_t)
#define OF_hipFree(T, Strings) T##Error (*)(void *)
#define OF_hipMemsetD8Async(T, Strings) T##Error (*)(void *, unsigned char, size_t, T##Stream)
#define OF_hipStreamSynchronize(T, Strings) T##Error (*)(T##Stream)
#define OF_hipModuleLoadData(T, Strings) T##Error (*)(T##Module *, const void *)
#define OF_hipModuleUnload(T, Strings) T##Error (*)(T##Module)
#define OF_hipModuleGetFunction(T, Strings) T##Error (*)(T##Kernel *, T##Module, const char *)
#define OF_hipFuncGetAttribute(T, Strings) T##Error (*)(int *, T##Attribute, T##Kernel)
#define OF_hipModuleLaunchKernel(T, Strings)                                                                           \
  T##Error (*)(T##Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, T##Stream, void **, void **)
#define OF_hiprtcGetErrorString(T, Strings) const char *(*)(T##Result)
#define OF_hiprtcCreateProgram(T, Strings) T##Result (*)(T##Program *, const char *, const char *, int, Strings, Strings)
#define OF_hiprtcDestroyProgram(T, Strings) T##Result (*)(T##Program *)
#define OF_hiprtcCompileProgram(T, Strings) T##Result (*)(T##Program, int, Strings)
#define OF_hiprtcGetProgramLogSize(T, Strings) T##Result (*)(T##Program, size_t *)
#define OF_hiprtcGetProgramLog(T, Strings) T##Result (*)(T##Program, char *)
#define OF_hiprtcGetCodeSize(T, Strings) T##Result (*)(T##Program, size_t *)
#define OF_hiprtcGetCode(T, Strings) T##Result (*)(T##Program, char *)
#define OF_amd_comgr_get_isa_metadata(T, Strings) T##Status (*)(const char *, T##Node *)
#define OF_amd_comgr_destroy_metadata(T, Strings) T##Status (*)(T##Node)
// clang-format on

#define HAS_TYPE(pointer, ...) __builtin_types_compatible_p(__typeof__(pointer), __VA_ARGS__)
#define AGREE(pointer, function)                                                                                       \
  _Static_assert(HAS_TYPE(pointer, OF_##function(Own, const char **)), "Sumac has another " #function);                \
  _Static_assert(HAS_TYPE(&(function), OF_##function(Amd, const char **)) ||                                           \
                     HAS_TYPE(&(function), OF_##function(Amd, const char *const *)),                                   \
                 "AMD has another " #function);

extern SumacHip hip;
extern SumacRtc rtc;
extern SumacComgr comgr;
#define HIP_AGREES(member, function) AGREE(hip.member, function)
#define HIPRTC_AGREES(member, function) AGREE(rtc.member, function)
#define COMGR_AGREES(member, function) AGREE(comgr.member, function)
SUMAC_HIP_CALLS(HIP_AGREES)
SUMAC_HIPRTC_CALLS(HIPRTC_AGREES)
SUMAC_COMGR_CALLS(COMGR_AGREES)
