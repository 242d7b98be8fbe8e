/* PETSc's types of numbers, for a QFunction that shares its parameters with a PETSc program. */
#ifndef SUMAC_KERNELS_PETSC_TYPES_H
#define SUMAC_KERNELS_PETSC_TYPES_H

typedef double PetscReal;
typedef double PetscScalar;
#ifdef PETSC_USE_64BIT_INDICES
typedef int64_t PetscInt;
#else
typedef int PetscInt;
#endif

#endif
