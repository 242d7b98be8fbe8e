/* Integers in a device's memory, with a scan and a stable sort that run there. */
#ifndef SUMAC_RESTRICTION_SORT_H
#define SUMAC_RESTRICTION_SORT_H

#include "runtime/device.h"

typedef struct {
  SumacDevice device;
  SumacBuffer buffer;
  int *at;
} SumacIntegers;

/* Their values are undefined. */
SumacStatus sumac_integers_create(SumacDevice device, SumacSize count, SumacIntegers *integers);
void sumac_integers_free(SumacIntegers *integers);
#define SUMAC_SCOPED_INTEGERS __attribute__((cleanup(sumac_integers_free))) SumacIntegers

SumacStatus sumac_integers_download(SumacDevice device, SumacSize count, const int *from, int *to);

/* Replaces each number by the sum of those before it. The array has room for sumac_scan_room(count). */
SumacStatus sumac_scan(SumacDevice device, SumacSize count, int *numbers);
SumacSize sumac_scan_room(SumacSize count);

/* Sorts the keys, which go from 0 to `largest`, and takes the values along. */
SumacStatus sumac_sort(SumacDevice device, SumacSize count, SumacSize largest, int *keys, int *values);

#endif
