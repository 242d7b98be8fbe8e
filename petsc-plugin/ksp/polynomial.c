/* The polynomials by which Chebyshev's iteration multiplies the error. */
#include "ksp/chebyshev.h"

Polynomial PolynomialOnInterval(Kind kind, PetscReal least, PetscReal greatest) {
  return (Polynomial){kind, (greatest + least) / 2, PetscSqr((greatest - least) / 2)};
}

Step PolynomialGetStep(Polynomial polynomial, PetscInt number, Step last) {
  const PetscReal k = (PetscReal)number, centre = polynomial.centre;

  if (polynomial.kind != KIND_FIRST) {
    const PetscReal greatest = centre + copysign(sqrt(polynomial.focus_squared), centre);

    return (Step){number > 0 ? (2 * k - 1) / (2 * k + 3) : 0, (8 * k + 4) / (2 * k + 3) / greatest};
  }
  if (number == 0) return (Step){0, 1 / centre};
  const PetscReal carry = polynomial.focus_squared * last.take / (number == 1 ? 1 : 2);
  return (Step){carry / (2 * centre - carry), 2 / (2 * centre - carry)};
}

/* Returns what the iteration leaves of an error whose eigenvalue is real + i imaginary. */
static PetscReal Amplification(Polynomial polynomial, PetscInt degree, PetscReal real, PetscReal imaginary) {
  PetscReal error[2] = {1, 0}, change[2] = {0, 0};
  Step step = {0};

  for (PetscInt k = 0; k < degree; k++) {
    step = PolynomialGetStep(polynomial, k, step);
    change[0] = step.keep * change[0] - step.take * (real * error[0] - imaginary * error[1]);
    change[1] = step.keep * change[1] - step.take * (real * error[1] + imaginary * error[0]);
    error[0] += change[0];
    error[1] += change[1];
  }
  return hypot(error[0], error[1]);
}

typedef struct {
  PetscReal least, greatest;
  PetscInt degree, count;
  const PetscReal *real, *imaginary;
} Eigenvalues;

/* A few steps of Arnoldi's method find eigenvalues that lie well inside the spectrum, so they get a margin. Those near
 * zero are left to the coarse level. */
static PetscReal FindWorst(Polynomial polynomial, const Eigenvalues *set) {
  enum { SAMPLES = 16 };
  const PetscReal margin = 1.4;
  PetscReal worst = 0;

  for (int i = 0; i <= SAMPLES; i++)
    worst =
        fmax(worst, Amplification(polynomial, set->degree, set->least + (set->greatest - set->least) * i / SAMPLES, 0));
  for (PetscInt i = 0; i < set->count; i++)
    if (set->imaginary[i] > 0 && hypot(set->real[i], set->imaginary[i]) > 2 * set->least)
      worst = fmax(worst,
                   Amplification(polynomial, set->degree, fmax(set->real[i], set->least), margin * set->imaginary[i]));
  return worst;
}

/* The candidates are a fixed grid of centres and foci. The interval's polynomial stays unless one is clearly better. */
Polynomial PolynomialFitEllipse(Polynomial interval, PetscInt degree, PetscInt count, const PetscReal real[],
                                const PetscReal imaginary[]) {
  enum { MOST_DEGREE = 10, CENTRES = 24, FOCI = 32 };
  const PetscReal radius = sqrt(interval.focus_squared);
  const Eigenvalues set = {
      interval.centre - radius, interval.centre + radius, PetscMin(degree, MOST_DEGREE), count, real, imaginary};
  const Eigenvalues only_real = {.least = set.least, .greatest = set.greatest, .degree = set.degree};
  PetscReal least_worst = FindWorst(interval, &set);
  Polynomial best = interval;

  if (least_worst <= 1.1 * FindWorst(interval, &only_real)) return interval;
  for (int i = 0; i < CENTRES; i++) {
    for (int j = 1; j <= FOCI; j++) {
      const PetscReal centre = interval.centre * exp2(i / 4.0);
      const Polynomial candidate = {KIND_FIRST, centre, PetscSqr(centre) * (1 - PetscSqr(2.0 * j / FOCI))};
      const PetscReal worst = FindWorst(candidate, &set);

      if (worst < least_worst) best = candidate;
      least_worst = fmin(least_worst, worst);
    }
  }
  return best;
}

PetscErrorCode PolynomialView(Polynomial polynomial, PetscViewer viewer) {
  const PetscReal centre = polynomial.centre, focus = sqrt(fabs(polynomial.focus_squared));

  if (polynomial.kind != KIND_FIRST)
    return PetscViewerASCIIPrintf(viewer, "  of the fourth kind, damps eigenvalues up to %g\n", centre + focus);
  if (polynomial.focus_squared < 0)
    return PetscViewerASCIIPrintf(viewer, "  damps eigenvalues from %g - %gi to %g + %gi\n", centre, focus, centre,
                                  focus);
  return PetscViewerASCIIPrintf(viewer, "  damps eigenvalues from %g to %g\n", centre - focus, centre + focus);
}
