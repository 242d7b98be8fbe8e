/* The notes are in MessagePack, where a key is followed at once by its value. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for memmem() */
#include "code_object.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  const unsigned char *at, *end;
} Bytes;

static Bytes find_segment(const void *code, Elf64_Word type, Elf64_Word flags) {
  const unsigned char *bytes = code;
  Elf64_Ehdr file;
  memcpy(&file, bytes, sizeof file);
  for (size_t i = 0; memcmp(bytes, ELFMAG, SELFMAG) == 0 && file.e_machine == EM_AMDGPU && i < file.e_phnum; i++) {
    Elf64_Phdr segment;
    memcpy(&segment, bytes + file.e_phoff + i * sizeof segment, sizeof segment);
    if (segment.p_type == type && (segment.p_flags & flags) == flags)
      return (Bytes){bytes + segment.p_offset, bytes + segment.p_offset + segment.p_filesz};
  }
  return (Bytes){bytes, bytes};
}

static bool skip_past(Bytes *notes, const char *text) {
  const unsigned char *found = memmem(notes->at, (size_t)(notes->end - notes->at), text, strlen(text));
  if (found) notes->at = found + strlen(text);
  return found;
}

/* A number below 128 is one byte. A larger one has a byte that says whether 1, 2 or 4 follow. */
static long read_number(const unsigned char *at) {
  enum { ONE_BYTE = 0xcc, FOUR_BYTES = 0xce };
  if (*at < ONE_BYTE || *at > FOUR_BYTES) return *at < 128 ? *at : -1;
  long number = 0;
  for (int i = 0; i < 1 << (*at - ONE_BYTE); i++) number = number * 256 + at[1 + i];
  return number;
}

static bool read_most(Bytes notes, const char *key, long *most) {
  *most = -1;
  while (skip_past(&notes, key))
    if (read_number(notes.at) > *most) *most = read_number(notes.at);
  return *most >= 0;
}

static void count_atomics(Bytes text, CodeObject *object) {
  enum { GLOBAL_MEMORY = 0x37, ADD_F64 = 79, SWAP_X2 = 97 };
  for (uint32_t word; text.at + sizeof word <= text.end; text.at += sizeof word) {
    memcpy(&word, text.at, sizeof word);
    object->hardware_adds += word >> 26 == GLOBAL_MEMORY && (word >> 18 & 0x7f) == ADD_F64;
    object->swaps += word >> 26 == GLOBAL_MEMORY && (word >> 18 & 0x7f) == SWAP_X2;
  }
}

bool code_object_read(const void *code, CodeObject *object) {
  const Bytes notes = find_segment(code, PT_NOTE, 0);
  Bytes name = notes;
  *object = (CodeObject){0};
  if (!skip_past(&name, "amdgcn-amd-amdhsa--")) return false;
  for (size_t i = 0; i + 1 < sizeof object->architecture && name.at + i < name.end && name.at[i] < 128; i++)
    object->architecture[i] = (char)name.at[i];
  count_atomics(find_segment(code, PT_LOAD, PF_X), object);
  return read_most(notes, ".wavefront_size", &object->lanes) &&
         read_most(notes, ".max_flat_workgroup_size", &object->threads) &&
         read_most(notes, ".group_segment_fixed_size", &object->lds_bytes) &&
         read_most(notes, ".private_segment_fixed_size", &object->scratch_bytes) &&
         read_most(notes, ".vgpr_count", &object->registers) &&
         read_most(notes, ".vgpr_spill_count", &object->spilled_vectors) &&
         read_most(notes, ".sgpr_spill_count", &object->spilled_scalars);
}

bool code_object_has_kernel(const void *code, const char *name) {
  Bytes notes = find_segment(code, PT_NOTE, 0);
  char descriptor[256];
  snprintf(descriptor, sizeof descriptor, "%s.kd", name);
  return skip_past(&notes, descriptor);
}
