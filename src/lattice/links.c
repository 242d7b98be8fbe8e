/* The populations that cross to other parts of a lattice. One that leaves, and the one that arrives against it, share a
 * slot: that of the cell in the home of the arriving direction, after odd and even streamings alike. */
#include "lattice/lattice.h"

#define SUMAC_INLINE static inline
#include "kernels/lattice/slots.h"

static void write_links(const void *type, const SumacTarget *target, FILE *out) {
  (void)target;
  fprintf(out, "typedef %s SumacPopulation;\n#include \"lattice/links.h\"\n", (const char *)type);
}

static SumacStatus find_slot(SumacLattice lattice, SumacIndex cell, int direction, long long *slot) {
  SUMAC_TRY(sumac_lattice_check_cell(lattice, cell));
  SUMAC_CHECK_ARGUMENT(direction >= 0 && direction < lattice->set.count, lattice->device,
                       "a link has the direction %d, and the set %s has %d", direction, lattice->set.name,
                       lattice->set.count);
  const int arriving = lattice->set.opposites[direction];
  bool leaves = false;
  int at[3];
  sumac_locate_cell(&lattice->storage, cell, at);
  for (int d = 0; d < 3; d++)
    leaves |= !lattice->description.periodic[d] &&
              sumac_comes_from_outside(lattice->set.velocities[arriving][d], at[d], lattice->storage.size[d]);
  SUMAC_CHECK_ARGUMENT(leaves, lattice->device,
                       "direction %d does not leave the lattice from cell %d, so it is no link", direction, cell);
  *slot = arriving * lattice->storage.pitch + (long long)cell * lattice->bytes;
  return SUMAC_SUCCESS;
}

static int compare_slots(const void *a, const void *b) {
  return (*(const long long *)a > *(const long long *)b) - (*(const long long *)a < *(const long long *)b);
}

static SumacStatus upload_slots(SumacLattice lattice, SumacIndex count, const SumacIndex *cells,
                                const int *directions) {
  SUMAC_SCOPED long long *slots = NULL;
  SUMAC_NEW(lattice->device, 2 * (SumacSize)count, slots);
  long long *sorted = slots + count;
  for (SumacIndex k = 0; k < count; k++) SUMAC_TRY(find_slot(lattice, cells[k], directions[k], &slots[k]));
  memcpy(sorted, slots, (size_t)count * sizeof *slots);
  qsort(sorted, (size_t)count, sizeof *sorted, compare_slots);
  for (SumacIndex k = 1; k < count; k++)
    SUMAC_CHECK_ARGUMENT(sorted[k] != sorted[k - 1], lattice->device, "a link of cell %lld is listed twice",
                         sorted[k] % lattice->storage.pitch / lattice->bytes);
  return sumac_buffer_upload(lattice->device, count * (SumacSize)sizeof *slots, slots, &lattice->link_slots);
}

SumacStatus SumacLatticeSetLinks(SumacLattice lattice, SumacIndex num_links, const SumacIndex *cells,
                                 const int *directions) {
  SumacDevice device = lattice->device;
  SUMAC_CHECK_ARGUMENT(!lattice->linked, device, "the lattice's links are set already");
  SUMAC_CHECK_ARGUMENT(num_links == 0 || (num_links > 0 && cells && directions), device,
                       "%d links need their cells and directions", num_links);
  const SumacGenerator generator = {.write = write_links,
                                    .subject = sumac_lattice_type_name(lattice->description.type)};
  SUMAC_TRY(sumac_module_load(device, generator, &lattice->link_module));
  SUMAC_TRY(sumac_module_find(device, lattice->link_module, "sumac_pack", 0, &lattice->pack));
  SUMAC_TRY(sumac_module_find(device, lattice->link_module, "sumac_unpack", 0, &lattice->unpack));
  SUMAC_TRY(upload_slots(lattice, num_links, cells, directions));
  SUMAC_NEW(device, lattice->num_tiles, lattice->linked);
  for (SumacIndex k = 0; k < num_links; k++) lattice->linked[cells[k] / SUMAC_TILE] |= 1U << cells[k] % SUMAC_TILE;
  return SUMAC_SUCCESS;
}

static SumacStatus copy_links(SumacLattice lattice, void *kernel, void *buffer) {
  SumacLinkArguments arguments = {lattice->storage.homes, lattice->link_slots.data, buffer,
                                  lattice->link_slots.bytes / (SumacSize)sizeof(long long)};
  if (arguments.count == 0) return SUMAC_SUCCESS;
  SUMAC_CHECK_ARGUMENT(buffer, lattice->device, "the array for the populations of %lld links is NULL", arguments.count);
  const SumacGrid grid = {.blocks = (int)sumac_divide_up(arguments.count, SUMAC_LATTICE_THREADS),
                          .threads = SUMAC_LATTICE_THREADS};
  return lattice->device->runtime->launch(lattice->device, kernel, grid, (void *[]){&arguments});
}

SumacStatus SumacLatticeStreamBegin(SumacLattice lattice, void *leaving) {
  SUMAC_CHECK_ARGUMENT(lattice->linked, lattice->device, "set the lattice's links before it begins to stream");
  SUMAC_CHECK_ARGUMENT(!lattice->is_streaming, lattice->device, "the lattice's last streaming has not ended");
  SUMAC_TRY(copy_links(lattice, lattice->pack, leaving));
  sumac_lattice_swap_and_shift(lattice);
  lattice->is_streaming = true;
  return SUMAC_SUCCESS;
}

SumacStatus SumacLatticeStreamEnd(SumacLattice lattice, const void *arriving) {
  SUMAC_CHECK_ARGUMENT(lattice->is_streaming, lattice->device, "the lattice has not begun to stream");
  SUMAC_TRY(copy_links(lattice, lattice->unpack, (void *)arriving));
  lattice->is_streaming = false;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_links_check(SumacLattice lattice, SumacSelection selection) {
  if (!lattice->is_streaming || (selection.cells && selection.cells->is_clear_of_links)) return SUMAC_SUCCESS;
  const SumacIndex cell = sumac_selection_find(lattice, selection, lattice->linked, true);
  SUMAC_CHECK_ARGUMENT(cell < 0, lattice->device, "cell %d has a link, and waits for SumacLatticeStreamEnd()", cell);
  if (selection.cells) selection.cells->is_clear_of_links = true;
  return SUMAC_SUCCESS;
}
