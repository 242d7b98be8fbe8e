/* What a lattice's QFunction can use: the velocity set, and the pieces of a weakly compressible flow. */
#ifndef SUMAC_KERNELS_LATTICE_FLOW_H
#define SUMAC_KERNELS_LATTICE_FLOW_H

#define SUMAC_EACH_DIRECTION(i) SUMAC_UNROLLED (i, SUMAC_Q)
#define SUMAC_VELOCITY(direction, axis) sumac_velocities[direction][axis]
#define SUMAC_OPPOSITE(direction) sumac_opposites[direction]
#define SUMAC_LATTICE_WEIGHT(direction) ((SumacPopulation)sumac_weights[direction])
#define SUMAC_SOUND_SPEED_SQUARED ((SumacPopulation)SUMAC_SECOND_MOMENT)

/* Sums start from -0 and skip the zeros of a velocity, since a compiler may drop neither "0 + x" nor "0 * x". */
#define SUMAC_NOTHING ((SumacPopulation)-0.0)
#define SUMAC_HALF ((SumacPopulation)0.5)
#define SUMAC_PER_SOUND_SPEED_SQUARED ((SumacPopulation)(1 / SUMAC_SECOND_MOMENT))

/* c·v / cs² */
SUMAC_INLINE SumacPopulation sumac_along(int i, const SumacPopulation *v) {
  SumacPopulation sum = SUMAC_NOTHING;
  SUMAC_UNROLLED (d, SUMAC_DIM)
    if (SUMAC_VELOCITY(i, d) != 0) sum += SUMAC_VELOCITY(i, d) * v[d];
  return SUMAC_PER_SOUND_SPEED_SQUARED * sum;
}

/* u·v / cs² */
SUMAC_INLINE SumacPopulation sumac_scaled_dot(const SumacPopulation *u, const SumacPopulation *v) {
  SumacPopulation sum = SUMAC_NOTHING;
  SUMAC_UNROLLED (d, SUMAC_DIM) sum += u[d] * v[d];
  return SUMAC_PER_SOUND_SPEED_SQUARED * sum;
}

/* The moments, with `share` of a force added to the momentum unless that is NULL. */
SUMAC_INLINE SumacPopulation sumac_get_forced_moments(const SumacPopulation *f, SumacPopulation share,
                                                      const SumacPopulation *force, SumacPopulation *u) {
  SumacPopulation density = SUMAC_NOTHING;
  SUMAC_UNROLLED (d, SUMAC_DIM) u[d] = SUMAC_NOTHING;
  SUMAC_EACH_DIRECTION (i) {
    const int o = SUMAC_OPPOSITE(i);
    if (i > o) continue;
    density += i == o ? f[i] : f[i] + f[o];
    SUMAC_UNROLLED (d, SUMAC_DIM)
      if (SUMAC_VELOCITY(i, d) != 0) u[d] += SUMAC_VELOCITY(i, d) * (f[i] - f[o]);
  }
  const SumacPopulation volume = 1 / density;
  SUMAC_UNROLLED (d, SUMAC_DIM) u[d] = volume * (force ? u[d] + share * force[d] : u[d]);
  return density;
}

SUMAC_INLINE SumacPopulation sumac_get_moments(const SumacPopulation *f, SumacPopulation *u) {
  return sumac_get_forced_moments(f, 0, NULL, u);
}

SUMAC_INLINE void sumac_set_equilibrium(SumacPopulation density, const SumacPopulation *u, SumacPopulation *f) {
  const SumacPopulation base = 1 - SUMAC_HALF * sumac_scaled_dot(u, u);
  SUMAC_EACH_DIRECTION (i) {
    const SumacPopulation along = sumac_along(i, u);
    f[i] = SUMAC_LATTICE_WEIGHT(i) * density * (base + along + SUMAC_HALF * along * along);
  }
}

/* Relaxes the even and the odd part of each pair of opposites, with the force term of Guo, Zheng and Shi. The resting
 * population takes what the others lose: rounded weights do not sum to 1, and would make mass at every step. */
SUMAC_INLINE void sumac_collide(SumacPopulation even_tau, SumacPopulation odd_tau, const SumacPopulation *force,
                                SumacPopulation *f) {
  const SumacPopulation even_rate = 1 / even_tau, odd_rate = 1 / odd_tau;
  SumacPopulation u[SUMAC_DIM], gained = SUMAC_NOTHING;
  const SumacPopulation density = sumac_get_forced_moments(f, SUMAC_HALF, force, u);
  const SumacPopulation base = 1 - SUMAC_HALF * sumac_scaled_dot(u, u);
  SUMAC_EACH_DIRECTION (i) {
    const int o = SUMAC_OPPOSITE(i);
    if (i >= o) continue;
    const SumacPopulation along = sumac_along(i, u), mass = SUMAC_LATTICE_WEIGHT(i) * density;
    SumacPopulation even = even_rate * (mass * (base + SUMAC_HALF * along * along) - SUMAC_HALF * (f[i] + f[o]));
    SumacPopulation odd = odd_rate * (mass * along - SUMAC_HALF * (f[i] - f[o]));
    if (force) {
      const SumacPopulation push = sumac_along(i, force);
      even += (1 - SUMAC_HALF * even_rate) * SUMAC_LATTICE_WEIGHT(i) * (along * push - sumac_scaled_dot(u, force));
      odd += (1 - SUMAC_HALF * odd_rate) * SUMAC_LATTICE_WEIGHT(i) * push;
    }
    f[i] += even + odd;
    f[o] += even - odd;
    gained += even;
  }
  SUMAC_EACH_DIRECTION (i)
    if (i == SUMAC_OPPOSITE(i)) f[i] -= 2 * gained;
}

#endif
