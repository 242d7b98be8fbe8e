/** @file
 *  A graph computes both sides of a branch, and the side that is not taken may be NaN. That must not stop a program
 * that traps floating-point exceptions, as with PETSc's -fp_trap. */
#ifndef SUMAC_PRIVATE_TRAPS_H
#define SUMAC_PRIVATE_TRAPS_H

#include <fenv.h>
#include <stdbool.h>

typedef struct {
  bool is_held;
  fenv_t environment;
} SumacTraps;

static inline SumacTraps sumac_hold_traps(bool condition) {
  SumacTraps traps = {0};
  traps.is_held = condition && feholdexcept(&traps.environment) == 0;
  return traps;
}

static inline void sumac_restore_traps(const SumacTraps *traps) {
  if (traps->is_held) fesetenv(&traps->environment);
}

/** If `condition` holds, nothing traps until the end of the scope, and the exceptions are then forgotten. */
#define SUMAC_HOLD_TRAPS(condition)                                                                                    \
  __attribute__((cleanup(sumac_restore_traps), unused)) const SumacTraps held_traps_ = sumac_hold_traps(condition)

#endif
