/** @file Finds the line whose tensor product some points are. */
#ifndef SUMAC_PLUGIN_GRID_H
#define SUMAC_PLUGIN_GRID_H

#include "sys/device.h"

#include <math.h>

/** PETSc computes each node apart, so those of one grid line agree only to rounding. */
static inline int GridFindOnLine(int size, const SumacReal line[], SumacReal x) {
  for (int i = 0; i < size; i++)
    if (fabs(line[i] - x) < 1e-10) return i;
  return -1;
}

/** Keeps `line` rising and free of repeats. Returns false if it is full. */
static inline bool GridAddToLine(int capacity, int *size, SumacReal line[], SumacReal x) {
  if (GridFindOnLine(*size, line, x) >= 0) return true;
  if (*size == capacity) return false;
  int i = (*size)++;
  for (; i > 0 && line[i - 1] > x; i--) line[i] = line[i - 1];
  line[i] = x;
  return true;
}

/** Returns the point's number with the first coordinate fastest, or -1 if it is off the grid. */
static inline int GridFind(int dim, int size, const SumacReal line[], const PetscReal point[]) {
  int number = 0;

  for (int d = dim - 1; d >= 0; d--) {
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes dim for more than the point has. */
    const int i = GridFindOnLine(size, line, point[d]);
    if (i < 0) return -1;
    number = number * size + i;
  }
  return number;
}

#endif
