/** @file The KSP type `sumacchebyshev`. */
#ifndef SUMAC_PLUGIN_KSP_CHEBYSHEV_H
#define SUMAC_PLUGIN_KSP_CHEBYSHEV_H

#include "ksp/ksp.h"

/* polynomial.c */

/** In the order of PETSc's KSPChebyshevKind. */
typedef enum { KIND_FIRST, KIND_FOURTH, KIND_OPTIMIZED_FOURTH } Kind;

/** Each step is d = keep d + take D⁻¹(b - Ax), and x += d. */
typedef struct {
  SumacReal keep, take;
} Step;

/** The first kind damps an ellipse with the foci centre ± √focus_squared, which may be imaginary. The fourth kind damps
 *  the interval from 0 to the right one. */
typedef struct {
  Kind kind;
  PetscReal centre, focus_squared;
} Polynomial;

Polynomial PolynomialOnInterval(Kind kind, PetscReal least, PetscReal greatest);

/** Returns the step of that number, from 0, which follows `last`. */
Step PolynomialGetStep(Polynomial polynomial, PetscInt number, Step last);

/** Takes a polynomial of the first kind on an interval, and returns one that damps these eigenvalues too. */
Polynomial PolynomialFitEllipse(Polynomial interval, PetscInt degree, PetscInt count, const PetscReal real[],
                                const PetscReal imaginary[]);
PetscErrorCode PolynomialView(Polynomial polynomial, PetscViewer viewer);

/* spectrum.c */

/** Which eigenvalues are damped. It is the first member of the KSP's data. */
typedef struct {
  Kind kind;
  PetscReal given[2]; /* The least and the greatest, or zeros for an estimate. */
  PetscReal transform[4];
  PetscBool uses_noise;
  KSP estimator;           /* Or NULL. */
  const char *chosen_type; /* The estimator's, unless the user has set another since. */
  bool is_current;         /* No setting has changed since `polynomial` was made. */
  Polynomial polynomial;
} Spectrum;

/** Sets the defaults, and has the KSP obey KSPChebyshevSetEigenvalues() and its relatives. */
PetscErrorCode SpectrumInitialize(KSP ksp);

/** It may turn the KSP into PETSc's own `chebyshev`. */
PetscErrorCode SpectrumSetFromOptions(KSP ksp, CompatOptionItems PetscOptionsObject);

/** Makes the polynomial anew, for the KSP's present matrices. It overwrites the three work vectors. Collective. */
PetscErrorCode SpectrumUpdate(KSP ksp, bool has_diagonal_pc);

/** Returns the polynomial for an estimate of the least and the greatest eigenvalue. */
Polynomial SpectrumFit(const Spectrum *spectrum, PetscReal least, PetscReal greatest);
PetscErrorCode SpectrumDestroy(KSP ksp);

#endif
