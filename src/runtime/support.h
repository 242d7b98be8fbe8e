/* Errors, host memory and files, for all of the core. */
#ifndef SUMAC_RUNTIME_SUPPORT_H
#define SUMAC_RUNTIME_SUPPORT_H

#include <sumac/device.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void sumac_set_error(SumacDevice device, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Records a message on the device, and is `status`. */
#define SUMAC_ERROR(device, status, ...) (sumac_set_error(device, __VA_ARGS__), status)

#define SUMAC_TRY(call)                                                                                                \
  do {                                                                                                                 \
    const SumacStatus status_ = (call);                                                                                \
    if (status_ != SUMAC_SUCCESS) return status_;                                                                      \
  } while (0)

#define SUMAC_CHECK(condition, device, status, ...)                                                                    \
  do {                                                                                                                 \
    if (!(condition)) return SUMAC_ERROR(device, status, __VA_ARGS__);                                                 \
  } while (0)

#define SUMAC_CHECK_ARGUMENT(condition, device, ...) SUMAC_CHECK(condition, device, SUMAC_ERROR_ARGUMENT, __VA_ARGS__)

#define SUMAC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SUMAC_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline SumacSize sumac_divide_up(SumacSize a, SumacSize b) { return (a + b - 1) / b; }

static inline int sumac_power(int base, int exponent) {
  int result = 1;
  for (int i = 0; i < exponent; i++) result *= base;
  return result;
}

/* Returns `count` zeroed items, or records the failure and returns NULL. */
void *sumac_host_allocate(SumacDevice device, SumacSize count, size_t size);

#define SUMAC_NEW(device, count, pointer)                                                                              \
  do {                                                                                                                 \
    (pointer) = sumac_host_allocate(device, count, sizeof *(pointer)); /* NOLINT(bugprone-sizeof-expression) */        \
    if (!(pointer)) return SUMAC_ERROR_MEMORY;                                                                         \
  } while (0)

/* Marks a local pointer that is freed on every way out of its scope. */
void sumac_free_scoped(void *address_of_pointer);
#define SUMAC_SCOPED __attribute__((cleanup(sumac_free_scoped)))

/* Bytes that are written through `stream`. After sumac_text_finish() they are in `bytes`, with a 0 behind them. */
typedef struct {
  FILE *stream;
  char *bytes;
  size_t size;
} SumacText;

SumacStatus sumac_text_begin(SumacDevice device, SumacText *text);
SumacStatus sumac_text_finish(SumacDevice device, SumacText *text);
void sumac_text_free(SumacText *text);
#define SUMAC_SCOPED_TEXT __attribute__((cleanup(sumac_text_free))) SumacText

/* Hands the finished bytes to the caller, who frees them. */
char *sumac_text_take(SumacText *text);

/* Prints a number as C, exactly and whatever the locale. The second puts a comma behind it. */
void sumac_write_number(SumacReal number, FILE *out);
void sumac_write_list_entry(SumacReal number, FILE *out);

/* Reads all of an open file, and closes it. A negative `descriptor` is reported by errno. */
SumacStatus sumac_read_file(SumacDevice device, int descriptor, const char *path, size_t limit, SumacText *text);

/* Writes to an open file, and closes it. On failure errno has the cause. */
bool sumac_write_file(int descriptor, const void *bytes, size_t size);

/* 128-bit FNV-1a. It tells sources apart and finds damage. It is no defence against forgery. */
__extension__ typedef unsigned __int128 SumacHash;
SumacHash sumac_hash(SumacHash seed, const void *bytes, size_t size);
SumacHash sumac_hash_string(SumacHash seed, const char *string);
#define SUMAC_HASH_SEED ((SumacHash)0x6c62272e07bb0142U << 64 | 0x62b821756295c58dU)

#endif
