/* The call of a QFunction of libCEED's form, at one point. The user's file follows, so none of its macros gets here.
 *
 * The generated file defines SUMAC_WANTED as its name, and SUMAC_INPUT_POINTERS and SUMAC_OUTPUT_POINTERS as lists. */
#include "ceed/types.h"

/* The form has no sizes to check. But a context or a field that the caller left out is NULL, and gcc sees its use. */
#if !SUMAC_GPU && !defined(__clang__)
#pragma GCC diagnostic error "-Wnull-dereference"
#endif

CEED_QFUNCTION(SUMAC_WANTED)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out);

SUMAC_INLINE void sumac_call_qfunction(const void *sumac_parameters, SumacReal *sumac_values) {
  const CeedScalar *const in[SUMAC_MAX_FIELDS + 1] = {SUMAC_INPUT_POINTERS};
  CeedScalar *const out[SUMAC_MAX_FIELDS + 1] = {SUMAC_OUTPUT_POINTERS};
  if (SUMAC_WANTED(SUMAC_PARAMETER_BYTES > 0 ? (void *)sumac_parameters : NULL, 1, in, out) == CEED_ERROR_SUCCESS)
    return;
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES)
    if (SUMAC_IS_RESULT(k)) sumac_values[k] = NAN;
}
