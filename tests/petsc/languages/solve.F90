! A Fortran program that knows nothing of Sumac.
program solve
#include <petsc/finclude/petscsnes.h>
#include <petsc/finclude/petscdmplex.h>
  use petscsnes
  use petscdmplex
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function set_problem(handle) bind(c)
      import
      integer(c_intptr_t), value :: handle
    end function
  end interface
  PetscErrorCode :: ierr
  SNES :: solver
  DM :: mesh
  Vec :: u

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(DMCreate(PETSC_COMM_WORLD, mesh, ierr))
  PetscCallA(DMSetType(mesh, DMPLEX, ierr))
  PetscCallA(DMSetFromOptions(mesh, ierr))
  if (set_problem(mesh%v) /= 0) error stop
  PetscCallA(SNESCreate(PETSC_COMM_WORLD, solver, ierr))
  PetscCallA(SNESSetDM(solver, mesh, ierr))
  PetscCallA(SNESSetFromOptions(solver, ierr))
  PetscCallA(DMCreateGlobalVector(mesh, u, ierr))
  PetscCallA(SNESSolve(solver, PETSC_NULL_VEC, u, ierr))
  PetscCallA(VecDestroy(u, ierr))
  PetscCallA(SNESDestroy(solver, ierr))
  PetscCallA(DMDestroy(mesh, ierr))
  PetscCallA(PetscFinalize(ierr))
end program
