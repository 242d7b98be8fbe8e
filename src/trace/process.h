/* Safe access to the memory and the symbols of the running program. */
#ifndef SUMAC_TRACE_PROCESS_H
#define SUMAC_TRACE_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* No system has smaller pages, so each of these is readable as a whole or not at all. */
enum { TRACE_PAGE = 4096 };

static inline void *trace_pointer(uint64_t address) {
  return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the tracer computes addresses.
}

/* A trace holds while the bits `mask` of an aligned word have one of two values. */
typedef struct {
  uint64_t address, mask, values[2];
} WordGuard;

/* A part of the program or of a library, as the loader mapped it. */
typedef struct {
  uint64_t start, size;
  uint64_t base, dynamic; /* Of its file: what its addresses are relative to, and its dynamic section or 0. */
  const char *file;
  bool is_code, is_constant, is_system, is_loader;
  bool is_guarded; /* Against being unloaded. */
} Segment;

typedef struct {
  Segment *at;
  int count;
} Segments;

/* process.c */

/* Copies ranges one behind the other, and returns false if one cannot be read. None may cross the end of a page. */
bool trace_read_ranges(int count, const struct iovec *ranges, void *bytes);

/* Returns false if there is no memory. The caller frees `at`. */
bool trace_list_segments(Segments *segments);
const Segment *trace_find_segment(const Segments *segments, uint64_t address);

/* Tells whether a segment, which may be NULL, is one of the C library or of what stands in for a part of that. */
static inline bool trace_is_system(const Segment *segment) { return segment && segment->is_system; }

/* The address of a thread-local variable of the calling thread, or 0 if no library has the number `module`. */
uint64_t trace_find_thread_local(uint64_t module, uint64_t offset);

/* symbols.c */

/* Where a slot of a procedure linkage table leads. */
typedef struct {
  const char *name;
  uint64_t content;
  uint64_t target;  /* 0 if it cannot be told. */
  bool is_resolver; /* The target is the resolver of an indirect function, and returns the real one. */
} Binding;

/* Returns false if the address is no such slot. Nothing of the program is called, and the slot stays as it is. */
bool trace_bind(const Segments *segments, uint64_t slot, Binding *binding);

#endif
