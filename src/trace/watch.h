/* What a trace watches: the parameters and guards of all its functions. */
#ifndef SUMAC_TRACE_WATCH_H
#define SUMAC_TRACE_WATCH_H

#include "trace/machine.h"

typedef struct {
  uint64_t address;
  Format format;
  SumacNode node;
} Parameter;

typedef struct {
  int num_parameters, num_words, num_nodes;
  Parameter *parameters;
  WordGuard *words;
  NodeGuard *nodes;
  uint64_t thread_pointer; /* Of the thread whose variables were read, or 0. */
} Watched;

struct SumacTraceData {
  SumacGraph graph;
  Watched watched; /* Its lists are sorted, and have no entry twice. */
  bool has_two_threads;

  /* All the memory that is watched is read at once, range behind range, into `bytes`. */
  int num_ranges;
  struct iovec *ranges;
  uint8_t *bytes;
  size_t *offsets; /* In `bytes`: of each parameter, and then of each word. */
};

/* Returns the parameter that the trace has at an address, or SUMAC_NO_NODE. */
SumacNode trace_find_watched(SumacTrace trace, uint64_t address, Format format);

/* Returns false, and changes nothing, if there is no memory. */
bool trace_watch(SumacTrace trace, const Watched *added);

#endif
