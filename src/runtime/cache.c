/* An entry is a file named <key>-<compiler>.sumac, with a record of the code and, if the compiler warned, one of its
 * warnings. It is written under a longer name and then renamed, so that no reader meets half of one. */
#include "runtime/cache.h"

#include "runtime/device.h"
#include "runtime/log.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 32, SUFFIX_AT = KEY_DIGITS + 1 + 16, NAME_SIZE = 80, DEFAULT_MEGABYTES = 256 };
#define SUFFIX ".sumac"

typedef struct {
  SumacDevice device;
  char path[SUMAC_PATH_SIZE];
  DIR *folder;
} Cache;

typedef struct {
  char name[NAME_SIZE];
  struct timespec used;
  off_t bytes;
} Entry;

static bool note_trouble(const Cache *cache, const char *what) {
  snprintf(cache->device->cache_trouble, sizeof cache->device->cache_trouble, "%.400s: %s", cache->path, what);
  return false;
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static bool find_path(char path[SUMAC_PATH_SIZE]) {
  const char *own = variable("SUMAC_CACHE_DIR"), *shared = variable("XDG_CACHE_HOME"), *home = variable("HOME");
  const char *base = own ? own : shared ? shared : home;
  snprintf(path, SUMAC_PATH_SIZE, "%s%s", base ? base : "~", own ? "" : shared ? "/sumac" : "/.cache/sumac");
  return base != NULL;
}

static void make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  mkdir(path, 0700);
}

/* An entry is code that this process will run, so only its own user and root may have been able to write it. */
static bool is_trusted(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool open_cache(Cache *cache, bool create) {
  if (!find_path(cache->path)) return note_trouble(cache, "HOME is not set");
  if (create) make_folders(cache->path);
  cache->folder = opendir(cache->path);
  if (!cache->folder) return !create && errno == ENOENT ? false : note_trouble(cache, strerror(errno));
  if (is_trusted(dirfd(cache->folder))) return true;
  closedir(cache->folder);
  return note_trouble(cache, "other users can write to it");
}

static void name_entry(SumacHash key, SumacHash compiler, char name[NAME_SIZE]) {
  snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64 "-%016" PRIx64 SUFFIX, (uint64_t)(key >> 64), (uint64_t)key,
           (uint64_t)(compiler >> 64 ^ compiler));
}

static bool take_entry(SumacDevice device, const SumacText *entry, SumacHash key) {
  SumacHash found;
  size_t size, warnings_size = 0;
  const char *code, *warnings = NULL;
  const size_t length = sumac_binary_read(entry->bytes, entry->size, &found, &size, &code);
  if (length == 0 || found != key) return false;
  if (length < entry->size &&
      sumac_binary_read(entry->bytes + length, entry->size - length, &found, &warnings_size, &warnings) == 0)
    return false;
  if (warnings) sumac_keep_warnings(device, warnings_size, warnings);
  return sumac_binary_add(device, key, size, code) == SUMAC_SUCCESS;
}

