#include "runtime/target.h"

#include "runtime/support.h"

static const SumacTarget cpu_targets[] = {
#if defined(__x86_64__)
    {.name = "x86-64", .lanes = 2},
    {.name = "x86-64-v3", .lanes = 4, .options = {"-mavx2", "-mfma", "-mtune=skylake"}},
    {.name = "x86-64-v4",
     .lanes = 8,
     .options = {"-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma", "-mtune=skylake-avx512",
                 "-mprefer-vector-width=512"}},
#elif defined(__aarch64__)
    {.name = "aarch64", .lanes = 2},
#else
    {.name = "generic", .lanes = 2},
#endif
};

const char *sumac_target_of_host(void) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return "x86-64-v4";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "x86-64-v3";
#endif
  return cpu_targets[0].name;
}

/* An architecture that is not listed gets the 48 KiB that all of them offer. */
static int cuda_shared_kibibytes(long capability) {
  switch (capability) {
  case 70: return 96;
  case 75: return 64;
  case 80:
  case 87: return 163;
  case 86:
  case 89:
  case 120: return 99;
  case 90:
  case 100: return 227;
  default: return 48;
  }
}

SumacStatus sumac_target_find(SumacDevice device, const char *name, SumacTarget *target) {
  const size_t num_cpu_targets = sizeof cpu_targets / sizeof *cpu_targets;
  for (size_t i = 0; i < num_cpu_targets; i++) {
    if (strcmp(name, cpu_targets[i].name) != 0) continue;
    *target = cpu_targets[i];
    return SUMAC_SUCCESS;
  }
  char *end = NULL;
  const long capability = strncmp(name, "sm_", 3) == 0 ? strtol(name + 3, &end, 10) : 0;
  SUMAC_CHECK(capability >= 70 && capability < 1000 && !*end, device, SUMAC_ERROR_UNSUPPORTED,
              "'%s' is not a target. Name a CUDA architecture from sm_70 on, or a CPU such as %s", name,
              cpu_targets[num_cpu_targets - 1].name);
  *target = (SumacTarget){
      .backend = SUMAC_BACKEND_CUDA, .lanes = 1, .warp = 32, .shared_bytes = 1024 * cuda_shared_kibibytes(capability)};
  snprintf(target->name, sizeof target->name, "sm_%ld", capability);
  return SUMAC_SUCCESS;
}
