/** @file The arguments of PetscDS's pointwise functions. */
#ifndef SUMAC_TESTS_PETSC_POINTWISE_H
#define SUMAC_TESTS_PETSC_POINTWISE_H

/* PETSc fixes these long lists, of which a function uses little. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STATE                                                                                                          \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[],    \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[],                \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t
#define RESIDUAL STATE, const PetscReal x[], PetscInt Nk, const PetscScalar k[], PetscScalar f[]
#define JACOBIAN STATE, PetscReal shift, const PetscReal x[], PetscInt Nk, const PetscScalar k[], PetscScalar g[]
#define FACE_JACOBIAN                                                                                                  \
  STATE, PetscReal shift, const PetscReal x[], const PetscReal n[], PetscInt Nk, const PetscScalar k[], PetscScalar g[]
#define FACE_RESIDUAL                                                                                                  \
  STATE, const PetscReal x[], const PetscReal n[], PetscInt Nk, const PetscScalar k[], PetscScalar f[]

#endif
