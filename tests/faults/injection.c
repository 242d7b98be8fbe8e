#include "injection.h"

#include "operator/operator.h"
#include "runtime/device.h"

#include <execinfo.h>
#include <pthread.h>

/* Declares the linker's two names for a function, and begins that which gets the libraries' calls. */
#define WRAP(Result, name, ...)                                                                                        \
  Result __real_##name(__VA_ARGS__);                                                                                   \
  Result __wrap_##name(__VA_ARGS__);                                                                                   \
  Result __wrap_##name(__VA_ARGS__)

enum { MOST_HELD = 1 << 14, MOST_CHAINS = 1 << 14, MOST_TEXTS = 16, CHAIN_LENGTH = 7 };

static struct {
  unsigned kinds;
  int countdown;
  bool with_repeats, compiler_fails;
  Fault struck;
  int num_chains;
  void *chains[MOST_CHAINS][CHAIN_LENGTH];
} plan;

char injection_place[256];
bool injection_spares_diagonals;

static struct {
  const void *pointer;
  size_t size;
} held[MOST_HELD];
static int num_held;
static size_t bytes_held, peak;

/* Compilers run on threads of their own, which allocate too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void Unlock(const int *unused) {
  (void)unused;
  pthread_mutex_unlock(&lock);
}
#define LOCK_SCOPE __attribute__((cleanup(Unlock), unused)) const int locked = pthread_mutex_lock(&lock)

static void Hold(const void *pointer, size_t size) {
  LOCK_SCOPE;
  if (num_held == MOST_HELD) abort();
  if (!pointer) return;
  held[num_held].pointer = pointer;
  held[num_held++].size = size;
  bytes_held += size;
  peak = PetscMax(peak, bytes_held);
}

static void Release(const void *pointer) {
  LOCK_SCOPE;
  int i = num_held - 1;

  while (i >= 0 && held[i].pointer != pointer) i--;
  if (i < 0) return;
  bytes_held -= held[i].size;
  held[i] = held[--num_held];
}

static bool IsRepeat(void) {
  void **chain = memset(plan.chains[plan.num_chains], 0, sizeof *plan.chains);

  (void)backtrace(chain, CHAIN_LENGTH);
  for (int i = 0; i < plan.num_chains; i++)
    if (memcmp(plan.chains[i], chain, sizeof *plan.chains) == 0) return true;
  if (++plan.num_chains == MOST_CHAINS) abort();
  return false;
}

static bool Strikes(Fault fault, const char place[]) {
  LOCK_SCOPE;
  if (!(plan.kinds >> fault & 1) || (!plan.with_repeats && IsRepeat()) || plan.countdown-- > 0) return false;
  plan.kinds = 0;
  plan.struck = fault;
  (void)snprintf(injection_place, sizeof injection_place, "%s", place);
  return true;
}

void InjectionArm(unsigned kinds, int number, bool with_repeats) {
  plan.kinds = kinds;
  plan.countdown = number;
  plan.with_repeats = with_repeats;
  plan.struck = NUM_FAULTS;
  plan.num_chains = 0;
  injection_place[0] = '\0';
}

Fault InjectionDisarm(void) {
  plan.kinds = 0;
  plan.compiler_fails = false;
  return plan.struck;
}

int InjectionCountHeld(void) { return num_held; }

size_t InjectionTakePeak(void) {
  const size_t bytes = peak;

  peak = bytes_held;
  return bytes;
}

WRAP(PetscErrorCode, OperatorApply, Operator *op, SumacAction action, SumacMode mode, Vec in, Vec out) {
  const unsigned paused = injection_spares_diagonals && action == SUMAC_DIAGONAL ? plan.kinds : 0;

  plan.kinds &= ~paused;
  const PetscErrorCode code = __real_OperatorApply(op, action, mode, in, out);
  plan.kinds |= paused;
  return code;
}

/* The C library */

