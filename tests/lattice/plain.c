#include "plain.h"

#include <stdlib.h>
#include <string.h>

const SumacVelocitySet far_set = {.dim = 2, .num_directions = 10, .velocities = (const int[]){1, 0,  -3, 1,  0,  2,  2,
                                                                                              2, -1, 0,  1,  -3, -2, -2,
                                                                                              3, -1, 0,  -2, -1, 3}};

const SumacVelocitySet line_set = {.dim = 1,
                                   .num_directions = 3,
                                   .velocities = (const int[]){0, 1, -1},
                                   .weights = (const SumacReal[]){2.0 / 3, 1.0 / 6, 1.0 / 6}};

int plain_count_cells(const SumacLatticeDescription *box) { return box->size[0] * box->size[1] * box->size[2]; }

void plain_locate(const SumacLatticeDescription *box, int cell, int x[3]) {
  for (int d = 0; d < 3; cell /= box->size[d++]) x[d] = cell % box->size[d];
}

static int opposite(const SumacVelocitySet *set, int i) {
  for (int j = 0;; j++) {
    int d = 0;
    while (d < set->dim && set->velocities[j * set->dim + d] == -set->velocities[i * set->dim + d]) d++;
    if (d == set->dim) return j;
  }
}

void plain_stream(const SumacLatticeDescription *box, double *f) {
  const int count = plain_count_cells(box), dim = box->set.dim;
  const size_t length = (size_t)count * (size_t)box->set.num_directions;
  double *next = calloc(length, sizeof *next);
  if (!next) abort();
  for (int i = 0; i < box->set.num_directions; i++) {
    for (int cell = 0; cell < count; cell++) {
      bool hits_wall = false;
      int x[3];
      plain_locate(box, cell, x);
      for (int d = 0; d < 3 && d < dim; d++) {
        x[d] += box->set.velocities[i * dim + d];
        if (box->periodic[d]) x[d] = (x[d] + 8 * box->size[d]) % box->size[d];
        hits_wall |= x[d] < 0 || x[d] >= box->size[d];
      }
      const int neighbour = x[0] + box->size[0] * (x[1] + box->size[1] * x[2]);
      next[hits_wall ? opposite(&box->set, i) * count + cell : i * count + neighbour] = f[i * count + cell];
    }
  }
  memcpy(f, next, length * sizeof *f);
  free(next);
}

static double rounded(const SumacLatticeDescription *box, double value) {
  return box->type == SUMAC_LATTICE_FLOAT ? (float)value : value;
}

/* Rounding the sum of two floats twice, through double, gives the float that rounding once does. */
void plain_mix(const SumacLatticeDescription *box, double offset, int turn, int cell, double *f) {
  const int count = plain_count_cells(box), q = box->set.num_directions;
  const double first = f[cell];
  int x[3], place = turn;
  plain_locate(box, cell, x);
  for (int d = 0; d < 3 && d < box->set.dim; d++) place += (d + 1) * (box->origin[d] + x[d]);
  for (int i = 0; i < q; i++) {
    double value = rounded(box, f[i * count + cell] / 2 + (i + 1 < q ? f[(i + 1) * count + cell] : first) / 4);
    value = rounded(box, value + ((place + i) & 7) / 4.0);
    f[i * count + cell] = rounded(box, value + rounded(box, offset));
  }
}

void plain_reverse(const SumacLatticeDescription *box, int cell, double *f) {
  const int count = plain_count_cells(box);
  for (int i = 0; i < box->set.num_directions; i++) {
    const int j = opposite(&box->set, i);
    const double value = f[i * count + cell];
    if (j < i) continue;
    f[i * count + cell] = f[j * count + cell];
    f[j * count + cell] = value;
  }
}
