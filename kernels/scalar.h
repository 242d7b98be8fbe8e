/* A QFunction at one point, for the tracer. */
#include "arguments.h"

SUMAC_EXPORT __attribute__((flatten)) void sumac_scalar(const void *parameters, SumacReal *values) {
  sumac_call_qfunction(parameters, values);
}
