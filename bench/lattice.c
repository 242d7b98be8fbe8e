/* Times BGK steps of a lattice beside a copy of as many bytes, on one GPU or one CPU core. */
#include <sumac/lattice.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char usage[] = "lattice [-backend cpu|cuda|hip] [-set D3Q19] [-type float|double] [-size 256] [-edges "
                            "periodic|walls] [-steps 20]\n";

enum { ROUNDS = 7 };

static const char source[] = "SUMAC_QFUNCTION(stir)(SumacPopulation f[SUMAC_Q], const int x[SUMAC_DIM]) {\n"
                             "  SumacPopulation u[SUMAC_DIM];\n"
                             "  for (int d = 0; d < SUMAC_DIM; d++) u[d] = 0.02 * sin(0.2 * x[(d + 1) % SUMAC_DIM]);\n"
                             "  sumac_set_equilibrium(1, u, f);\n"
                             "}\n";

static SumacDevice device;

static void check(SumacStatus status) {
  if (status == SUMAC_SUCCESS) return;
  fprintf(stderr, "sumac: %s\n", SumacDeviceGetError(device));
  exit(EXIT_FAILURE);
}

static _Noreturn void refuse(const char *word) {
  fprintf(stderr, "cannot use '%s'. Usage:\n  %s", word, usage);
  exit(EXIT_FAILURE);
}

static int choose(const char *word, const char *const *choices) {
  for (int i = 0; choices[i]; i++)
    if (strcmp(word, choices[i]) == 0) return i;
  refuse(word);
}

static int count_from(const char *word) {
  char *end;
  const long count = strtol(word, &end, 10);
  if (*end || count < 1 || count > 1 << 24) refuse(word);
  return (int)count;
}

static double now(void) {
  struct timespec time;
  check(SumacDeviceSynchronize(device));
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void stir(SumacLattice lattice) {
  SumacLatticeKernel kernel;
  check(SumacLatticeKernelCreateFromString(lattice, SUMAC_LATTICE_OPERATOR, source, "stir", &kernel));
  check(SumacLatticeKernelApply(kernel, NULL, 1, &(SumacLatticeArray){.use = SUMAC_LATTICE_POSITION}));
  SumacLatticeKernelDestroy(&kernel);
}

static double get_mass(SumacLattice lattice) {
  SumacLatticeKernel kernel;
  SumacReal *sums, mass;
  check(SumacDeviceAllocate(device, 4, &sums));
  const SumacLatticeArray arrays[] = {
      {.use = SUMAC_LATTICE_SUM, .size = 1, .values = sums},
      {.use = SUMAC_LATTICE_SUM, .size = SumacLatticeGetDescription(lattice)->set.dim, .values = sums + 1}};
  check(SumacLatticeKernelCreateFromGallery(lattice, SUMAC_LATTICE_FUNCTOR, "moments", &kernel));
  check(SumacLatticeKernelApply(kernel, NULL, 2, arrays));
  check(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, 1, sums, &mass));
  SumacLatticeKernelDestroy(&kernel);
  SumacDeviceFree(device, &sums);
  return mass;
}

/* Zeros could be copied faster than other numbers. */
static void fill(SumacSize length, SumacReal *array) {
  enum { SEED = 1021 };
  SumacReal seed[SEED];
  for (int k = 0; k < SEED; k++) seed[k] = sin(k);
  check(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, length < SEED ? length : SEED, seed, array));
  for (SumacSize done = SEED; done < length; done *= 2)
    check(
        SumacDeviceCopy(device, SUMAC_DEVICE_TO_DEVICE, 2 * done < length ? done : length - done, array, array + done));
}