static bool fetch_entry(const Cache *cache, const char *name, SumacHash key) {
  const int descriptor = openat(dirfd(cache->folder), name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (descriptor < 0) return false;
  if (!is_trusted(descriptor)) {
    close(descriptor);
    return false;
  }
  futimens(descriptor, NULL);
  SUMAC_SCOPED_TEXT entry = {0};
  return sumac_read_file(cache->device, descriptor, name, (size_t)1 << 30, &entry) == SUMAC_SUCCESS &&
         take_entry(cache->device, &entry, key);
}

void sumac_cache_fetch(SumacDevice device, SumacHash key, const SumacHash *compiler) {
  Cache cache = {.device = device};
  char name[NAME_SIZE];
  if (!open_cache(&cache, false)) return;
  name_entry(key, compiler ? *compiler : 0, name);
  if (compiler) fetch_entry(&cache, name, key);
  for (const struct dirent *file; !compiler && (file = readdir(cache.folder));)
    if (strncmp(file->d_name, name, KEY_DIGITS) == 0 && fetch_entry(&cache, file->d_name, key)) break;
  closedir(cache.folder);
}

static bool write_entry(const Cache *cache, const SumacBinary *binary, SumacHash compiler, const char *warnings) {
  SUMAC_SCOPED_TEXT record = {0};
  if (sumac_text_begin(cache->device, &record) != SUMAC_SUCCESS) return false;
  sumac_binary_write(binary->key, binary->size, binary->code, record.stream);
  if (*warnings) sumac_binary_write(0, strlen(warnings), warnings, record.stream);
  if (sumac_text_finish(cache->device, &record) != SUMAC_SUCCESS) return false;

  char name[NAME_SIZE], partial[SUMAC_PATH_SIZE + NAME_SIZE + 8];
  name_entry(binary->key, compiler, name);
  snprintf(partial, sizeof partial, "%s/%s.XXXXXX", cache->path, name);
  const int descriptor = mkstemp(partial);
  if (descriptor < 0) return note_trouble(cache, strerror(errno));
  fchmod(descriptor, 0644); /* The folder decides who may read. */
  if (sumac_write_file(descriptor, record.bytes, record.size) &&
      renameat(AT_FDCWD, partial, dirfd(cache->folder), name) == 0)
    return true;
  note_trouble(cache, strerror(errno));
  unlink(partial);
  return false;
}

/* Half-written files count too, so that those of killed runs go in time. Nothing else in the folder is touched. */
static bool is_entry(const char *name) {
  return strlen(name) < NAME_SIZE && strspn(name, "0123456789abcdef-") == SUFFIX_AT &&
         strncmp(name + SUFFIX_AT, SUFFIX, strlen(SUFFIX)) == 0;
}

static int newest_first(const void *a, const void *b) {
  const struct timespec x = ((const Entry *)a)->used, y = ((const Entry *)b)->used;
  if (x.tv_sec != y.tv_sec) return x.tv_sec > y.tv_sec ? -1 : 1;
  return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

static SumacSize limit_in_bytes(const Cache *cache) {
  const char *text = variable("SUMAC_CACHE_MEGABYTES");
  char *end = NULL;
  const long megabytes = text ? strtol(text, &end, 10) : DEFAULT_MEGABYTES;
  if (!text || (!*end && megabytes >= 0 && megabytes <= INT32_MAX)) return (SumacSize)megabytes << 20;
  note_trouble(cache, "SUMAC_CACHE_MEGABYTES is not a whole number, so the default holds");
  return (SumacSize)DEFAULT_MEGABYTES << 20;
}

static void evict_least_recently_used(const Cache *cache) {
  SUMAC_SCOPED_TEXT list = {0};
  if (sumac_text_begin(cache->device, &list) != SUMAC_SUCCESS) return;
  for (const struct dirent *file; (file = readdir(cache->folder));) {
    struct stat status;
    if (!is_entry(file->d_name) || fstatat(dirfd(cache->folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW)) continue;
    Entry entry = {.used = status.st_mtim, .bytes = status.st_size};
    memcpy(entry.name, file->d_name, strlen(file->d_name));
    fwrite(&entry, sizeof entry, 1, list.stream);
  }
  if (sumac_text_finish(cache->device, &list) != SUMAC_SUCCESS) return;

  Entry *entries = (void *)list.bytes;
  const size_t count = list.size / sizeof *entries;
  qsort(entries, count, sizeof *entries, newest_first);
  SumacSize room = limit_in_bytes(cache);
  for (size_t i = 0; i < count; i++) {
    room -= entries[i].bytes;
    if (room < 0) unlinkat(dirfd(cache->folder), entries[i].name, 0);
  }
}

void sumac_cache_store(SumacDevice device, const SumacBinary *binary, SumacHash compiler, const char *warnings) {
  Cache cache = {.device = device};
  if (!open_cache(&cache, true)) return;
  if (write_entry(&cache, binary, compiler, warnings)) evict_least_recently_used(&cache);
  closedir(cache.folder);
}
