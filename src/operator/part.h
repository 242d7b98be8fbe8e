/* A part is the items of one term that one kernel serves: those with the same kind of geometry and, where it matters,
 * the same face of the reference cell. It holds their offsets and geometry in the order in which the kernel reads them.
 */
#ifndef SUMAC_OPERATOR_PART_H
#define SUMAC_OPERATOR_PART_H

#include "codegen/tiling.h"
#include "geometry/factors.h"
#include "operator/term.h"

#include <sumac/operator.h>

/* The arrays of an operator, and so the roles that read or write them. */
enum { SUMAC_X = SUMAC_ROLE_INPUT, SUMAC_Y = SUMAC_ROLE_OUTPUT };

typedef struct {
  SumacSize length, owned;
} SumacExtent;

static inline bool sumac_has_ghosts(SumacExtent extent) { return extent.owned < extent.length; }

/* A slot, and the offsets that it points to, as [batch][component][node][lane]. There is one component where all share
 * their offsets. The buffer is empty where the slot has none, or those of another. */
typedef struct {
  SumacSlot slot;
  SumacBuffer buffer, signs;
} SumacOffsets;

typedef struct {
  SumacModule module;
  void *function;
  SumacShape shape;
} SumacKernel;

typedef struct SumacPart {
  struct SumacPart *next;
  SumacTerm term;
  int term_number;
  SumacKernelDescription description; /* Of the product. */

  SumacIndex count;
  SumacIndex begin[3], end[3]; /* By SumacPhase. */
  SumacTables *tables;
  SumacBuffer spans, regular, device_tables;
  SumacSharedBuffer *factors, *items;
  SumacOffsets offsets[SUMAC_MAX_FIELDS];
  SumacOffsets routes[SUMAC_MAX_FIELDS]; /* Where a deterministic GPU kernel puts the results of a space. */
  SumacKernel kernels[SUMAC_NUM_KERNEL_KINDS];

  bool has_passed;    /* The check of linearity, */
  SumacHash settings; /* with these parameters and this time. */
} SumacPart;

static inline SumacKernelDescription sumac_part_kernel(const SumacPart *part, SumacKernelKind kind) {
  SumacKernelDescription description = part->description;
  description.kind = kind;
  return description;
}

/* Marks in the geometry the cells in which the term takes ghosts. Parts are ordered by these marks, which are never
 * taken back. So a block or a coarse level, whose ghosts are among those of the whole, takes the cells in the whole's
 * order and can share its factors. */
SumacStatus sumac_term_mark_ghost_cells(SumacTerm term, const SumacExtent extents[2]);

/* Splits a marked term into parts, and puts them at `*link`. The caller frees them, even after a failure. */
SumacStatus sumac_parts_create(SumacTerm term, int term_number, const SumacExtent extents[2], bool deterministic,
                               SumacPart **link);
void sumac_parts_free(SumacDevice device, SumacPart **first);

/* Points a launch and its slots to the part's arrays. */
void sumac_part_fill_launch(const SumacPart *part, SumacKernelKind kind, SumacLaunch *launch, SumacSlot *slots);

/* Makes the offsets of all of a part's slots. `items` is padded to whole batches. */
SumacStatus sumac_part_make_offsets(SumacPart *part, const SumacIndex *items, const SumacExtent extents[2]);

/* The offsets of a role's spaces on the host, with one for each value of an element. */
typedef struct {
  const SumacPart *part;
  SumacRole role;
  int size; /* Of an element. */
  SumacIndex *copies[SUMAC_MAX_FIELDS];
} SumacHostOffsets;

SumacStatus sumac_host_offsets_create(const SumacPart *part, SumacRole role, SumacHostOffsets *offsets);
void sumac_host_offsets_free(SumacHostOffsets *offsets);
#define SUMAC_SCOPED_OFFSETS __attribute__((cleanup(sumac_host_offsets_free))) SumacHostOffsets

/* The entries of the part's item number `place`, in the order of an element matrix's rows or columns. */
void sumac_host_offsets_get(const SumacHostOffsets *offsets, SumacIndex place, SumacIndex *entries);

#endif
