/* A scan and a stable sort of integers. A thread goes through its run in order, so the results are fixed. */
#include "plan_arguments.h"
#include "platform.h"

#define SUMAC_EACH_OF_RUN(i, run, length, count)                                                                       \
  for (long long i = (run) * (length); i < ((run) + 1) * (length) && i < (count); i++)

SUMAC_KERNEL(sumac_add_runs, SumacScanArguments, s) {
  SUMAC_EACH_ITEM (run, s.runs) {
    int total = 0;
    SUMAC_EACH_OF_RUN (i, run, SUMAC_SCAN_RUN, s.count) total += s.numbers[i];
    s.totals[run] = total;
  }
}

SUMAC_KERNEL(sumac_scan_runs, SumacScanArguments, s) {
  SUMAC_EACH_ITEM (run, s.runs) {
    int total = s.totals ? s.totals[run] : 0;
    SUMAC_EACH_OF_RUN (i, run, SUMAC_SCAN_RUN, s.count) {
      const int number = s.numbers[i];
      s.numbers[i] = total;
      total += number;
    }
  }
}

SUMAC_INLINE int *sumac_digit_place(const SumacSortArguments *s, long long run, int key) {
  return s->places + (key >> s->shift & (s->digits - 1)) * s->runs + run;
}

SUMAC_KERNEL(sumac_count_digits, SumacSortArguments, s) {
  SUMAC_EACH_ITEM (run, s.runs) {
    for (int digit = 0; digit < s.digits; digit++) s.places[digit * s.runs + run] = 0;
    SUMAC_EACH_OF_RUN (i, run, SUMAC_SORT_RUN, s.count) ++*sumac_digit_place(&s, run, s.keys[i]);
  }
}

SUMAC_KERNEL(sumac_move_by_digits, SumacSortArguments, s) {
  SUMAC_EACH_ITEM (run, s.runs) {
    SUMAC_EACH_OF_RUN (i, run, SUMAC_SORT_RUN, s.count) {
      const int key = s.keys[i], value = s.values[i], place = (*sumac_digit_place(&s, run, key))++;
      s.sorted_keys[place] = key;
      s.sorted_values[place] = value;
    }
  }
}

SUMAC_KERNEL(sumac_find_starts, SumacStartsArguments, s) {
  SUMAC_EACH_ITEM (key, s.num_starts) {
    int low = 0, high = (int)s.count;
    while (low < high) {
      const int middle = low + (high - low) / 2;
      if (s.keys[middle] < key)
        low = middle + 1;
      else
        high = middle;
    }
    s.starts[key] = low;
  }
}
