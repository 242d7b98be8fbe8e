/* Lets a rank sleep that has waited long in a reduction, as it does while another compiles. The tests run more ranks
 * than there are cores, and a rank that only yields its core still takes a large share of it. */
#include <mpi.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define INTERPOSED __attribute__((visibility("default")))

static _Thread_local double reducing_since; /* It is 0 outside a reduction. */

static double Now(void) {
  struct timespec now;

  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

INTERPOSED int MPI_Allreduce(const void *own, void *result, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  reducing_since = Now();
  const int error = PMPI_Allreduce(own, result, count, type, op, comm);
  reducing_since = 0;
  return error;
}

/* Open MPI calls this whenever it has nothing to do. */
INTERPOSED int sched_yield(void) {
  if (reducing_since > 0 && Now() - reducing_since > 0.02) return usleep(2000);
  return (int)syscall(SYS_sched_yield);
}
