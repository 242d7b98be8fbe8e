#include "runtime/binary.h"

#include "runtime/device.h"

/* A record is this header, in the machine's byte order, and then the code. */
typedef struct {
  char magic[8];
  uint64_t size;
  SumacHash key, checksum; /* The checksum covers the key and the code. */
} RecordHeader;

static const char magic[8] = "sumac\0k1";

SumacBinary *sumac_binary_find(SumacDevice device, SumacHash key) {
  SumacBinary *binary = device->binaries;
  while (binary && binary->key != key) binary = binary->next;
  return binary;
}

SumacStatus sumac_binary_add(SumacDevice device, SumacHash key, size_t size, const void *code) {
  if (sumac_binary_find(device, key)) return SUMAC_SUCCESS;
  SumacBinary *binary = sumac_host_allocate(device, 1, sizeof *binary + size);
  if (!binary) return SUMAC_ERROR_MEMORY;
  binary->key = key;
  binary->size = size;
  memcpy(binary->code, code, size);
  binary->next = device->binaries;
  device->binaries = binary;
  return SUMAC_SUCCESS;
}

void sumac_binaries_free(SumacBinary *first) {
  while (first) {
    SumacBinary *next = first->next;
    free(first);
    first = next;
  }
}

void sumac_binary_write(SumacHash key, size_t size, const void *code, FILE *stream) {
  RecordHeader header = {.size = size, .key = key, .checksum = sumac_hash(key, code, size)};
  memcpy(header.magic, magic, sizeof magic);
  fwrite(&header, sizeof header, 1, stream);
  fwrite(code, 1, size, stream);
}

size_t sumac_binary_read(const char *bytes, size_t available, SumacHash *key, size_t *size, const char **code) {
  RecordHeader header;
  if (available < sizeof header) return 0;
  memcpy(&header, bytes, sizeof header);
  if (memcmp(header.magic, magic, sizeof magic) != 0 || header.size > available - sizeof header) return 0;
  *key = header.key;
  *size = header.size;
  *code = bytes + sizeof header;
  return sumac_hash(header.key, *code, *size) == header.checksum ? sizeof header + *size : 0;
}

SumacStatus SumacDeviceExportKernels(SumacDevice device, SumacSize *size, void **bytes) {
  SUMAC_SCOPED_TEXT text = {0};
  *size = 0;
  *bytes = NULL;
  SUMAC_TRY(sumac_text_begin(device, &text));
  for (const SumacBinary *binary = device->binaries; binary; binary = binary->next)
    sumac_binary_write(binary->key, binary->size, binary->code, text.stream);
  SUMAC_TRY(sumac_text_finish(device, &text));
  *size = (SumacSize)text.size;
  *bytes = sumac_text_take(&text);
  return SUMAC_SUCCESS;
}

SumacStatus SumacDeviceImportKernels(SumacDevice device, SumacSize size, const void *bytes) {
  SUMAC_CHECK_ARGUMENT(size == 0 || (size > 0 && bytes), device, "there are no %" PRId64 " bytes to import", size);
  for (size_t at = 0; at < (size_t)size;) {
    SumacHash key;
    size_t code_size;
    const char *code;
    const size_t length = sumac_binary_read((const char *)bytes + at, (size_t)size - at, &key, &code_size, &code);
    SUMAC_CHECK_ARGUMENT(length > 0, device, "the kernels to import are damaged at byte %zu. Export them again", at);
    SUMAC_TRY(sumac_binary_add(device, key, code_size, code));
    at += length;
  }
  return SUMAC_SUCCESS;
}
