/* An order of the cells in which those that follow each other form compact patches. It comes from cutting the mesh in
 * two across its longest side, again and again. */
#include "geometry/geometry.h"

#include <math.h>

/* A cut falls on a multiple of the largest patch, and within one on a power of two. */
enum { LARGEST_PATCH = 64, SMALLEST_PATCH = 4 };

typedef struct {
  float at[3];
  SumacIndex cell;
} Centre;

/* Returns SUMAC_NONE if all centres coincide. */
static int find_longest_axis(const Centre *centres, SumacIndex count) {
  float low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
  int longest = 0;
  for (const Centre *c = centres; c < centres + count; c++)
    for (int i = 0; i < 3; i++) low[i] = SUMAC_MIN(low[i], c->at[i]), high[i] = SUMAC_MAX(high[i], c->at[i]);
  for (int i = 1; i < 3; i++)
    if (high[i] - low[i] > high[longest] - low[longest]) longest = i;
  return high[longest] > low[longest] ? longest : SUMAC_NONE;
}

/* Moves the `wanted` least centres to the front. */
static void select_least(Centre *centres, SumacIndex count, SumacIndex wanted, int axis) {
  uint32_t random = 1;
  for (SumacIndex left = 0, right = count - 1; left < right;) {
    random = random * 1664525 + 1013904223;
    const float pivot = centres[left + (SumacIndex)((uint64_t)random * (uint32_t)(right - left) >> 32)].at[axis];
    SumacIndex i = left, j = right;
    while (i <= j) {
      while (centres[i].at[axis] < pivot) i++;
      while (centres[j].at[axis] > pivot) j--;
      if (i > j) break;
      const Centre moved = centres[i];
      centres[i++] = centres[j];
      centres[j--] = moved;
    }
    if (wanted > j) left = i;
    if (wanted < i) right = j;
  }
}

/* NOLINTNEXTLINE(misc-no-recursion): each call has about half of the cells. */
static void bisect(Centre *centres, SumacIndex count) {
  const int axis = count > SMALLEST_PATCH ? find_longest_axis(centres, count) : SUMAC_NONE;
  if (axis == SUMAC_NONE) return;
  SumacIndex half = (count / 2 + LARGEST_PATCH / 2) / LARGEST_PATCH * LARGEST_PATCH;
  if (count <= LARGEST_PATCH)
    for (half = LARGEST_PATCH; half >= count;) half /= 2;
  select_least(centres, count, half, axis);
  bisect(centres, half);
  bisect(centres + half, count - half);
}

/* Centres are taken from the first cell's and in units of the mesh's size, so that floats hold them. */
static SumacIndex find_centres(SumacGeometry g, Centre *centres) {
  SumacRestriction r = g->restriction;
  SumacReal origin[3] = {0}, size = 0;
  SumacIndex count = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (SumacIndex cell = count = 0; cell < r->num_elements; cell++) {
      if (!sumac_geometry_has_cell(g, cell)) continue;
      for (int i = 0; i < g->dim; i++) {
        SumacReal sum = 0;
        for (int n = 0; n < r->num_nodes; n++) sum += g->coordinates[sumac_restriction_entry(r, cell, i, n)];
        if (count == 0) origin[i] = sum;
        size = fmax(size, fabs(sum - origin[i]));
        if (pass == 1 && size > 0) centres[count].at[i] = (float)((sum - origin[i]) / size);
      }
      centres[count++].cell = cell;
    }
  }
  return count;
}

SumacStatus sumac_geometry_rank_cells(SumacGeometry geometry) {
  if (geometry->ranks) return SUMAC_SUCCESS;
  SUMAC_SCOPED Centre *centres = NULL;
  SUMAC_NEW(geometry->device, geometry->restriction->num_elements, centres);
  SUMAC_NEW(geometry->device, geometry->restriction->num_elements, geometry->ranks);
  const SumacIndex count = find_centres(geometry, centres);
  bisect(centres, count);
  for (SumacIndex rank = 0; rank < count; rank++) geometry->ranks[centres[rank].cell] = rank;
  return SUMAC_SUCCESS;
}
