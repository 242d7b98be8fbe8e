/* A lattice's memory, and its streaming. */
#include "lattice/lattice.h"

enum { MAX_CELLS = INT32_MAX - 2 * SUMAC_TILE, CPU_UNIT = 128, GPU_UNIT = 1024, GPU_FETCH = 256 };

const char *sumac_lattice_type_name(SumacLatticeType type) {
  return type == SUMAC_LATTICE_DOUBLE ? "double" : type == SUMAC_LATTICE_FLOAT ? "float" : "int";
}

static SumacStatus check_form(SumacDevice device, const SumacLatticeDescription *description) {
  SUMAC_CHECK(description->layout == SUMAC_LATTICE_STRUCTURE_OF_ARRAYS, device, SUMAC_ERROR_UNSUPPORTED,
              "populations cannot be laid out as %s: streaming by pointers needs a structure of arrays",
              description->layout == SUMAC_LATTICE_ARRAY_OF_STRUCTURES ? "an array of structures"
                                                                       : "this lattice asks");
  SUMAC_CHECK(description->type == SUMAC_LATTICE_DOUBLE || description->type == SUMAC_LATTICE_FLOAT, device,
              SUMAC_ERROR_UNSUPPORTED, "populations are double or float, not of the type %d", (int)description->type);
  return SUMAC_SUCCESS;
}

static SumacStatus set_box(SumacLattice lattice) {
  SumacLatticeDescription *own = &lattice->description;
  SumacLatticeStorage *storage = &lattice->storage;
  SumacDevice device = lattice->device;
  SumacSize count = 1;
  for (int d = 0; d < 3; d++) {
    if (d >= lattice->set.dim) {
      SUMAC_CHECK_ARGUMENT(own->size[d] == 0 || own->size[d] == 1, device,
                           "the set %s has no %c axis for the lattice's %d cells along it", lattice->set.name, 'x' + d,
                           own->size[d]);
      own->size[d] = 1;
      own->periodic[d] = false;
    }
    SUMAC_CHECK_ARGUMENT(own->size[d] > 0, device, "a lattice cannot have %d cells along %c", own->size[d], 'x' + d);
    SUMAC_CHECK(!own->periodic[d] || own->size[d] >= lattice->set.reach, device, SUMAC_ERROR_UNSUPPORTED,
                "the periodic %c axis has %d cells, and the set %s moves by %d", 'x' + d, own->size[d],
                lattice->set.name, lattice->set.reach);
    SUMAC_CHECK_ARGUMENT(own->origin[d] <= INT32_MAX - own->size[d], device,
                         "positions from %d on along %c do not fit in 32 bits", own->origin[d], 'x' + d);
    count *= own->size[d];
    SUMAC_CHECK(count <= MAX_CELLS, device, SUMAC_ERROR_UNSUPPORTED,
                "a lattice of %d x %d x %d cells is past the limit of %d. Use more ranks", own->size[0],
                SUMAC_MAX(own->size[1], 1), SUMAC_MAX(own->size[2], 1), MAX_CELLS);
    storage->size[d] = own->size[d];
    storage->origin[d] = own->origin[d];
    storage->period[d] = own->periodic[d] ? (int)count : 0;
  }
  storage->num_cells = (int)count;
  lattice->num_tiles = (int)sumac_divide_up(count, SUMAC_TILE);
  return SUMAC_SUCCESS;
}

static SumacSize neighbours_offset(SumacLattice lattice, int direction) {
  const int *c = lattice->set.velocities[direction], *size = lattice->storage.size;
  return c[0] + size[0] * (c[1] + (SumacSize)size[1] * c[2]);
}

static SumacSize round_up(SumacSize bytes, SumacSize unit) { return sumac_divide_up(bytes, unit) * unit; }

/* A margin at both ends keeps every shifted pointer, and every SIMD vector, inside the block. The pitch is an odd
 * number of units, or the directions of a cell would compete for one set of a cache. A GPU's homes begin where its
 * fetches do. */