WRAP(void *, calloc, size_t count, size_t size) {
  void *memory = Strikes(FAULT_CORE_MEMORY, "calloc()") ? NULL : __real_calloc(count, size);

  Hold(memory, count * size);
  return memory;
}

WRAP(void *, malloc, size_t size) {
  void *memory = Strikes(FAULT_CORE_MEMORY, "malloc()") ? NULL : __real_malloc(size);

  Hold(memory, size);
  return memory;
}

WRAP(void *, realloc, void *old, size_t size) {
  if (Strikes(FAULT_CORE_MEMORY, "realloc()")) return NULL;
  Release(old);
  void *memory = __real_realloc(old, size);
  Hold(memory, size);
  return memory;
}

WRAP(void, free, void *memory) {
  Release(memory);
  __real_free(memory);
}

/* A text's bytes become the caller's when its stream is closed. */
static _Thread_local struct {
  FILE *stream;
  char **bytes;
} texts[MOST_TEXTS];

WRAP(FILE *, open_memstream, char **bytes, size_t *size) {
  int i = 0;

  if (Strikes(FAULT_CORE_MEMORY, "open_memstream()")) return NULL;
  while (texts[i].stream)
    if (++i == MOST_TEXTS) abort();
  texts[i].bytes = bytes;
  Hold(texts[i].stream = __real_open_memstream(bytes, size), 0);
  return texts[i].stream;
}

WRAP(int, fclose, FILE *stream) {
  int i = 0;

  while (i < MOST_TEXTS && texts[i].stream != stream) i++;
  Release(stream);
  const int result = __real_fclose(stream);
  if (i == MOST_TEXTS) return result;
  texts[i].stream = NULL;
  Hold(*texts[i].bytes, 0);
  return result;
}

/* PETSc's allocator, which is told the file that calls it */

static __typeof__(PetscTrMalloc) petsc_malloc;
static __typeof__(PetscTrRealloc) petsc_realloc;
static __typeof__(PetscTrFree) petsc_free;

static bool IsPlugins(const char file[]) { return file && strstr(file, "petsc-plugin/"); }

static PetscErrorCode Refuse(size_t size, int line, const char function[], const char file[]) {
  char place[256];

  /* The ranks do not agree on the small allocations that this file makes. */
  if (size == 0 || !IsPlugins(file) || strstr(file, "/sys/objects.c")) return 0;
  (void)snprintf(place, sizeof place, "%s:%d", strstr(file, "petsc-plugin/"), line);
  if (!Strikes(FAULT_PLUGIN_MEMORY, place)) return 0;
  PetscFunctionBeginUser; /* In a debugging build, an error takes one function off PETSc's stack. */
  return PetscError(PETSC_COMM_SELF, line, function, file, PETSC_ERR_MEM, PETSC_ERROR_INITIAL, "injected: no memory");
}

static PetscErrorCode Allocate(size_t size, PetscBool clear, int line, const char function[], const char file[],
                               void **memory) {
  PetscErrorCode code = Refuse(size, line, function, file);

  if (!code) code = petsc_malloc(size, clear, line, function, file, memory);
  if (!code && IsPlugins(file)) Hold(*memory, size);
  return code;
}

static PetscErrorCode Reallocate(size_t size, int line, const char function[], const char file[], void **memory) {
  PetscErrorCode code = Refuse(size, line, function, file);

  if (code) return code;
  Release(*memory);
  code = petsc_realloc(size, line, function, file, memory);
  if (IsPlugins(file)) Hold(*memory, size);
  return code;
}

static PetscErrorCode Free(void *memory, int line, const char function[], const char file[]) {
  Release(memory);
  return petsc_free(memory, line, function, file);
}

void InjectionStart(void) {
  petsc_malloc = PetscTrMalloc, petsc_realloc = PetscTrRealloc, petsc_free = PetscTrFree;
  PetscTrMalloc = Allocate, PetscTrRealloc = Reallocate, PetscTrFree = Free;
}

/* The compilers. A kernel that is to fail is first kept from being found in the cache. */

