/* A QFunction applied alone. The generated file gives SUMAC_POINTWISE_INPUTS and SUMAC_POINTWISE_OUTPUTS, which list
 * each field as X(array, first value, size). */
#include "arguments.h"

SUMAC_KERNEL(sumac_pointwise, SumacPointwiseArguments, p) {
  SUMAC_EACH_ITEM (i, p.count) {
    SumacReal values[SUMAC_NUM_VALUES] = {0};
#define SUMAC_LOAD(array, first, size)                                                                                 \
  SUMAC_UNROLLED (k, size) values[first + k] = p.arrays[array][k * p.count + i];
#define SUMAC_STORE(array, first, size)                                                                                \
  SUMAC_UNROLLED (k, size) p.arrays[array][k * p.count + i] = values[first + k];
    SUMAC_POINTWISE_INPUTS(SUMAC_LOAD)
    sumac_call_qfunction(p.parameters, values);
    SUMAC_POINTWISE_OUTPUTS(SUMAC_STORE)
  }
}
