/** @file
 *  A device's launches, kept as a graph that one call runs again. Only CUDA can record. */
#ifndef SUMAC_PRIVATE_RECORDING_H
#define SUMAC_PRIVATE_RECORDING_H

#include <sumac/device.h>

typedef struct SumacRecordingData *SumacRecording;

SUMAC_API bool SumacDeviceCanRecord(SumacDevice device);

/** Returns a number that changes whenever what a launch refers to may have gone or changed: an array, a kernel, large
 *  parameters or the stream. A recording is of use only while it stays the same. */
SUMAC_API int64_t SumacDeviceGetEpoch(SumacDevice device);

/** The work between these two runs as it always does. The recording is NULL if any of it copied or waited. */
SUMAC_API SumacStatus SumacRecordingBegin(SumacDevice device);
SUMAC_API SumacStatus SumacRecordingEnd(SumacDevice device, SumacRecording *recording);

SUMAC_API SumacStatus SumacRecordingReplay(SumacDevice device, SumacRecording recording);
SUMAC_API void SumacRecordingDestroy(SumacDevice device, SumacRecording *recording);

#endif
