#include "runtime/target.h"

#include "runtime/support.h"

#include <ctype.h>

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
  return sumac_target_of_any_host();
}

const char *sumac_target_of_any_host(void) { return cpu_targets[0].name; }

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

static bool find_nvidia(const char *name, SumacTarget *target) {
  char *end = NULL;
  const long capability = strncmp(name, "sm_", 3) == 0 ? strtol(name + 3, &end, 10) : 0;
  if (capability < 70 || capability >= 1000 || *end) return false;
  *target = (SumacTarget){.backend = SUMAC_BACKEND_CUDA,
                          .capability = (int)capability,
                          .has_tiles = capability == 80 || capability == 90 || capability == 100,
                          .lanes = 1,
                          .warp = 32,
                          .shared_bytes = 1024 * cuda_shared_kibibytes(capability),
                          .unit = {.simds = 4, .registers = 65536, .blocks = 16, .reserved_bytes = 1024}};
  snprintf(target->name, sizeof target->name, "sm_%ld", capability);
  return true;
}

/* A ? stands for any digit. A unit of the families with 32 lanes is a pair of compute units, which has twice the LDS
 * that is counted here, and in some models more registers. */
static const struct {
  const char *pattern;
  int warp, shared_kibibytes, registers;
  SumacAdds adds;
} amd_families[] = {
    {"gfx90a", 64, 64, 131072, SUMAC_ADDS_IN_COARSE_MEMORY}, {"gfx90?", 64, 64, 65536, SUMAC_ADDS_ANYWHERE},
    {"gfx94?", 64, 64, 131072, SUMAC_ADDS_ANYWHERE},         {"gfx950", 64, 160, 131072, SUMAC_ADDS_ANYWHERE},
    {"gfx10??", 32, 64, 131072, SUMAC_ADDS_ANYWHERE},        {"gfx11??", 32, 64, 131072, SUMAC_ADDS_ANYWHERE},
    {"gfx120?", 32, 64, 131072, SUMAC_ADDS_ANYWHERE},
};

/* Returns what follows the pattern at the start of `name`, or NULL. */
static const char *after(const char *pattern, const char *name) {
  for (; *pattern; pattern++, name++)
    if (*pattern == '?' ? !isxdigit((unsigned char)*name) : *pattern != *name) return NULL;
  return name;
}

static const char *after_feature(const char *feature, const char *name) {
  const char *sign = after(feature, name);
  return sign && (*sign == '+' || *sign == '-') ? sign + 1 : name;
}

/* The name is as HIP gives it, such as gfx90a:sramecc+:xnack-. Its features change the code, so they stay in it. */
static bool find_amd(const char *name, SumacTarget *target) {
  for (size_t i = 0; i < sizeof amd_families / sizeof *amd_families; i++) {
    const char *features = after(amd_families[i].pattern, name);
    if (!features || *after_feature(":xnack", after_feature(":sramecc", features))) continue;
    *target = (SumacTarget){.backend = SUMAC_BACKEND_HIP,
                            .is_amd = true,
                            .lanes = 1,
                            .warp = amd_families[i].warp,
                            .shared_bytes = 1024 * amd_families[i].shared_kibibytes,
                            .unit = {.simds = 4, .registers = amd_families[i].registers, .blocks = 16},
                            .adds = amd_families[i].adds};
    snprintf(target->name, sizeof target->name, "%s", name);
    return true;
  }
  return false;
}

static SumacStatus find_by_name(SumacDevice device, const char *name, SumacTarget *target) {
  const size_t num_cpu_targets = sizeof cpu_targets / sizeof *cpu_targets;
  for (size_t i = 0; i < num_cpu_targets; i++) {
    if (strcmp(name, cpu_targets[i].name) != 0) continue;
    *target = cpu_targets[i];
    return SUMAC_SUCCESS;
  }
  SUMAC_CHECK(find_nvidia(name, target) || find_amd(name, target), device, SUMAC_ERROR_UNSUPPORTED,
              "'%s' is not a target. Name a CUDA architecture from sm_70 on, one of AMD's from gfx900 to gfx1201 such "
              "as gfx90a:sramecc+:xnack-, or a CPU such as %s",
              name, cpu_targets[num_cpu_targets - 1].name);
  return SUMAC_SUCCESS;
}

/* Without their optimizers, NVRTC is no quicker and hipRTC 6.3 aborts on some kernels. */
SumacStatus sumac_target_find(SumacDevice device, const char *name, SumacTarget *target) {
  const char *choice = getenv("SUMAC_OPTIMIZE");
  SUMAC_TRY(find_by_name(device, name, target));
  if (!choice || !*choice || strcmp(choice, "1") == 0) return SUMAC_SUCCESS;
  SUMAC_CHECK_ARGUMENT(strcmp(choice, "0") == 0, device, "SUMAC_OPTIMIZE is '%s'. Set it to 0 or 1, or unset it",
                       choice);
  target->is_unoptimized = target->backend == SUMAC_BACKEND_CPU;
  return SUMAC_SUCCESS;
}
