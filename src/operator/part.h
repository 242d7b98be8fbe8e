/* A part is the items of one term that one kernel serves: those with the same kind of geometry and, where it matters,
 * the same face of the reference cell. It refers to their offsets and geometric factors, in the order in which the
 * kernel reads them, and shares those with any other part that needs the same. */
#ifndef SUMAC_OPERATOR_PART_H
#define SUMAC_OPERATOR_PART_H

#include "codegen/tiling.h"
#include "geometry/factors.h"
#include "operator/term.h"
#include "restriction/packed.h"

#include <sumac/operator.h>

/* The arrays of an operator, and so the roles that read or write them. */
enum { SUMAC_X = SUMAC_ROLE_INPUT, SUMAC_Y = SUMAC_ROLE_OUTPUT };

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
  int patches[2];              /* Their cells, or 0, in the kernels that write SUMAC_X and SUMAC_Y. */
  SumacTables *tables;
  SumacBuffer spans, regular, device_tables;
  SumacSharedBuffer *factors, *outside_factors, *items;
  SumacPackedOffsets *offsets[SUMAC_MAX_FIELDS]; /* Of each space. */
  SumacSlot slots[SUMAC_MAX_FIELDS];
  const SumacSlot *scatter_maps[SUMAC_MAX_FIELDS]; /* Of each space that a deterministic sum has been planned for. */
  SumacKernel kernels[SUMAC_NUM_KERNEL_KINDS];

  bool has_passed;    /* The check of linearity, */
  SumacHash settings; /* with these parameters and this time. */
} SumacPart;

static inline SumacKernelDescription sumac_part_kernel(const SumacPart *part, SumacKernelKind kind) {
  SumacKernelDescription description = part->description;
  description.kind = kind == SUMAC_KERNEL_SINGLE ? SUMAC_KERNEL_PRODUCT : kind;
  description.in_single = kind == SUMAC_KERNEL_SINGLE && sumac_takes_single(&description);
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

/* Fills in all of a part's slots. `items` are the places of `list` in the term's domain. */
SumacStatus sumac_part_make_offsets(SumacPart *part, const SumacIndex *items, SumacCellList list,
                                    const SumacExtent extents[2]);

/* Lets the term's restrictions free their offsets on the host, where its parts among `parts` have them all. */
SumacStatus sumac_term_drop_offsets(SumacTerm term, const SumacPart *parts);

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
