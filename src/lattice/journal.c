#include "lattice/lattice.h"

static bool same_selection(SumacSelection a, SumacSelection b) {
  return a.cells == b.cells && a.first.index == b.first.index && a.first.mask == b.first.mask &&
         a.num_tiles == b.num_tiles;
}

static void keep_entries(SumacLattice lattice, int count) {
  SumacJournal *journal = &lattice->journal;
  memset(journal->bits, 0, (size_t)lattice->num_tiles * sizeof *journal->bits);
  for (int k = 0; k < count; k++) sumac_selection_mark(lattice, journal->entries[k].selection, journal->bits);
  journal->num_known = count;
}

/* Makes the bits those of this step's calls alone. */
static void settle(SumacLattice lattice) {
  if (lattice->journal.position < lattice->journal.num_known) keep_entries(lattice, lattice->journal.position);
}

static SumacStatus look_up(SumacLattice lattice, SumacSelection selection, bool *is_written) {
  settle(lattice);
  const SumacIndex written = sumac_selection_find(lattice, selection, lattice->journal.bits, true);
  const SumacIndex streamed = sumac_selection_find(lattice, selection, lattice->journal.bits, false);
  SUMAC_CHECK_ARGUMENT(written < 0 || streamed < 0, lattice->device,
                       "since the last streaming an operator has written cell %d and none has written cell %d, so one "
                       "call cannot take both. Give each sort its own list of cells",
                       written, streamed);
  *is_written = written >= 0;
  return SUMAC_SUCCESS;
}

static SumacStatus add_entry(SumacLattice lattice, SumacSelection selection) {
  SumacJournal *journal = &lattice->journal;
  SumacJournalEntry entry = {.selection = selection, .num_written = journal->num_written};
  SUMAC_TRY(look_up(lattice, selection, &entry.was_written));
  if (journal->num_known == journal->capacity) {
    SumacJournalEntry *larger;
    SUMAC_NEW(lattice->device, 2 * (SumacSize)journal->capacity + 8, larger);
    for (int k = 0; k < journal->num_known; k++) larger[k] = journal->entries[k];
    free(journal->entries);
    journal->entries = larger;
    journal->capacity = 2 * journal->capacity + 8;
  }
  if (!entry.was_written) entry.num_written += sumac_selection_mark(lattice, selection, journal->bits);
  journal->entries[journal->num_known++] = entry;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_journal_visit(SumacLattice lattice, SumacSelection selection, bool writes, bool *is_written) {
  SumacJournal *journal = &lattice->journal;
  *is_written = journal->num_written > 0;
  if (journal->num_written == lattice->storage.num_cells || selection.num_tiles == 0) return SUMAC_SUCCESS;
  if (!writes) return journal->num_written == 0 ? SUMAC_SUCCESS : look_up(lattice, selection, is_written);
  if (journal->position == journal->num_known ||
      !same_selection(selection, journal->entries[journal->position].selection))
    SUMAC_TRY(add_entry(lattice, selection));
  const SumacJournalEntry *entry = &journal->entries[journal->position++];
  *is_written = entry->was_written;
  journal->num_written = entry->num_written;
  return SUMAC_SUCCESS;
}

void sumac_journal_begin_step(SumacLattice lattice) {
  SumacJournal *journal = &lattice->journal;
  if (journal->is_broken) keep_entries(lattice, 0);
  journal->is_broken = false;
  journal->position = 0;
  journal->num_written = 0;
}

void sumac_journal_forget_sets(SumacLattice lattice) {
  settle(lattice);
  lattice->journal.is_broken = true;
}
