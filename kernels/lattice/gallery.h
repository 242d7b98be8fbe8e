/* The gallery of lattice kernels. src/lattice/gallery.c lists them. */

typedef struct {
  SumacReal tau;
} Bgk;

typedef struct {
  SumacReal tau, magic;
} Trt;

typedef struct {
  SumacReal values[3];
} Triple;

typedef struct {
  Bgk bgk;
  Triple force;
} ForcedBgk;

typedef struct {
  Trt trt;
  Triple force;
} ForcedTrt;

static inline void narrow(const SumacReal *from, SumacPopulation *to) {
  for (int d = 0; d < SUMAC_DIM; d++) to[d] = (SumacPopulation)from[d];
}

/* Λ = (τ - 1/2)(odd τ - 1/2) */
static inline SumacPopulation odd_tau(const Trt *p) {
  return SUMAC_HALF + (SumacPopulation)p->magic / ((SumacPopulation)p->tau - SUMAC_HALF);
}

SUMAC_QFUNCTION(equilibrium)
(SumacPopulation f[SUMAC_Q], const SumacReal density[1], const SumacReal velocity[SUMAC_DIM]) {
  SumacPopulation u[SUMAC_DIM];
  narrow(velocity, u);
  sumac_set_equilibrium((SumacPopulation)density[0], u, f);
}

SUMAC_QFUNCTION(bgk)(const Bgk *p, SumacPopulation f[SUMAC_Q]) { sumac_collide(p->tau, p->tau, NULL, f); }

SUMAC_QFUNCTION(trt)(const Trt *p, SumacPopulation f[SUMAC_Q]) { sumac_collide(p->tau, odd_tau(p), NULL, f); }

SUMAC_QFUNCTION(forced_bgk)(const ForcedBgk *p, SumacPopulation f[SUMAC_Q]) {
  SumacPopulation force[SUMAC_DIM];
  narrow(p->force.values, force);
  sumac_collide(p->bgk.tau, p->bgk.tau, force, f);
}

SUMAC_QFUNCTION(forced_trt)(const ForcedTrt *p, SumacPopulation f[SUMAC_Q]) {
  SumacPopulation force[SUMAC_DIM];
  narrow(p->force.values, force);
  sumac_collide(p->trt.tau, odd_tau(&p->trt), force, f);
}

SUMAC_QFUNCTION(bounce_back)(SumacPopulation f[SUMAC_Q]) {
  SumacPopulation arrived[SUMAC_Q];
  SUMAC_EACH_DIRECTION (i) arrived[i] = f[i];
  SUMAC_EACH_DIRECTION (i) f[i] = arrived[SUMAC_OPPOSITE(i)];
}

/* Ladd's rule, for a fluid of density 1. */
SUMAC_QFUNCTION(moving_wall)(const Triple *velocity, SumacPopulation f[SUMAC_Q]) {
  SumacPopulation u[SUMAC_DIM];
  narrow(velocity->values, u);
  bounce_back(f);
  SUMAC_EACH_DIRECTION (i) f[i] += 2 * SUMAC_LATTICE_WEIGHT(i) * sumac_along(i, u);
}

/* A collision has added all of the force to the momentum, and the fluid's velocity has half of it. */
SUMAC_QFUNCTION(moments)
(const Triple *p, const SumacPopulation f[SUMAC_Q], SumacReal density[1], SumacReal velocity[SUMAC_DIM]) {
  SumacPopulation force[SUMAC_DIM], u[SUMAC_DIM];
  narrow(p->values, force);
  density[0] = sumac_get_forced_moments(f, -SUMAC_HALF, force, u);
  for (int d = 0; d < SUMAC_DIM; d++) velocity[d] = u[d];
}
