/* The QFunctions of the lattices' tests. */
#include <sumac/lattice.h>

typedef struct {
  SumacReal offset;
  int turn;
} Mixing;

/* Gives every population a value that depends on its direction, its cell and its history. Products are by powers of
 * two, and so exact: the bits are the same whether a compiler fuses them with the sums or not. */
SUMAC_QFUNCTION(mix)(const Mixing *mixing, SumacPopulation f[SUMAC_Q], const int x[SUMAC_DIM]) {
  const SumacPopulation half = 0.5F, quarter = 0.25F;
  SumacPopulation old[SUMAC_Q];
  int place = mixing->turn;
  for (int d = 0; d < SUMAC_DIM; d++) place += (d + 1) * x[d];
  SUMAC_EACH_DIRECTION (i) old[i] = f[i];
  SUMAC_EACH_DIRECTION (i)
    f[i] = half * old[i] + quarter * old[(i + 1) % SUMAC_Q] + quarter * (SumacPopulation)((place + i) & 7) +
           (SumacPopulation)mixing->offset;
}

SUMAC_QFUNCTION(copy_out)(const SumacPopulation f[SUMAC_Q], SumacReal copy[SUMAC_Q]) {
  SUMAC_EACH_DIRECTION (i) copy[i] = f[i];
}

/* Has an array of every use, type and layout. */
SUMAC_QFUNCTION(survey)
(const SumacPopulation f[SUMAC_Q], const int flag[1], float scaled[2], const float factors[2], SumacReal totals[2],
 const int x[SUMAC_DIM], int place[SUMAC_DIM], SumacReal count[1]) {
  scaled[0] += factors[0] * (float)f[0];
  scaled[1] += flag[0] ? factors[1] : -factors[1];
  SUMAC_EACH_DIRECTION (i) totals[0] += f[i];
  totals[1] = x[0];
  for (int d = 0; d < SUMAC_DIM; d++) place[d] = x[d];
  count[0] = 1;
}

/* On the cells of a wall: the momentum that they took from what they sent back. */
SUMAC_QFUNCTION(drag)(const SumacPopulation f[SUMAC_Q], SumacReal force[SUMAC_DIM]) {
  SUMAC_EACH_DIRECTION (i)
    for (int d = 0; d < SUMAC_DIM; d++) force[d] -= 2.0 * SUMAC_VELOCITY(i, d) * f[i];
}

/* A collision of the user's, with a relaxation time for each cell, which also averages the density over time. */
SUMAC_QFUNCTION(relax)
(SumacPopulation f[SUMAC_Q], const SumacReal tau[1], const SumacReal old_total[1], SumacReal total[1]) {
  SumacPopulation u[SUMAC_DIM];
  total[0] = old_total[0] + sumac_get_moments(f, u);
  sumac_collide((SumacPopulation)tau[0], (SumacPopulation)tau[0], NULL, f);
}