static SumacStatus allocate(SumacLattice lattice) {
  SumacLatticeStorage *storage = &lattice->storage;
  SumacSize farthest = 0;
  for (int i = 0; i < lattice->set.count; i++) farthest = SUMAC_MAX(farthest, neighbours_offset(lattice, i));
  const SumacSize margin = round_up((farthest + SUMAC_TILE + SUMAC_MAX_SPEED) * lattice->bytes, GPU_FETCH);
  const SumacSize unit = sumac_target_is_gpu(sumac_device_target(lattice->device)) ? GPU_UNIT : CPU_UNIT;
  storage->pitch = round_up((SumacSize)storage->num_cells * lattice->bytes, unit) | unit;
  const SumacSize bytes = lattice->set.count * storage->pitch + 2 * margin;
  SUMAC_TRY(sumac_buffer_reserve(lattice->device, bytes, &lattice->memory));
  SUMAC_TRY(lattice->device->runtime->zero(lattice->device, (size_t)bytes, lattice->memory.data));
  storage->homes = (char *)lattice->memory.data + margin;
  for (int i = 0; i < lattice->set.count; i++) storage->table[i] = sumac_lattice_home(lattice, i);
  return SUMAC_SUCCESS;
}

static SumacStatus set_up(SumacLattice lattice, const SumacLatticeDescription *description) {
  const SumacVelocities *set = &lattice->set;
  SUMAC_TRY(check_form(lattice->device, description));
  SUMAC_TRY(sumac_velocities_read(lattice->device, &description->set, &lattice->set));
  lattice->description = *description;
  lattice->description.set = (SumacVelocitySet){set->name, set->dim, set->count, set->packed, set->weights};
  lattice->bytes = description->type == SUMAC_LATTICE_FLOAT ? sizeof(float) : sizeof(double);
  SUMAC_TRY(set_box(lattice));
  SUMAC_TRY(allocate(lattice));
  SUMAC_NEW(lattice->device, lattice->num_tiles, lattice->journal.bits);
  return sumac_lattice_come_to_rest(lattice);
}

SumacStatus SumacLatticeCreate(SumacDevice device, const SumacLatticeDescription *description, SumacLattice *lattice) {
  *lattice = NULL;
  SUMAC_CHECK_ARGUMENT(description, device, "a lattice's description is NULL");
  SUMAC_NEW(device, 1, *lattice);
  (*lattice)->references = 1;
  (*lattice)->device = sumac_device_retain(device);
  const SumacStatus status = set_up(*lattice, description);
  if (status != SUMAC_SUCCESS) SumacLatticeDestroy(lattice);
  return status;
}

void SumacLatticeDestroy(SumacLattice *lattice) {
  SumacLattice l = *lattice;
  *lattice = NULL;
  if (!l || --l->references > 0) return;
  sumac_module_release(l->device, &l->link_module);
  sumac_buffer_free(l->device, &l->link_slots);
  sumac_buffer_free(l->device, &l->memory);
  free(l->linked);
  free(l->journal.bits);
  free(l->journal.entries);
  SumacDeviceDestroy(&l->device);
  free(l);
}

const SumacLatticeDescription *SumacLatticeGetDescription(SumacLattice lattice) { return &lattice->description; }

SumacSize SumacLatticeGetBytes(SumacLattice lattice) { return lattice->memory.bytes; }

/* A cell wrote population i into its slot of the opposite direction, and the next cell along i is to find it. */
void sumac_lattice_swap_and_shift(SumacLattice lattice) {
  SumacLatticeStorage *storage = &lattice->storage;
  char *old[SUMAC_MAX_DIRECTIONS];
  memcpy(old, storage->table, sizeof old);
  for (int i = 0; i < lattice->set.count; i++)
    storage->table[i] = old[lattice->set.opposites[i]] - neighbours_offset(lattice, i) * lattice->bytes;
  storage->is_shifted = !storage->is_shifted;
  sumac_journal_begin_step(lattice);
}

SumacStatus SumacLatticeStream(SumacLattice lattice) {
  SUMAC_CHECK_ARGUMENT(lattice->link_slots.bytes == 0 && !lattice->is_streaming, lattice->device,
                       "a lattice with links streams by SumacLatticeStreamBegin() and SumacLatticeStreamEnd()");
  sumac_lattice_swap_and_shift(lattice);
  return SUMAC_SUCCESS;
}
