static const char help[] =
    "Runs a scene of scenes.c many times over: -scene <name> -series faults|cycles|growth|sharing\n"
    "  faults  [-with_repeats] [-only_device] [-first <occasion>] [-stride <occasions>]\n"
    "          [-patience <seconds>]\n"
    "  cycles  [-cycles 1000]\n\n";

#include "injection.h"
#include "scenes.h"

int main(int argc, char **argv) {
  static const char *const names[] = {"faults", "cycles", "growth", "sharing"};
  PetscErrorCode (*const series[])(const Scene *) = {InjectFaults, RunCycles, GrowMesh, AddMatrix};
  PetscInt choice = 0;
  const Scene *scene;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(BeginTests());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-series", names, 4, &choice, NULL));
  PetscCall(ChooseScene(&scene));
  InjectionStart();
  PetscCall(series[choice](scene));
  PetscCall(PetscFinalize());
  return 0;
}
