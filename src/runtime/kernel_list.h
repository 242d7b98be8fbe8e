/* From a generator of source to a device's binary. Code comes from the device's own list, else from the cache, else
 * from a compiler. */
#ifndef SUMAC_RUNTIME_KERNEL_LIST_H
#define SUMAC_RUNTIME_KERNEL_LIST_H

#include "runtime/runtime.h"

#include <sumac/kernel_list.h>

/* `write` prints the main file for a target. */
typedef struct {
  void (*write)(const void *subject, const SumacTarget *target, FILE *out);
  const void *subject;
  SumacUserFiles user;
  bool in_single; /* Its SumacReal is a float. */
} SumacGenerator;

/* One source to compile for one target. */
typedef struct SumacJob SumacJob;

struct SumacKernelListData {
  SumacDevice device;
  SumacJob *jobs; /* In the order in which they are to start. */
};

/* Marks a list that is a local variable. */
void sumac_kernel_list_clear(SumacKernelList list);
#define SUMAC_SCOPED_KERNEL_LIST __attribute__((cleanup(sumac_kernel_list_clear))) struct SumacKernelListData

/* Lists the code that is missing for any of the device's targets. `key`, unless it is NULL, gets that of the binary for
 * the device's own. */
SumacStatus sumac_kernel_list_add(SumacKernelList list, SumacGenerator generator, SumacHash *key);

#endif
