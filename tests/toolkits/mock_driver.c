/* NVIDIA's driver, with the host's memory and kernels that do nothing. It loads code by CUDA's rules of compatibility.
 */
#include "mock_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

MockDriver mock_driver;

enum { INVALID_IMAGE = 200, CAPABILITY_MAJOR = 75 };

static int give(int *place, int value) {
  *place = value;
  return 0;
}

static int give_handle(void **place) {
  *place = &mock_driver;
  return 0;
}

int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { return give(version, mock_driver.version); }
int cuDeviceGetCount(int *count) { return give(count, mock_driver.num_devices); }
int cuDeviceGet(int *handle, int ordinal) { return give(handle, mock_driver.opened = ordinal); }
int cuDeviceGetName(char *name, int size, int handle) { return snprintf(name, (size_t)size, "Mock %d", handle) < 0; }
int cuDevicePrimaryCtxRetain(void **context, int handle) { return give_handle(context); }
int cuDevicePrimaryCtxRelease_v2(int handle) { return 0; }
int cuCtxPushCurrent_v2(void *context) { return 0; }
int cuCtxPopCurrent_v2(void **context) { return 0; }
int cuMemAlloc_v2(void **memory, size_t bytes) { return !(*memory = calloc(bytes, 1)); }
int cuMemsetD8Async(void *memory, unsigned char value, size_t bytes, void *stream) {
  return !memset(memory, value, bytes);
}
int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) { return !memmove(to, from, bytes); }
int cuStreamSynchronize(void *stream) { return 0; }
int cuModuleUnload(void *module) { return 0; }
int cuModuleGetFunction(void **kernel, void *module, const char *name) { return give_handle(kernel); }
int cuFuncGetAttribute(int *value, int attribute, void *kernel) { return give(value, 0); }
int cuFuncSetAttribute(void *kernel, int attribute, int value) { return 0; }

/* It runs no kernel, and so can make no graph. */
int cuStreamCreate(void **stream, unsigned flags) { return give_handle(stream); }
int cuStreamDestroy_v2(void *stream) { return 0; }
int cuStreamBeginCapture_v2(void *stream, int mode) { return 1; }
int cuStreamEndCapture(void *stream, void **graph) { return 1; }
int cuGraphInstantiateWithFlags(void **executable, void *graph, unsigned long long flags) { return 1; }
int cuGraphDestroy(void *graph) { return 1; }
int cuGraphLaunch(void *executable, void *stream) { return 1; }
int cuGraphExecDestroy(void *executable) { return 1; }

int cuLaunchKernel(void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                   unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream, void **arguments,
                   void **extra) {
  return 0;
}

int cuGetErrorString(int result, const char **text) {
  *text = "device kernel image is invalid";
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int handle) {
  return give(value, attribute == CAPABILITY_MAJOR ? mock_driver.capability / 10 : mock_driver.capability % 10);
}

int cuMemFree_v2(void *memory) {
  free(memory);
  return 0;
}

int cuModuleLoadData(void **module, const char *code) {
  char *dot;
  const long major = strtol(code, &dot, 10), minor = strtol(dot + 1, NULL, 10);
  const long capability = strtol(strchr(code, '_') + 1, NULL, 10);
  snprintf(mock_driver.loaded, sizeof mock_driver.loaded, "%s", code);
  if (strstr(code, "compute_") ? 1000 * major + 10 * minor > mock_driver.version || capability > mock_driver.capability
                               : major > mock_driver.version / 1000 || capability != mock_driver.capability)
    return INVALID_IMAGE;
  return give_handle(module);
}
