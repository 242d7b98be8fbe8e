/* Runs independent tasks on threads, and hands their results to the caller's thread in a fixed order. */
#ifndef SUMAC_RUNTIME_THREADS_H
#define SUMAC_RUNTIME_THREADS_H

#include "runtime/support.h"

#include <sumac/kernel_list.h>

typedef struct {
  int count;
  void *context;
  void (*run)(void *context, int task);            /* On any thread. Tasks start in their order. */
  SumacStatus (*collect)(void *context, int task); /* On the caller's, in their order. */
} SumacTasks;

/* The first failure to collect is the result, and no task starts after it. No thread outlives the call. */
SumacStatus sumac_tasks_run(SumacDevice device, const SumacTasks *tasks, const SumacCompileOptions *options);

#endif
