/* Copies populations between the host, where they are in order, and their slots. */
#include "lattice/lattice.h"

#define SUMAC_INLINE static inline
#include "kernels/lattice/slots.h"

static void put(SumacLattice lattice, char *slot, SumacReal value) {
  if (lattice->bytes == sizeof(float))
    *(float *)slot = (float)value;
  else
    *(double *)slot = value;
}

static SumacReal take(SumacLattice lattice, const char *slot) {
  return lattice->bytes == sizeof(float) ? *(const float *)slot : *(const double *)slot;
}

/* Each copy on the device doubles what is filled. */
SumacStatus sumac_lattice_come_to_rest(SumacLattice lattice) {
  SumacDevice device = lattice->device;
  const size_t total = (size_t)lattice->storage.num_cells * (size_t)lattice->bytes;
  for (int i = 0; i < lattice->set.count; i++) {
    char *home = sumac_lattice_home(lattice, lattice->set.opposites[i]);
    _Alignas(double) char first[4096];
    const size_t seed = SUMAC_MIN(sizeof first, total);
    for (size_t at = 0; at < seed; at += (size_t)lattice->bytes) put(lattice, first + at, lattice->set.weights[i]);
    SUMAC_TRY(device->runtime->copy(device, SUMAC_HOST_TO_DEVICE, seed, first, home));
    for (size_t done = seed; done < total; done *= 2)
      SUMAC_TRY(
          device->runtime->copy(device, SUMAC_DEVICE_TO_DEVICE, SUMAC_MIN(done, total - done), home, home + done));
  }
  lattice->journal.num_written = lattice->storage.num_cells;
  return SUMAC_SUCCESS;
}

/* The slots of two opposite directions fill their two homes, which are staged on the host together. */
typedef struct {
  SumacLattice lattice;
  int directions[2];
  char *staged;
} Pair;

static SumacStatus move_pair(const Pair *pair, SumacDirection way) {
  SumacDevice device = pair->lattice->device;
  const size_t bytes = (size_t)pair->lattice->storage.num_cells * (size_t)pair->lattice->bytes;
  for (int k = 0; k <= (pair->directions[0] != pair->directions[1]); k++) {
    char *home = sumac_lattice_home(pair->lattice, pair->directions[k]);
    char *copy = pair->staged + k * pair->lattice->storage.pitch;
    const bool is_up = way == SUMAC_HOST_TO_DEVICE;
    SUMAC_TRY(device->runtime->copy(device, way, bytes, is_up ? copy : home, is_up ? home : copy));
  }
  return SUMAC_SUCCESS;
}

static char *staged_slot(const Pair *pair, int direction, SumacIndex cell) {
  SumacLattice lattice = pair->lattice;
  const SumacLatticeStorage *storage = &lattice->storage;
  int at[3];
  sumac_locate_cell(storage, cell, at);
  const char *slot = sumac_find_array(storage, direction, lattice->set.velocities[direction], at, 0, lattice->bytes) +
                     (SumacSize)cell * lattice->bytes;
  const char *second = sumac_lattice_home(lattice, pair->directions[1]);
  if (pair->directions[0] != pair->directions[1] && slot >= second)
    return pair->staged + storage->pitch + (slot - second);
  return pair->staged + (slot - sumac_lattice_home(lattice, pair->directions[0]));
}

/* One of `from` and `to` is NULL. */
static SumacStatus copy_all(SumacLattice lattice, bool is_written, const SumacReal *from, SumacReal *to) {
  const SumacSize count = lattice->storage.num_cells;
  SUMAC_SCOPED char *staged = NULL;
  SUMAC_NEW(lattice->device, 2 * lattice->storage.pitch, staged);
  for (int i = 0; i < lattice->set.count; i++) {
    const Pair pair = {lattice, {i, lattice->set.opposites[i]}, staged};
    if (i > pair.directions[1]) continue;
    if (to) SUMAC_TRY(move_pair(&pair, SUMAC_DEVICE_TO_HOST));
    for (int k = 0; k < 2; k++) {
      const SumacSize first = pair.directions[k] * count;
      for (SumacIndex cell = 0; cell < count; cell++) {
        char *slot = staged_slot(&pair, pair.directions[is_written ? 1 - k : k], cell);
        if (from) put(lattice, slot, from[first + cell]);
        if (to) to[first + cell] = take(lattice, slot);
      }
    }
    if (from) SUMAC_TRY(move_pair(&pair, SUMAC_HOST_TO_DEVICE));
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacLatticeSetPopulations(SumacLattice lattice, const SumacReal *populations) {
  SUMAC_CHECK_ARGUMENT(populations, lattice->device, "the populations to set are NULL");
  SUMAC_TRY(sumac_links_check(lattice, sumac_select_all(lattice)));
  SUMAC_TRY(copy_all(lattice, true, populations, NULL));
  lattice->journal.num_written = lattice->storage.num_cells;
  return SUMAC_SUCCESS;
}

SumacStatus SumacLatticeGetPopulations(SumacLattice lattice, SumacReal *populations) {
  SUMAC_CHECK_ARGUMENT(populations, lattice->device, "the array for the populations is NULL");
  bool is_written;
  SUMAC_TRY(sumac_links_check(lattice, sumac_select_all(lattice)));
  SUMAC_TRY(sumac_journal_visit(lattice, sumac_select_all(lattice), false, &is_written));
  return copy_all(lattice, is_written, NULL, populations);
}
