#ifndef SUMAC_QFUNCTION_QFUNCTION_H
#define SUMAC_QFUNCTION_QFUNCTION_H

#include "codegen/call.h"
#include "runtime/device.h"

#include <sumac/private/qfunctions.h>
#include <sumac/term.h>

struct SumacQFunctionData {
  int references;
  SumacDevice device;
  char name[SUMAC_NAME_SIZE];
  SumacUserFiles files;
  int file; /* The one to include, which is the first unless it is a wrapper. */
  bool is_libceeds;
  bool is_trusted;                /* Its terms are not checked for their linearity. */
  SumacLinearity known_linearity; /* Of one from the gallery. Any other has SUMAC_NONLINEAR. */

  SumacReal
      passed[SUMAC_MAX_PASSED_BYTES / sizeof(SumacReal)]; /* A kernel's argument: the parameters, or `large.data`. */
  SumacReal *parameters;                                  /* On the host: `passed`, or an array of their own. */
  SumacBuffer large; /* The device's copy of parameters that are too many to pass. */
  bool is_uploaded;
  size_t parameter_bytes;
  bool size_is_fixed; /* A kernel has been made for parameters of that size. */

  SumacCall alone_call; /* The last that was applied alone, and what runs it. */
  SumacModule alone;
  void *alone_kernel;
  SumacBuffer alone_work;
};

/* A call with no arguments yet. */
SumacCall sumac_qfunction_begin_call(SumacQFunction qfunction, int dim);

#endif
