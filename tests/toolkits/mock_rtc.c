/* NVRTC, or with IS_HIP hipRTC, of the version MAJOR.MINOR. Its code is a text such as "12.2 compute_90". */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef IS_HIP
#define RTC(name) hiprtc##name
#else
#define RTC(name) nvrtc##name
#endif

enum { SIZE = 64 };

static bool is_ptx(const char *program) { return strstr(program, "compute_"); }

const char *RTC(GetErrorString)(int result) { return result ? "a mock's error" : "no error"; }

int RTC(CreateProgram)(char **program, const char *text, const char *name, int count, const char **texts,
                       const char **names) {
  (void)text, (void)name, (void)count, (void)texts, (void)names;
  *program = calloc(SIZE, 1);
  return !*program;
}

int RTC(DestroyProgram)(char **program) {
  free(*program);
  return 0;
}

int RTC(GetProgramLogSize)(const char *program, size_t *size) {
  *size = 1;
  return !program;
}

int RTC(GetProgramLog)(const char *program, char *log) {
  *log = '\0';
  return !program;
}

static int get_size(const char *program, bool as_ptx, size_t *size) {
  *size = strlen(program) + 1;
  return is_ptx(program) != as_ptx;
}

static int get_code(const char *program, bool as_ptx, char *code) {
  memcpy(code, program, strlen(program) + 1);
  return is_ptx(program) != as_ptx;
}

#ifdef IS_HIP

static bool knows(const char *architecture) { return strncmp(architecture, "gfx", 3) == 0; }

int hiprtcGetCodeSize(const char *program, size_t *size) { return get_size(program, false, size); }
int hiprtcGetCode(const char *program, char *code) { return get_code(program, false, code); }

#else

static const int capabilities[] = {CAPABILITIES};

static bool knows(const char *architecture) {
  for (size_t i = 0; i < sizeof capabilities / sizeof *capabilities; i++)
    if (strtol(strchr(architecture, '_') + 1, NULL, 10) == capabilities[i]) return true;
  return false;
}

int nvrtcVersion(int *major, int *minor) {
  *major = MAJOR, *minor = MINOR;
  return 0;
}

int nvrtcGetNumSupportedArchs(int *count) {
  *count = sizeof capabilities / sizeof *capabilities;
  return 0;
}

int nvrtcGetSupportedArchs(int *list) {
  memcpy(list, capabilities, sizeof capabilities);
  return 0;
}

int nvrtcGetCUBINSize(const char *program, size_t *size) { return get_size(program, false, size); }
int nvrtcGetCUBIN(const char *program, char *code) { return get_code(program, false, code); }
int nvrtcGetPTXSize(const char *program, size_t *size) { return get_size(program, true, size); }
int nvrtcGetPTX(const char *program, char *code) { return get_code(program, true, code); }

#endif

int RTC(CompileProgram)(char *program, int count, const char **options) {
  for (int i = 0; i < count; i++) {
    if (!strstr(options[i], "-arch")) continue;
    const char *architecture = strchr(options[i], '=') + 1;
    snprintf(program, SIZE, "%d.%d %s", MAJOR, MINOR, architecture);
    return !knows(architecture);
  }
  return 1;
}
