#ifndef SUMAC_LATTICE_LATTICE_H
#define SUMAC_LATTICE_LATTICE_H

#include "kernels/lattice/arguments.h"
#include "runtime/device.h"

#include <sumac/lattice.h>

/* velocities.c */

enum { SUMAC_MAX_SPEED = 8 };

typedef struct {
  char name[32];
  int dim, count;
  int reach; /* The largest component of a velocity. */
  int velocities[SUMAC_MAX_DIRECTIONS][3], opposites[SUMAC_MAX_DIRECTIONS];
  int packed[3 * SUMAC_MAX_DIRECTIONS]; /* [direction][dim], as the interface has them. */
  SumacReal weights[SUMAC_MAX_DIRECTIONS];
} SumacVelocities;

SumacStatus sumac_velocities_read(SumacDevice device, const SumacVelocitySet *given, SumacVelocities *set);
SumacReal sumac_velocities_sound_speed_squared(const SumacVelocities *set);

/* The lowest order, up to 4, at which the weights' moments are not those of a Gaussian, or else 5. */
int sumac_velocities_first_wrong_order(const SumacVelocities *set);

/* cells.c */

/* The cells of one call: a set's tiles, or with no set `first` and those that follow it. */
typedef struct {
  SumacLatticeCells cells;
  SumacTile first;
  int num_tiles;
} SumacSelection;

struct SumacLatticeCellsData {
  SumacLattice lattice;
  int num_tiles;
  SumacTile *tiles;
  SumacBuffer device_tiles;
  bool is_clear_of_links; /* That has been checked. */
};

SumacSelection sumac_select_all(SumacLattice lattice);
SumacStatus sumac_lattice_check_cell(SumacLattice lattice, SumacIndex cell);

/* `bits` has a mask for each tile of the lattice. Each gives the selection's first cell whose bit is `wanted`, or -1,
 * and sets the selection's bits and returns how many it has. */
SumacIndex sumac_selection_find(SumacLattice lattice, SumacSelection selection, const unsigned *bits, bool wanted);
SumacIndex sumac_selection_mark(SumacLattice lattice, SumacSelection selection, unsigned *bits);

/* journal.c: which cells an operator has written since the last streaming. Those are read through the opposite slots.
 *
 * A step usually repeats the calls of the one before. As long as it does, the answers are those of that step, and no
 * bit is looked at. */

typedef struct {
  SumacSelection selection;
  bool was_written;
  SumacIndex num_written; /* In all, after this call. */
} SumacJournalEntry;

typedef struct {
  SumacJournalEntry *entries;
  int capacity;
  int num_known;  /* The entries that `bits` reflects. */
  int position;   /* Those of them that this step has made. */
  bool is_broken; /* An entry's set is gone, so the next step cannot repeat them. */
  SumacIndex num_written;
  unsigned *bits;
} SumacJournal;

/* Tells whether the selection is written, and refuses one that is so in part. With `writes` it is from now on. */
SumacStatus sumac_journal_visit(SumacLattice lattice, SumacSelection selection, bool writes, bool *is_written);
void sumac_journal_begin_step(SumacLattice lattice);
void sumac_journal_forget_sets(SumacLattice lattice);

/* lattice.c */

struct SumacLatticeData {
  int references;
  SumacDevice device;
  SumacLatticeDescription description;
  SumacVelocities set;
  int bytes; /* Of a population. */
  int num_tiles;
  SumacBuffer memory;
  SumacLatticeStorage storage;
  SumacJournal journal;

  unsigned *linked; /* A bit for each cell that has a link. NULL until the links are set. */
  SumacBuffer link_slots;
  SumacModule link_module;
  void *pack, *unpack;
  bool is_streaming; /* Has begun to, and not ended. */
};

static inline SumacLattice sumac_lattice_retain(SumacLattice lattice) {
  lattice->references++;
  return lattice;
}

static inline char *sumac_lattice_home(SumacLattice lattice, int direction) {
  return lattice->storage.homes + direction * lattice->storage.pitch;
}

const char *sumac_lattice_type_name(SumacLatticeType type);
void sumac_lattice_swap_and_shift(SumacLattice lattice);

/* populations.c */

SumacStatus sumac_lattice_come_to_rest(SumacLattice lattice);

/* links.c */

/* Refuses cells that still wait for populations. */
SumacStatus sumac_links_check(SumacLattice lattice, SumacSelection selection);

#endif