/* Gives the sorted seconds of a step and of a copy in each round. They take turns, after one round to warm up. */
static void measure(SumacLattice lattice, SumacSize length, int steps, double step[ROUNDS], double copy[ROUNDS]) {
  SumacLatticeKernel bgk;
  SumacReal *from, *to;
  check(SumacDeviceAllocate(device, length, &from));
  check(SumacDeviceAllocate(device, length, &to));
  fill(length, from);
  check(SumacLatticeKernelCreateFromGallery(lattice, SUMAC_LATTICE_OPERATOR, "bgk", &bgk));
  check(SumacLatticeKernelSetParameters(bgk, sizeof(SumacReal), &(SumacReal){0.6}));
  for (int round = -1; round < ROUNDS; round++) {
    const double start = now();
    for (int i = 0; i < steps; i++) {
      check(SumacLatticeStream(lattice));
      check(SumacLatticeKernelApply(bgk, NULL, 0, NULL));
    }
    const double middle = now();
    for (int i = 0; i < steps; i++) check(SumacDeviceCopy(device, SUMAC_DEVICE_TO_DEVICE, length, from, to));
    if (round < 0) continue;
    copy[round] = (now() - middle) / steps;
    step[round] = (middle - start) / steps;
  }
  qsort(step, ROUNDS, sizeof *step, compare);
  qsort(copy, ROUNDS, sizeof *copy, compare);
  SumacLatticeKernelDestroy(&bgk);
  SumacDeviceFree(device, &from);
  SumacDeviceFree(device, &to);
}

static bool report(SumacLattice lattice, int steps) {
  const SumacLatticeDescription *box = SumacLatticeGetDescription(lattice);
  const bool is_float = box->type == SUMAC_LATTICE_FLOAT;
  const double cells = (double)box->size[0] * box->size[1] * box->size[2];
  const double bytes = cells * box->set.num_directions * (is_float ? 4 : 8);
  double step[ROUNDS], copy[ROUNDS];
  stir(lattice);
  const double mass = get_mass(lattice);
  measure(lattice, (SumacSize)(bytes / sizeof(SumacReal)), steps, step, copy);
  const double drift = get_mass(lattice) / mass - 1;

  printf("%s in %s on %d x %d x %d cells, %s, on %s\n", box->set.name, is_float ? "float" : "double", box->size[0],
         box->size[1], box->size[2], box->periodic[0] ? "periodic" : "with walls", SumacDeviceGetName(device));
  printf("step: %.1f GB/s (%.1f to %.1f), %.0f million cells a second\n", 2e-9 * bytes / step[ROUNDS / 2],
         2e-9 * bytes / step[ROUNDS - 1], 2e-9 * bytes / step[0], 1e-6 * cells / step[ROUNDS / 2]);
  printf("copy: %.1f GB/s (%.1f to %.1f)\n", 2e-9 * bytes / copy[ROUNDS / 2], 2e-9 * bytes / copy[ROUNDS - 1],
         2e-9 * bytes / copy[0]);
  printf("ratio: %.3f\n", copy[ROUNDS / 2] / step[ROUNDS / 2]);
  printf("memory: %.4f copies of the populations\n", (double)SumacLatticeGetBytes(lattice) / bytes);
  printf("change of mass: %.1e\n", drift);
  return fabs(drift) < 1e-5;
}

int main(int argc, char **argv) {
  static const char *const options[] = {"-backend", "-set", "-type", "-size", "-edges", "-steps", NULL};
  SumacLatticeDescription box = {.set.name = "D3Q19", .type = SUMAC_LATTICE_FLOAT};
  SumacBackend backend = SUMAC_BACKEND_CPU;
  int size = 256, steps = 20, walls = 0;
  for (int gpu = SUMAC_BACKEND_HIP; gpu > SUMAC_BACKEND_CPU; gpu--)
    if (SumacBackendCountDevices((SumacBackend)gpu) > 0) backend = (SumacBackend)gpu;
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc) refuse(argv[i]);
    const char *value = argv[i + 1];
    switch (choose(argv[i], options)) {
    case 0: backend = (SumacBackend)choose(value, (const char *[]){"cpu", "cuda", "hip", NULL}); break;
    case 1: box.set.name = value; break;
    case 2: box.type = (SumacLatticeType)choose(value, (const char *[]){"double", "float", NULL}); break;
    case 3: size = count_from(value); break;
    case 4: walls = choose(value, (const char *[]){"periodic", "walls", NULL}); break;
    default: steps = count_from(value);
    }
  }
  for (int d = 0; d < (strncmp(box.set.name, "D2", 2) == 0 ? 2 : 3); d++) {
    box.size[d] = size;
    box.periodic[d] = !walls;
  }

  SumacLattice lattice;
  check(SumacDeviceCreate(backend, 0, &device));
  check(SumacLatticeCreate(device, &box, &lattice));
  const bool is_sound = report(lattice, steps);
  if (!is_sound) fprintf(stderr, "the steps did not conserve mass\n");
  SumacLatticeDestroy(&lattice);
  SumacDeviceDestroy(&device);
  return is_sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
