/* The barrier before a matrix assembles its copy.
 *
 * A rank's rows take values from its neighbours' cells, so assembly is collective, but MatGetRow() and its like are
 * not. Most programs call them on all ranks all the same. So a rank waits for the others, which join it by any call
 * that needs entries, and fails if they do not come. The barrier is made of messages with a tag of its own, since the
 * others may be in any collective call meanwhile. */
#include "mat/mat.h"

static PetscErrorCode AwaitMessage(MPI_Comm comm, PetscMPIInt source, PetscMPIInt tag, double deadline, bool *arrived) {
  PetscMPIInt found = 0;

  PetscFunctionBegin;
  while (!found && MPI_Wtime() < deadline) PetscCallMPI(MPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE));
  if (found) PetscCallMPI(MPI_Recv(NULL, 0, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE));
  *arrived = found;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In each round a rank signals the one that is twice as far ahead. One that has given up resumes where it stopped. */
PetscErrorCode MatSumacAwaitRanks(Mat A, const char why[], bool is_alone) {
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  Barrier *barrier = &MatSumacGetData(A)->barrier;
  PetscReal patience = 20;
  PetscMPIInt rank, size;
  MPI_Request request;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-mat_sumac_patience", &patience, NULL));
  const double deadline = is_alone ? MPI_Wtime() + patience : INFINITY;
  for (; 1 << barrier->num_received < size; barrier->num_received++) {
    const PetscMPIInt distance = 1 << barrier->num_received;
    bool arrived = false;

    if (barrier->num_sent == barrier->num_received) {
      PetscCallMPI(MPI_Isend(NULL, 0, MPI_BYTE, (rank + distance) % size, barrier->tag, comm, &request));
      PetscCallMPI(MPI_Request_free(&request));
      barrier->num_sent++;
    }
    PetscCall(AwaitMessage(comm, (rank - distance + size) % size, barrier->tag, deadline, &arrived));
    PluginCheck(arrived, PETSC_ERR_SUP,
                "%s, which all ranks must assemble together, but the others did not ask for any within %g seconds. "
                "Call MatNorm() on all ranks first, raise -mat_sumac_patience, or use aij.",
                why, (double)patience);
  }
  barrier->num_sent = barrier->num_received = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
