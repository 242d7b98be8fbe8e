/* NVRTC and hipRTC have one interface under two sets of names. Neither needs a GPU. */
#ifndef SUMAC_RUNTIME_RTC_H
#define SUMAC_RUNTIME_RTC_H

#include "runtime/device.h"

typedef struct {
  char name[128];             /* With its version. */
  const char *const *options; /* Up to a NULL. */
  char architecture[96];      /* The option that names it. */

  const char *(*describe_error)(int result);
  int (*create)(void **program, const char *text, const char *name, int num_headers, const char **texts,
                const char **names);
  int (*destroy)(void **program);
  int (*compile)(void *program, int num_options, const char **options);
  int (*get_log_size)(void *program, size_t *size);
  int (*get_log)(void *program, char *log);
  int (*get_code_size)(void *program, size_t *size);
  int (*get_code)(void *program, char *code);
} SumacRtc;

SumacStatus sumac_rtc_compile(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target,
                              const SumacSource *source, SumacCompilation *result);

#endif
