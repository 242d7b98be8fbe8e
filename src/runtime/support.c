#include "runtime/support.h"

#include "runtime/device.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <sumac/private/pages.h>
#include <sys/mman.h>
#include <unistd.h>

void sumac_set_error(SumacDevice device, const char *format, ...) {
  char message[sizeof device->error]; /* An argument may be the old message. */
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(device->error, message, sizeof message);
}

void SumacAdviseHugePages(void *memory, size_t bytes) {
  const size_t page = 2 << 20, skipped = -(uintptr_t)memory % page;
  if (memory && bytes >= 4 * page)
    (void)madvise((char *)memory + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
}

void *sumac_host_allocate(SumacDevice device, SumacSize count, size_t size) {
  void *memory = calloc((size_t)SUMAC_MAX(count, 1), size);
  if (!memory) sumac_set_error(device, "the host has no memory left for %.0f bytes", (double)count * (double)size);
  SumacAdviseHugePages(memory, (size_t)SUMAC_MAX(count, 1) * size);
  return memory;
}

void sumac_free_scoped(void *address_of_pointer) {
  void *pointer;
  memcpy(&pointer, address_of_pointer, sizeof pointer);
  free(pointer);
}

SumacStatus sumac_text_begin(SumacDevice device, SumacText *text) {
  sumac_text_free(text);
  text->stream = open_memstream(&text->bytes, &text->size);
  SUMAC_CHECK(text->stream, device, SUMAC_ERROR_MEMORY, "the host has no memory left for a text");
  return SUMAC_SUCCESS;
}

SumacStatus sumac_text_finish(SumacDevice device, SumacText *text) {
  const bool written = !ferror(text->stream), closed = fclose(text->stream) == 0;
  text->stream = NULL;
  SUMAC_CHECK(written && closed && text->bytes, device, SUMAC_ERROR_MEMORY, "the host has no memory left for a text");
  return SUMAC_SUCCESS;
}

void sumac_text_free(SumacText *text) {
  if (text->stream) fclose(text->stream);
  free(text->bytes);
  *text = (SumacText){0};
}

char *sumac_text_take(SumacText *text) {
  char *bytes = text->bytes;
  text->bytes = NULL;
  return bytes;
}

static SumacStatus read_all(SumacDevice device, int descriptor, const char *path, size_t limit, SumacText *text) {
  SUMAC_TRY(sumac_text_begin(device, text));
  char block[16384];
  size_t total = 0;
  for (ssize_t count; (count = read(descriptor, block, sizeof block)) != 0;) {
    if (count < 0 && errno == EINTR) continue;
    SUMAC_CHECK(count > 0, device, SUMAC_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    total += (size_t)count;
    SUMAC_CHECK(total <= limit, device, SUMAC_ERROR_UNSUPPORTED, "%s is longer than the limit of %zu bytes", path,
                limit);
    fwrite(block, 1, (size_t)count, text->stream);
  }
  return sumac_text_finish(device, text);
}

SumacStatus sumac_read_file(SumacDevice device, int descriptor, const char *path, size_t limit, SumacText *text) {
  SUMAC_CHECK(descriptor >= 0, device, SUMAC_ERROR_FILE, "cannot open %s: %s", path, strerror(errno));
  const SumacStatus status = read_all(device, descriptor, path, limit, text);
  close(descriptor);
  return status;
}

bool sumac_write_file(int descriptor, const void *bytes, size_t size) {
  if (descriptor < 0) return false;
  FILE *file = fdopen(descriptor, "wb");
  if (!file) {
    close(descriptor);
    return false;
  }
  const bool written = fwrite(bytes, 1, size, file) == size;
  return fclose(file) == 0 && written;
}

SumacHash sumac_hash(SumacHash seed, const void *bytes, size_t size) {
  const SumacHash prime = (SumacHash)1 << 88 | 0x13b;
  for (size_t i = 0; i < size; i++) seed = (seed ^ ((const unsigned char *)bytes)[i]) * prime;
  return seed;
}

SumacHash sumac_hash_string(SumacHash seed, const char *string) { return sumac_hash(seed, string, strlen(string) + 1); }

void sumac_write_number(SumacReal number, FILE *out) {
  int exponent;
  const double mantissa = ldexp(frexp(fabs(number), &exponent), 53);
  fputs(signbit(number) ? "-" : "", out);
  if (isnormal(mantissa))
    fprintf(out, "0x%" PRIx64 "p%d", (uint64_t)mantissa, exponent - 53);
  else
    fputs(number == 0 ? "0.0" : isnan(number) ? "NAN" : "INFINITY", out);
}

void sumac_write_list_entry(SumacReal number, FILE *out) {
  sumac_write_number(number + 0.0, out);
  fputc(',', out);
}
