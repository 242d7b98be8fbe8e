static const char help[] = "Shows that a product's messages travel while its interior cells run, by delaying them.\n"
                           "  mpiexec -n 4 overlap -degree 4 -dofs 1e6\n\n";

#include "support/bench.h"

/* PetscSF starts its persistent requests together and waits for them together, so these two calls can stand in for a
 * network on which each exchange takes `delay` seconds. */
static double delay, arrival;
static long num_waits;

#pragma push_macro("MPI_Waitall")
#undef MPI_Waitall

__attribute__((visibility("default"))) int MPI_Startall(int count, MPI_Request requests[]) {
  arrival = MPI_Wtime() + delay;
  return PMPI_Startall(count, requests);
}

__attribute__((visibility("default"))) int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses) {
  const int result = PMPI_Waitall(count, requests, statuses);

  num_waits += arrival > 0;
  while (MPI_Wtime() < arrival) continue;
  arrival = 0;
  return result;
}

#pragma pop_macro("MPI_Waitall")

int main(int argc, char **argv) {
  const double shares[] = {0, 0.1, 0.2, 0.3, 0.5, 1};
  Case c = {.degree = 4, .dofs = 1e6};
  double undelayed, seconds;
  SumacDevice device;
  Vec state, x;
  Mat A;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &c.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &c.dofs, NULL));
  PetscCall(FindProblem("bp3", &c.problem));
  PetscCall(FindMeshKind("distorted", &c.mesh));
  PetscCall(CreateSpace(&c, &dm, &seconds));
  PetscCall(AddForm(&c, dm, &state));
  PetscCall(DMSetMatType(dm, MATSUMAC));
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(PetscViewerPushFormat(PETSC_VIEWER_STDOUT_WORLD, PETSC_VIEWER_ASCII_INFO));
  PetscCall(MatView(A, PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(PetscViewerPopFormat(PETSC_VIEWER_STDOUT_WORLD));

  CallCore(device, SumacDeviceCreate(SUMAC_BACKEND_CPU, 0, &device));
  PetscCall(DMCreateGlobalVector(dm, &x));
  PetscCall(VecSetRandom(x, NULL));
  num_waits = 0;
  PetscCall(TimeProduct(device, A, x, &undelayed));
  PetscCheck(num_waits > 0, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT, "no message was seen. Use two or more ranks.");
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "delay_ms,product_ms,product_ms_if_nothing_overlapped\n"));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(shares); i++) {
    delay = shares[i] * undelayed;
    PetscCall(TimeProduct(device, A, x, &seconds));
    PetscCall(
        PetscPrintf(PETSC_COMM_WORLD, "%.2f,%.2f,%.2f\n", 1e3 * delay, 1e3 * seconds, 1e3 * (undelayed + 2 * delay)));
  }
  SumacDeviceDestroy(&device);
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
