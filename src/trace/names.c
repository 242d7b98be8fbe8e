/* The names of functions, for messages. Most pointwise functions are static, so only their file on disk has the name.
 */
#define _GNU_SOURCE
#include "trace/process.h"

#include <sumac/private/trace.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

static bool read_at(int file, uint64_t offset, size_t size, void *bytes) {
  return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int file, const Elf64_Ehdr *header, unsigned number, Elf64_Shdr *section) {
  return number < header->e_shnum &&
         read_at(file, header->e_shoff + number * sizeof *section, sizeof *section, section);
}

/* Returns the place of the name among the table's strings, or 0. */
static uint32_t find_symbol(int file, const Elf64_Shdr *table, uint64_t value) {
  enum { CHUNK = 512 };
  Elf64_Sym symbols[CHUNK];
  for (uint64_t done = 0; done < table->sh_size; done += sizeof symbols) {
    const size_t size = table->sh_size - done < sizeof symbols ? table->sh_size - done : sizeof symbols;
    if (!read_at(file, table->sh_offset + done, size, symbols)) break;
    for (size_t i = 0; i < size / sizeof *symbols; i++)
      if (symbols[i].st_value == value && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC) return symbols[i].st_name;
  }
  return 0;
}

static bool read_name(int file, uint64_t value, size_t size, char *name) {
  Elf64_Ehdr header;
  Elf64_Shdr table = {0}, strings;
  if (!read_at(file, 0, sizeof header, &header)) return false;
  for (unsigned i = 0; table.sh_type != SHT_SYMTAB; i++)
    if (!read_section(file, &header, i, &table)) return false;
  const uint32_t place = find_symbol(file, &table, value);
  if (place == 0 || !read_section(file, &header, table.sh_link, &strings)) return false;
  memset(name, 0, size);
  return pread(file, name, size - 1, (off_t)(strings.sh_offset + place)) > 0;
}

void SumacTraceGetName(void (*function)(void), size_t size, char *name) {
  const uint64_t address = (uintptr_t)function;
  struct link_map *object;
  Dl_info info;
  if (!dladdr1(trace_pointer(address), &info, (void **)&object, RTLD_DL_LINKMAP)) {
    snprintf(name, size, "%p", trace_pointer(address));
    return;
  }
  if (info.dli_sname && (uintptr_t)info.dli_saddr == address) {
    snprintf(name, size, "%s", info.dli_sname);
    return;
  }
  const int file = open(*object->l_name ? object->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (!read_name(file, address - object->l_addr, size, name)) {
    const char *slash = strrchr(info.dli_fname, '/');
    snprintf(name, size, "%s+%#" PRIx64, slash ? slash + 1 : info.dli_fname, address - object->l_addr);
  }
  if (file >= 0) close(file);
}
