/* The wave that the examples' known solutions are made of. Kernels and the host both compile this file. */
#ifndef WAVE_H
#define WAVE_H

#include <math.h>
#include <sumac/qfunction.h>

static inline SumacReal WaveNumber(int d) { return d == 0 ? 3 : d == 1 ? 2 : 1; }

static inline SumacReal Phase(int dim, const SumacReal *x) {
  SumacReal phase = 0.5;

  for (int d = 0; d < dim; d++) phase += WaveNumber(d) * x[d];
  return phase;
}

#endif