WRAP(void, sumac_cache_fetch, SumacDevice device, SumacHash key, const SumacHash *compiler) {
  plan.compiler_fails |= Strikes(FAULT_COMPILE, "a compiler");
  if (!plan.compiler_fails) __real_sumac_cache_fetch(device, key, compiler);
}

WRAP(SumacStatus, sumac_source_write, SumacDevice device, const SumacSource *source, char folder[SUMAC_PATH_SIZE]) {
  SUMAC_CHECK(!plan.compiler_fails, device, SUMAC_ERROR_COMPILE, "injected: no compiler");
  return __real_sumac_source_write(device, source, folder);
}

struct SumacRtc;
WRAP(SumacStatus, sumac_rtc_compile, SumacDevice device, const struct SumacRtc *rtc, const SumacTarget *target,
     const SumacSource *source, SumacCompilation *result) {
  SUMAC_CHECK(!plan.compiler_fails, device, SUMAC_ERROR_COMPILE, "injected: no compiler");
  return __real_sumac_rtc_compile(device, rtc, target, source, result);
}

/* The runtimes */

typedef struct {
  SumacRuntime faulty; /* First, so that a device's pointer to it leads to the other. */
  const SumacRuntime *real;
} Runtime;

static const SumacRuntime *RealOf(SumacDevice device) { return ((const Runtime *)device->runtime)->real; }

static SumacStatus AllocateOnDevice(SumacDevice device, size_t bytes, void **memory) {
  SUMAC_CHECK(!Strikes(FAULT_DEVICE_MEMORY, "the device's memory"), device, SUMAC_ERROR_MEMORY, "injected: no memory");
  SUMAC_TRY(RealOf(device)->allocate(device, bytes, memory));
  Hold(*memory, bytes);
  return SUMAC_SUCCESS;
}

static void FreeOnDevice(SumacDevice device, void *memory) {
  Release(memory);
  RealOf(device)->free(device, memory);
}

static SumacStatus Load(SumacDevice device, size_t size, const void *code, void **module) {
  SUMAC_CHECK(!Strikes(FAULT_COMPILE, "a loader"), device, SUMAC_ERROR_DEVICE, "injected: no loader");
  SUMAC_TRY(RealOf(device)->load(device, size, code, module));
  Hold(*module, 0);
  return SUMAC_SUCCESS;
}

static void Unload(SumacDevice device, void *module) {
  Release(module);
  RealOf(device)->unload(device, module);
}

static SumacStatus Launch(SumacDevice device, void *kernel, SumacGrid grid, void **arguments) {
  SUMAC_CHECK(!Strikes(FAULT_LAUNCH, "a launch"), device, SUMAC_ERROR_DEVICE, "injected: no launch");
  return RealOf(device)->launch(device, kernel, grid, arguments);
}

static SumacStatus Copy(SumacDevice device, SumacDirection direction, size_t bytes, const void *from, void *to) {
  SUMAC_CHECK(!Strikes(FAULT_LAUNCH, "a copy"), device, SUMAC_ERROR_DEVICE, "injected: no copy");
  return RealOf(device)->copy(device, direction, bytes, from, to);
}

WRAP(SumacStatus, SumacDeviceCreate, SumacBackend backend, int ordinal, SumacDevice *device) {
  static Runtime runtimes[SUMAC_BACKEND_HIP + 1];
  Runtime *runtime = &runtimes[backend];

  SUMAC_TRY(__real_SumacDeviceCreate(backend, ordinal, device));
  *runtime = (Runtime){*(*device)->runtime, (*device)->runtime};
  runtime->faulty.allocate = AllocateOnDevice;
  runtime->faulty.free = FreeOnDevice;
  runtime->faulty.load = Load;
  runtime->faulty.unload = Unload;
  runtime->faulty.launch = Launch;
  runtime->faulty.copy = Copy;
  (*device)->runtime = &runtime->faulty;
  return SUMAC_SUCCESS;
}
