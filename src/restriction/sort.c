#include "restriction/sort.h"

#include "kernels/plan_arguments.h"

SumacStatus sumac_integers_create(SumacDevice device, SumacSize count, SumacIntegers *integers) {
  integers->device = device;
  SUMAC_TRY(sumac_buffer_reserve(device, SUMAC_MAX(count, 1) * (SumacSize)sizeof(int), &integers->buffer));
  integers->at = integers->buffer.data;
  return SUMAC_SUCCESS;
}

void sumac_integers_free(SumacIntegers *integers) {
  sumac_buffer_free(integers->device, &integers->buffer);
  integers->at = NULL;
}

SumacStatus sumac_integers_download(SumacDevice device, SumacSize count, const int *from, int *to) {
  return device->runtime->copy(device, SUMAC_DEVICE_TO_HOST, (size_t)count * sizeof *to, from, to);
}

SumacSize sumac_scan_room(SumacSize count) {
  SumacSize room = count;
  while (count > SUMAC_SCAN_RUN) room += count = sumac_divide_up(count, SUMAC_SCAN_RUN);
  return room;
}

/* NOLINTNEXTLINE(misc-no-recursion): the totals of the runs are scanned in their turn. */
SumacStatus sumac_scan(SumacDevice device, SumacSize count, int *numbers) {
  const SumacSize runs = sumac_divide_up(count, SUMAC_SCAN_RUN);
  SumacScanArguments arguments = {numbers, runs > 1 ? numbers + count : NULL, count, runs};
  if (runs > 1) {
    SUMAC_TRY(sumac_arrays_run(device, "sumac_add_runs", runs, &arguments));
    SUMAC_TRY(sumac_scan(device, runs, arguments.totals));
  }
  return sumac_arrays_run(device, "sumac_scan_runs", runs, &arguments);
}

/* An even number of passes leaves the result where the input was. */
SumacStatus sumac_sort(SumacDevice device, SumacSize count, SumacSize largest, int *keys, int *values) {
  enum { MOST_BITS = 6 };
  int bits = 0;
  while (largest >> bits > 0) bits++;
  if (count < 2 || bits == 0) return SUMAC_SUCCESS;
  const int passes = 2 * (int)sumac_divide_up(bits, (SumacSize)2 * MOST_BITS),
            each = (int)sumac_divide_up(bits, passes);
  const SumacSize runs = sumac_divide_up(count, SUMAC_SORT_RUN);
  SUMAC_SCOPED_INTEGERS work = {0};
  SUMAC_TRY(sumac_integers_create(device, 2 * count + sumac_scan_room(runs << each), &work));
  int *const arrays[2][2] = {{keys, values}, {work.at, work.at + count}};
  for (int pass = 0; pass < passes; pass++) {
    int *const *from = arrays[pass % 2], *const *to = arrays[1 - pass % 2];
    SumacSortArguments arguments = {from[0], from[1], to[0],       to[1],    work.at + 2 * count,
                                    count,   runs,    pass * each, 1 << each};
    SUMAC_TRY(sumac_arrays_run(device, "sumac_count_digits", runs, &arguments));
    SUMAC_TRY(sumac_scan(device, runs << each, arguments.places));
    SUMAC_TRY(sumac_arrays_run(device, "sumac_move_by_digits", runs, &arguments));
  }
  return SUMAC_SUCCESS;
}
