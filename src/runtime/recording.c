/* While a GPU records, each launch goes a second time to a stream that captures it. The caller's own stream may be the
 * default one, which cannot capture. */
#include "runtime/gpu.h"

#include <sumac/private/recording.h>

enum { STREAM_DOES_NOT_BLOCK = 1, CAPTURE_IS_RELAXED = 2 };

bool SumacDeviceCanRecord(SumacDevice device) {
  return sumac_target_is_gpu(sumac_device_target(device)) && ((SumacGpu *)device->state)->graphs.launch;
}

int64_t SumacDeviceGetEpoch(SumacDevice device) { return device->epoch; }

static int begin_capture(SumacGpu *gpu) {
  int result = gpu->graphs.create_stream(&gpu->capture, STREAM_DOES_NOT_BLOCK);
  if (result) return gpu->capture = NULL, result;
  result = gpu->graphs.begin_capture(gpu->capture, CAPTURE_IS_RELAXED);
  if (!result) return 0;
  gpu->graphs.destroy_stream(gpu->capture);
  gpu->capture = NULL;
  return result;
}

SumacStatus SumacRecordingBegin(SumacDevice device) {
  ((SumacGpu *)device->state)->capture_is_whole = true;
  SUMAC_GPU_CALL(device, begin_capture(gpu), "begin a graph");
  return SUMAC_SUCCESS;
}

static int end_capture(SumacGpu *gpu, void *stream, SumacRecording *recording) {
  void *graph = NULL, *executable = NULL;
  int result = gpu->graphs.end_capture(stream, &graph);
  if (!result && gpu->capture_is_whole) result = gpu->graphs.instantiate(&executable, graph, 0);
  if (!result) *recording = executable;
  if (graph) gpu->graphs.destroy(graph);
  gpu->graphs.destroy_stream(stream);
  return result;
}

SumacStatus SumacRecordingEnd(SumacDevice device, SumacRecording *recording) {
  void *stream = ((SumacGpu *)device->state)->capture;
  ((SumacGpu *)device->state)->capture = NULL;
  *recording = NULL;
  if (stream) SUMAC_GPU_CALL(device, end_capture(gpu, stream, recording), "make a graph");
  return SUMAC_SUCCESS;
}

SumacStatus SumacRecordingReplay(SumacDevice device, SumacRecording recording) {
  ((SumacGpu *)device->state)->capture_is_whole = false;
  SUMAC_GPU_CALL(device, gpu->graphs.launch(recording, device->stream), "launch a graph");
  return SUMAC_SUCCESS;
}

void SumacRecordingDestroy(SumacDevice device, SumacRecording *recording) {
  SumacGpu *gpu = device->state;
  if (*recording && !gpu->vendor->enter(gpu)) sumac_gpu_leave(gpu, gpu->graphs.destroy_executable(*recording));
  *recording = NULL;
}
