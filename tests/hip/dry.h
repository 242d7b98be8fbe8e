/* What a test sees of the dry device, and can do to it. */
#ifndef SUMAC_TESTS_HIP_DRY_H
#define SUMAC_TESTS_HIP_DRY_H

#include "code_object.h"
#include "kernels/arguments.h"

typedef struct {
  CodeObject object;
  int device;
  void *stream;
  long blocks, threads, lds_bytes; /* With what the code object itself takes. */
} DryLaunch;

typedef struct {
  int num_devices, current_device;
  int last_error;
  const char *failing_call; /* Fails with `failure`. */
  int failure;
  const void *fine_grained; /* The one array that is. */

  int arrays, modules; /* That are alive. */
  long launches, blocks, default_stream_calls;
  void *last_stream;     /* Of any call that takes one. */
  DryLaunch term_launch; /* The last of a term's kernel. */
  SumacLaunch term_arguments;
} Dry;

extern Dry dry;

#endif
