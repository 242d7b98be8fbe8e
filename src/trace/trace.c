/* The tracing of one call, from its arguments to its results. */
#include "trace/watch.h"

#include <sumac/private/traps.h>

static void trace_or_refuse(Tracer *t, SumacTrace trace, uint64_t function, SumacNode *escape) {
  if (setjmp(t->on_refusal)) return;
  if (!t->front_end) trace_refuse(t, "Sumac was built without a decoder for this machine's instructions");
  if (t->num_arguments > MAX_ARGUMENTS) trace_refuse(t, "it has more than %d arguments", MAX_ARGUMENTS);
  trace_run(t, function);
  trace_deliver(t, trace, escape);
}

SumacStatus SumacTraceCall(SumacTrace trace, void (*function)(void), bool returns_error, int num_arguments,
                           const SumacTraceArgument *arguments, SumacTraceResult *result) {
  SUMAC_HOLD_TRAPS(true);
  *result = (SumacTraceResult){.escape = SUMAC_ZERO, .reason = "there is no memory left"};
  Tracer *t = trace_create(trace->graph);
  if (!t) return SUMAC_ERROR_MEMORY;
  t->returns_error = returns_error;
  t->num_arguments = num_arguments;
  t->arguments = arguments;
  /* A guard on one of the caller's nodes takes its present value. */
  SumacGraphEvaluate(trace->graph, true);
  trace_or_refuse(t, trace, (uintptr_t)function, &result->escape);
  const SumacStatus status = t->status;
  memcpy(result->reason, t->reason, sizeof result->reason);
  trace_destroy(t);
  return status;
}
