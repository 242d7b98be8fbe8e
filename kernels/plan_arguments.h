/* The structs that the library passes to the kernels that plan a deterministic sum. Both sides compile this file. */
#ifndef SUMAC_KERNELS_PLAN_ARGUMENTS_H
#define SUMAC_KERNELS_PLAN_ARGUMENTS_H

#include "arguments.h"

/* In a scan and in a sort, one thread takes so many consecutive numbers. */
#define SUMAC_SCAN_RUN 64
#define SUMAC_SORT_RUN 128

typedef struct {
  int *numbers, *totals; /* The second has one for each run. It is NULL where there is only one run. */
  long long count, runs;
} SumacScanArguments;

/* One pass of a radix sort, by the `digits` values that a key has from bit `shift` on. */
typedef struct {
  const int *keys, *values;
  int *sorted_keys, *sorted_values;
  int *places; /* [digit][run] */
  long long count, runs;
  int shift, digits;
} SumacSortArguments;

/* starts[k] is the number of sorted keys below k. */
typedef struct {
  const int *keys;
  int *starts;
  long long count, num_starts;
} SumacStartsArguments;

/* Values that are laid out as [element][component][node]. With no offsets, the slot's strides give their entries. */
typedef struct {
  SumacSlot slot;
  int num_elements, num_components, num_nodes;
} SumacContributions;

/* Lists the entry of each value, or `length` for none, and numbers the values from `first` on. */
typedef struct {
  SumacContributions source;
  int *entries, *numbers;
  long long count;
  int first, length;
} SumacListArguments;

/* Entries that have the same number of contributions, and are all owned or all ghosts. Contribution k to the i-th is at
 * first + k * stride + i. The stride is 0 if they are not summed. */
typedef struct {
  int start, size; /* Among the sorted entries. */
  int first, stride, first_target, unfolded;
} SumacSumClass;

typedef struct {
  const int *entries, *numbers; /* Of the contributions, sorted by the first. */
  const int *starts;            /* Of each entry's contributions. */
  int *keys, *order;            /* The entries are sorted by these keys. */
  int *most;                    /* Contributions to one entry. */
  const SumacSumClass *classes; /* By [whether ghosts][contributions]. */
  int *places;                  /* Of each entry's first contribution. */
  int *targets[2];              /* Of the owned entries' sum, and of the ghosts'. */
  SumacSumGroup *groups[2];
  int *map; /* The place of each contribution. */
  long long count;
  int length, owned, chunk;
} SumacPlanArguments;

/* Copies `kept` of the `components` of a map, `step` apart. Or sets `is_irregular` unless the places of all components
 * are `stride` apart. */
typedef struct {
  const int *from;
  int *to, *is_irregular;
  long long count;
  int components, kept, nodes, stride, step;
} SumacMapArguments;

/* `numbers` has the offsets' own numbers, sorted by their patch and then by their entry. */
typedef struct {
  const int *offsets, *numbers;
  int *heads; /* Whether each of those is the first with its entry, and after a scan how many such come before it. */
  int *places, *patches;
  long long count;
  int size;         /* The offsets of a patch. */
  int width;        /* The components that share an offset, */
  int stride;       /* and how far apart their entries are. */
  int first_record; /* In `patches`. */
} SumacPatchArguments;

#endif
