/* Finds the slot of a population. The library compiles this file too.
 *
 * The shifted table points to the neighbour that a population came from. Across a periodic edge that is the neighbour's
 * image. Across any other edge the slot stays at home, where the cell itself wrote the opposite population: so the edge
 * is a wall, unless the caller trades the slot's value with another part of the lattice. No ghost cells are needed. */
#ifndef SUMAC_KERNELS_LATTICE_SLOTS_H
#define SUMAC_KERNELS_LATTICE_SLOTS_H

SUMAC_INLINE void sumac_locate_cell(const SumacLatticeStorage *s, int cell, int at[3]) {
  const unsigned row = (unsigned)cell / (unsigned)s->size[0];
  at[0] = cell - (int)row * s->size[0];
  at[2] = (int)(row / (unsigned)s->size[1]);
  at[1] = (int)row - at[2] * s->size[1];
}

SUMAC_INLINE bool sumac_comes_from_outside(int velocity, int at, int size) {
  return velocity > 0 ? at < velocity : velocity < 0 && at >= size + velocity;
}

/* The array, of populations of `bytes` bytes, that the index of the cell at `at` leads to its slot in. Edges are heeded
 * from `first_axis` on. */
SUMAC_INLINE char *sumac_find_array(const SumacLatticeStorage *s, int direction, const int velocity[3], const int at[3],
                                    int first_axis, int bytes) {
  long long shift = 0;
  bool is_home = false;
  for (int d = first_axis; d < 3; d++) {
    const bool crosses = s->is_shifted && sumac_comes_from_outside(velocity[d], at[d], s->size[d]);
    shift += !crosses ? 0 : velocity[d] > 0 ? s->period[d] : -s->period[d];
    is_home |= crosses && s->period[d] == 0;
  }
  return is_home ? s->homes + direction * s->pitch : s->table[direction] + shift * bytes;
}

#endif
