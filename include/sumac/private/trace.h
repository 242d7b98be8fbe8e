/** @file
 *  Tracing turns a compiled function into nodes of a graph. It interprets the function's machine code with integers and
 *  pointers known and doubles symbolic, and never runs it or writes to the program's memory.
 *
 *  A number that the function reads from writable memory and computes with becomes a parameter of the graph. What it
 *  uses as a pointer, an index or a count becomes a guard: the trace holds for as long as that keeps its value.
 * The same goes for a uniform node among the arguments. docs/tracing.md says what is followed, and the limits. */
#ifndef SUMAC_PRIVATE_TRACE_H
#define SUMAC_PRIVATE_TRACE_H

#include <sumac/private/graph.h>

/** The parameters and guards of all functions that were traced into one graph. */
typedef struct SumacTraceData *SumacTrace;

typedef enum {
  SUMAC_TRACE_INTEGER, /**< `integer`, which may be a pointer into the program's memory, or NULL. */
  SUMAC_TRACE_REAL,    /**< A double: `nodes[0]`. */
  SUMAC_TRACE_BYTES,   /**< A pointer to `count` `bytes`, which are the same at every call. */
  SUMAC_TRACE_INPUT,   /**< A pointer to `count` doubles: `nodes`. */
  SUMAC_TRACE_OUTPUT   /**< The same, and the function may change them. Writes to `slack` more doubles are dropped. */
} SumacTraceKind;

/** Outside its `count` an array is undefined, and so is a double whose node is SUMAC_NO_NODE. The function may read
 * such a value. Where that reaches an output or decides a branch that matters, the path escapes. */
typedef struct {
  SumacTraceKind kind;
  int64_t integer;
  const void *bytes;
  SumacNode *nodes;
  int count, slack;
} SumacTraceArgument;

typedef struct {
  /** The condition under which the function takes a path that the graph lacks, such as one that asserts, throws, aborts
   *  or prints. The outputs mean nothing there. SUMAC_ZERO if it has no such path. */
  SumacNode escape;
  /** Why the function was refused, or else what the first such path does, to follow "since". Or empty. */
  char reason[160];
} SumacTraceResult;

/** Returns NULL if there is no memory. The graph must outlive the trace. */
SUMAC_API SumacTrace SumacTraceCreate(SumacGraph graph);
SUMAC_API void SumacTraceDestroy(SumacTrace *trace);

/** Traces one call. With `returns_error` the function returns an int, and a path escapes unless that is 0.
 *  A function that cannot be traced gives SUMAC_ERROR_UNSUPPORTED and a reason, within a second, and leaves its outputs
 *  as they were. So does every function in a build that has no decoder for this machine. The only other failure is
 *  SUMAC_ERROR_MEMORY.
 *
 *  A refused call adds no nodes, parameters or guards, and any other adds only the nodes that its outputs, its escape
 * and its guards need, in an order that depends on no address. An address has one parameter for all calls of a trace.
 *  Guards take the present values of the memory and of the graph's parameters. */
SUMAC_API SumacStatus SumacTraceCall(SumacTrace trace, void (*function)(void), bool returns_error, int num_arguments,
                                     const SumacTraceArgument *arguments, SumacTraceResult *result);

/** Rereads the parameters from the program's memory and evaluates the graph's uniform nodes. Set the values of any
 *  parameters of your own first. Returns false if a guard has changed, and the functions must be traced anew, with a
 * new SumacTrace. So it does if the memory has been unmapped, or if thread-local memory was traced on another thread.
 * The nodes' values then mean nothing. It takes one system call and one pass over the graph. */
SUMAC_API bool SumacTraceRefresh(SumacTrace trace);

/** Gives a function's name if the program's symbols have it, and otherwise its file and its offset there. */
SUMAC_API void SumacTraceGetName(void (*function)(void), size_t size, char *name);

#endif
