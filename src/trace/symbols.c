/* The program's dynamic symbols. A slot that the loader has not yet bound is looked up in the libraries' own tables,
 * since dlsym() would run the resolver of an indirect function, which may be the application's code. */
#define _GNU_SOURCE
#include "trace/process.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef struct {
  const Elf64_Sym *symbols;
  const char *strings;
  const uint32_t *gnu_hash, *hash;
  const uint16_t *versions;
  const Elf64_Rela *slots;
  size_t num_slots;
} Tables;

static Tables find_tables(const Segment *segment) {
  Tables tables = {0};
  for (const Elf64_Dyn *entry = trace_pointer(segment->dynamic); entry && entry->d_tag != DT_NULL; entry++) {
    /* The loader relocates these entries unless the section is read-only. */
    const uint64_t value = entry->d_un.d_val;
    const void *table = trace_pointer(value < segment->base ? segment->base + value : value);
    if (entry->d_tag == DT_SYMTAB) tables.symbols = table;
    if (entry->d_tag == DT_STRTAB) tables.strings = table;
    if (entry->d_tag == DT_GNU_HASH) tables.gnu_hash = table;
    if (entry->d_tag == DT_HASH) tables.hash = table;
    if (entry->d_tag == DT_VERSYM) tables.versions = table;
    if (entry->d_tag == DT_JMPREL) tables.slots = table;
    if (entry->d_tag == DT_PLTRELSZ) tables.num_slots = value / sizeof(Elf64_Rela);
  }
  return tables.symbols && tables.strings ? tables : (Tables){0};
}

/* The definitions of a name. */
typedef struct {
  const char *name;
  int count;
  uint64_t address;
  bool is_indirect, has_versions; /* Whether any is an indirect function, or is not its library's default version. */
} Definitions;

static void consider(const Segment *segment, const Tables *tables, uint32_t index, Definitions *found) {
  const Elf64_Sym *symbol = &tables->symbols[index];
  if (symbol->st_shndx == SHN_UNDEF || strcmp(tables->strings + symbol->st_name, found->name) != 0) return;
  if (found->count++ == 0) found->address = segment->base + symbol->st_value;
  found->is_indirect |= ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
  found->has_versions |= tables->versions && tables->versions[index] & 0x8000;
}

static void search_file(const Segment *segment, Definitions *found) {
  const Tables tables = find_tables(segment);
  if (tables.gnu_hash && tables.gnu_hash[0]) {
    const uint32_t num_buckets = tables.gnu_hash[0], first = tables.gnu_hash[1];
    const uint32_t *buckets = tables.gnu_hash + 4 + 2 * tables.gnu_hash[2], *chains = buckets + num_buckets;
    uint32_t hash = 5381;
    for (const char *c = found->name; *c; c++) hash = 33 * hash + (unsigned char)*c;
    for (uint32_t i = buckets[hash % num_buckets]; i && i >= first; i = chains[i - first] & 1 ? 0 : i + 1)
      if ((chains[i - first] | 1) == (hash | 1)) consider(segment, &tables, i, found);
  } else if (tables.hash)
    for (uint32_t i = 1; i < tables.hash[1]; i++) consider(segment, &tables, i, found);
}

static uint64_t look_up(const char *file, const char *name) {
  void *handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return 0;
  const uint64_t address = (uintptr_t)dlsym(handle, name);
  dlclose(handle);
  return address;
}

static void resolve(const Segments *segments, const Segment *caller, Binding *binding) {
  Definitions found = {.name = binding->name};
  bool is_all_system = true;
  for (int i = 0; i < segments->count; i++) {
    const Segment *segment = &segments->at[i];
    if (i > 0 && segment->dynamic == segment[-1].dynamic) continue;
    const int count = found.count;
    search_file(segment, &found);
    if (found.count > count) is_all_system &= trace_is_system(segment);
  }
  if (found.count == 1 || is_all_system) {
    binding->target = found.address;
    binding->is_resolver = found.is_indirect;
  } else if (!found.is_indirect && !found.has_versions) {
    /* The loader looks among the global symbols first, and then in the caller and what that needs. */
    binding->target = look_up(NULL, binding->name);
    if (!binding->target) binding->target = look_up(caller->file, binding->name);
  }
}

bool trace_bind(const Segments *segments, uint64_t slot, Binding *binding) {
  const Segment *segment = trace_find_segment(segments, slot);
  if (!segment) return false;
  const Tables tables = find_tables(segment);
  const Elf64_Rela *relocation = NULL;
  for (size_t i = 0; tables.slots && i < tables.num_slots && !relocation; i++)
    if (segment->base + tables.slots[i].r_offset == slot) relocation = &tables.slots[i];
  if (!relocation || !ELF64_R_SYM(relocation->r_info)) return false;
  const Elf64_Sym *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];
  *binding = (Binding){.name = tables.strings + symbol->st_name};
  if (!trace_read_ranges(1, &(struct iovec){trace_pointer(slot), 8}, &binding->content)) return false;

  /* A slot that is not bound points into its own file, at code that calls the loader. */
  const Segment *target = trace_find_segment(segments, binding->content);
  const bool is_own = symbol->st_shndx != SHN_UNDEF && binding->content == segment->base + symbol->st_value;
  if (!target || target->dynamic != segment->dynamic || is_own)
    binding->target = binding->content;
  else
    resolve(segments, segment, binding);
  return true;
}
