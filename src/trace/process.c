/* Reads the program's memory by way of the kernel, which reports a bad address where a load would crash. */
#define _GNU_SOURCE
#include "trace/process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* System calls are made directly, since a sanitizer's wrappers would object to memory that has been freed. */

static bool read_through_pipe(int count, const struct iovec *ranges, char *bytes) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return false;
  bool is_whole = true;
  for (int i = 0; is_whole && i < count; bytes += ranges[i++].iov_len) {
    const long size = (long)ranges[i].iov_len;
    is_whole = syscall(SYS_write, ends[1], ranges[i].iov_base, size) == size && read(ends[0], bytes, size) == size;
  }
  close(ends[0]);
  close(ends[1]);
  return is_whole;
}

bool trace_read_ranges(int count, const struct iovec *ranges, void *bytes) {
  enum { MOST_AT_ONCE = 1024 };
  const int old_errno = errno;
  bool is_whole = true;
  for (int first = 0; is_whole && first < count; first += MOST_AT_ONCE) {
    const int batch = count - first < MOST_AT_ONCE ? count - first : MOST_AT_ONCE;
    struct iovec all = {bytes, 0};
    for (int i = 0; i < batch; i++) all.iov_len += ranges[first + i].iov_len;
    const long size = syscall(SYS_process_vm_readv, (long)getpid(), &all, 1L, ranges + first, (long)batch, 0L);
    /* Some containers forbid that call, and emulators lack it. */
    is_whole =
        size < 0 && errno != EFAULT ? read_through_pipe(batch, ranges + first, bytes) : size == (long)all.iov_len;
    bytes = (char *)bytes + all.iov_len;
  }
  errno = old_errno;
  return is_whole;
}

static bool is_system_file(const char *path) {
  static const char *const prefixes[] = {"libc.so",  "libc-2.", "libm.so",  "libm-2.",      "libmvec",
                                         "ld-linux", "libimf.", "libasan.", "libclang_rt.", NULL};
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  for (const char *const *prefix = prefixes; *prefix; prefix++)
    if (strncmp(name, *prefix, strlen(*prefix)) == 0) return true;
  return false;
}

static int add_segments(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  Segments *segments = context;
  Segment *at = realloc(segments->at, ((size_t)segments->count + object->dlpi_phnum + 1) * sizeof *at);
  if (!at) return 1;
  segments->at = at;
  const bool is_system = is_system_file(object->dlpi_name);
  uint64_t dynamic = 0;
  for (int i = 0; i < object->dlpi_phnum; i++)
    if (object->dlpi_phdr[i].p_type == PT_DYNAMIC) dynamic = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
  /* What is read-only after relocation lies within a writable segment, and so must be found first. */
  for (int pass = 0; pass < 2; pass++)
    for (const ElfW(Phdr) *header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; header++)
      if (header->p_type == (pass == 0 ? PT_GNU_RELRO : PT_LOAD))
        at[segments->count++] = (Segment){.start = object->dlpi_addr + header->p_vaddr,
                                          .size = header->p_memsz,
                                          .base = object->dlpi_addr,
                                          .dynamic = dynamic,
                                          .file = object->dlpi_name,
                                          .is_system = is_system,
                                          .is_loader = strstr(object->dlpi_name, "/ld-linux"),
                                          .is_code = pass == 1 && (header->p_flags & (PF_X | PF_W)) == PF_X,
                                          .is_constant = pass == 0 || !(header->p_flags & PF_W)};
  return 0;
}

bool trace_list_segments(Segments *segments) { return dl_iterate_phdr(add_segments, segments) == 0; }

const Segment *trace_find_segment(const Segments *segments, uint64_t address) {
  for (int i = 0; i < segments->count; i++)
    if (address - segments->at[i].start < segments->at[i].size) return &segments->at[i];
  return NULL;
}

static int has_module(struct dl_phdr_info *object, size_t size, void *module) {
  (void)size;
  return object->dlpi_tls_modid == *(uint64_t *)module;
}

uint64_t trace_find_thread_local(uint64_t module, uint64_t offset) {
  uint64_t index[2] = {module, offset};
  void *(*find)(uint64_t *);
  *(void **)&find = dlsym(RTLD_DEFAULT, "__tls_get_addr");
  return find && module && dl_iterate_phdr(has_module, &module) ? (uintptr_t)find(index) : 0;
}
