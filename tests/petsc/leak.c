/* Loses a device while MPI runs, to show that what hides MPI's leaks does not hide Sumac's. */
#include <petscsys.h>
#include <sumac.h>

int main(int argc, char **argv) {
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  /* A register or the stack may still point to the last one. */
  for (int i = 0; i < 10; i++) {
    SumacDevice device;

    if (SumacDeviceCreate(SUMAC_BACKEND_CPU, 0, &device) != SUMAC_SUCCESS) return EXIT_FAILURE;
  }
  PetscCall(PetscFinalize());
  return 0;
}
