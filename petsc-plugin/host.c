/* Checks the PETSc that the process runs against the one that the plugin was built for.
 *
 * Until it has passed, a type of PETSc's or MPI's may have another size than the headers gave it. So each check uses
 * only what those before it have shown to be safe, and a failure is printed rather than raised, which would take a
 * communicator. */
#include "host.h"

#include <stdio.h>

static PetscErrorCode RefuseOtherPetsc(const char built[], const char running[]) {
  (void)fprintf(stderr,
                "sumac: this plugin was built for %s, but the program runs %s. Build Sumac again, with PETSC_DIR set "
                "to the program's PETSc.\n",
                built, running);
  return PETSC_ERR_LIB;
}

/* Releases that differ only in their third number have the same binary interface. */
static PetscErrorCode CheckRelease(void) {
  char built[32], running[32];
  union {
    int64_t wide;
    int32_t narrow;
  } major = {0}, minor = {0};

  (void)PetscGetVersionNumber((PetscInt *)&major, (PetscInt *)&minor, NULL, NULL);
  /* Whichever half was written, in either byte order, the other is zero. */
  (void)snprintf(running, sizeof running, "PETSc %d.%d", major.narrow ? major.narrow : (int)major.wide,
                 minor.narrow ? minor.narrow : (int)minor.wide);
  (void)snprintf(built, sizeof built, "PETSc %d.%d", PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR);
  return strcmp(built, running) == 0 ? PETSC_SUCCESS : RefuseOtherPetsc(built, running);
}

static PetscErrorCode CheckNumbers(void) {
  static const char *const indices[] = {"a PETSc with 32-bit indices", "a PETSc with 64-bit indices"};
  PetscDataType scalar = PETSC_DATATYPE_UNKNOWN;
  size_t size = 0;
  PetscBool found;

  (void)PetscDataTypeGetSize(PETSC_INT, &size);
  if (size != sizeof(PetscInt)) return RefuseOtherPetsc(indices[sizeof(PetscInt) == 8], indices[size == 8]);
  (void)PetscDataTypeFromString("scalar", &scalar, &found);
  if (scalar == PETSC_DOUBLE) return PETSC_SUCCESS;
  return RefuseOtherPetsc("a PETSc with real doubles",
                          scalar == PETSC_COMPLEX ? "one with complex scalars" : "another precision");
}

/* Open MPI's handles are pointers, and those of MPICH and its kin are integers. */
static PetscErrorCode CheckMpi(void) {
#if defined(OPEN_MPI) || defined(MPICH)
  char name[8192] = ""; /* As much as MPICH may write. */
  int length;

  (void)MPI_Get_library_version(name, &length);
#endif
#if defined(OPEN_MPI)
  if (strstr(name, "MPICH") || strstr(name, "MVAPICH") || strstr(name, "Intel(R) MPI"))
    return RefuseOtherPetsc("Open MPI", "MPICH or its kin");
#elif defined(MPICH)
  if (strstr(name, "Open MPI")) return RefuseOtherPetsc("MPICH or its kin", "Open MPI");
#endif
  return PETSC_SUCCESS;
}

PetscErrorCode PluginCheckHost(void) {
  PetscErrorCode code = CheckRelease();

  if (!code) code = CheckNumbers();
  if (!code) code = CheckMpi();
  /* Python loads PETSc privately, so the plugin may have been bound to its own, which nobody has started. */
  if (!code && PETSC_COMM_WORLD == MPI_COMM_NULL)
    code =
        RefuseOtherPetsc("a PETSc that has not been initialized here", "another, or has not called PetscInitialize()");
  return code;
}
