/* Every program of a build with the sanitizers gets this, so that MPI's own leaks can be told from the program's.
 * MPI has no frame pointers, so the fast unwinder sees only the function that called malloc(). That is often in the C
 * library while MPI starts and ends, and otherwise in a library that mpi-leaks.supp names. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <string.h>

void __lsan_disable(void);
void __lsan_enable(void);

static bool mpi_is_ending;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  __lsan_disable();
  const int error = PMPI_Init_thread(argc, argv, required, provided);
  __lsan_enable();
  return error;
}

int MPI_Finalize(void) {
  mpi_is_ending = true;
  __lsan_disable();
  const int error = PMPI_Finalize();
  __lsan_enable();
  mpi_is_ending = false;
  return error;
}

/* A library that has been unloaded has no name for a suppression to match. */
__attribute__((visibility("default"))) int dlclose(void *handle) {
  int (*real)(void *);
  void *address = dlsym(RTLD_NEXT, "dlclose");
  memcpy(&real, &address, sizeof real);
  return mpi_is_ending ? 0 : real(handle);
}
