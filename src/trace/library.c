/* Functions that are known by name rather than interpreted: those of the C library, and those that end a path. */
#define _GNU_SOURCE
#include "trace/machine.h"

#include <dlfcn.h>
#include <math.h>

typedef struct Call Call;
typedef struct {
  const char *name;
  void (*apply)(Tracer *t, const Call *call, Vector *reals, Word *integer); /* It sets one of the results, or none. */
  int variant;
} Function;

struct Call {
  Instruction common;
  const Function *function;
  int size, num_lanes; /* Of its reals. */
};

static Word integer_word(const Tracer *t, int i) { return trace_registers(t)->integers[t->front_end->arguments[i]]; }
static uint64_t integer_argument(Tracer *t, int i) { return trace_fix(t, integer_word(t, i)); }

static SumacNode real_argument(Tracer *t, const Call *call, int i, int lane) {
  return trace_real(t, trace_lane(&trace_registers(t)->vectors[i], call->size, lane), call->size);
}

static void apply_operation(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  (void)integer;
  const SumacOperation operation = call->function->variant;
  for (int lane = 0; lane < call->num_lanes; lane++) {
    const SumacNode a = real_argument(t, call, 0, lane);
    const SumacNode b = operation >= SUMAC_OP_ADD ? real_argument(t, call, 1, lane) : SUMAC_NO_NODE;
    const SumacNode c = operation >= SUMAC_OP_FMA ? real_argument(t, call, 2, lane) : SUMAC_NO_NODE;
    trace_set_lane(reals, call->size, lane, trace_from_real(t, trace_ternary(t, operation, a, b, c), call->size));
  }
}

static void store_real(Tracer *t, const Call *call, uint64_t address, SumacNode node) {
  trace_store(t, address, call->size, trace_from_real(t, node, call->size).at);
}

enum { SINCOS, MODF, FDIM, LDEXP, LROUND, LRINT };
static void apply_composite(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  const SumacNode x = real_argument(t, call, 0, 0);
  SumacNode result;
  switch (call->function->variant) {
  case SINCOS: {
    const uint64_t sine = integer_argument(t, 0), cosine = integer_argument(t, 1);
    store_real(t, call, sine, trace_unary(t, SUMAC_OP_SIN, x));
    store_real(t, call, cosine, trace_unary(t, SUMAC_OP_COS, x));
    return;
  }
  case MODF: {
    const SumacNode whole = trace_unary(t, SUMAC_OP_TRUNC, x), rest = trace_binary(t, SUMAC_OP_SUBTRACT, x, whole);
    store_real(t, call, integer_argument(t, 0), whole);
    result = trace_ternary(t, SUMAC_OP_SELECT, trace_binary(t, SUMAC_OP_EQUAL, x, whole), SUMAC_ZERO, rest);
    result = trace_binary(t, SUMAC_OP_COPYSIGN, result, x);
    break;
  }
  case FDIM: {
    const SumacNode y = real_argument(t, call, 1, 0), difference = trace_binary(t, SUMAC_OP_SUBTRACT, x, y);
    result = trace_ternary(t, SUMAC_OP_SELECT, trace_binary(t, SUMAC_OP_LESS_EQUAL, x, y), SUMAC_ZERO, difference);
    break;
  }
  case LDEXP: {
    const double factor = ldexp(1, (int)trace_signed(trace_fix(t, trace_cut(integer_word(t, 0), 4)), 4));
    if (!isnormal(factor)) trace_escape(t, "it scales by a power of two that is no double");
    result = trace_binary(t, SUMAC_OP_MULTIPLY, x, trace_constant(t, factor));
    break;
  }
  default: { /* C leaves open what these give for a number that is out of range. */
    const SumacNode whole = trace_unary(t, call->function->variant == LROUND ? SUMAC_OP_ROUND : SUMAC_OP_RINT, x);
    const SumacNode magnitude = trace_unary(t, SUMAC_OP_FABS, whole), limit = trace_constant(t, 0x1p63);
    const Condition fits = trace_decide(t, trace_compare(t, magnitude, limit, IS_LESS));
    if (fits == NEVER) trace_escape(t, "it rounds a number that no integer can hold");
    if (fits != ALWAYS) trace_fork(t, fits);
    result = trace_ternary(t, SUMAC_OP_SELECT, trace_binary(t, SUMAC_OP_LESS, magnitude, limit), whole, SUMAC_ZERO);
    *integer = trace_from_whole(t, result, FORMAT_SIGNED + 8);
    return;
  }
  }
  trace_set_lane(reals, call->size, 0, trace_from_real(t, result, call->size));
}

enum { ISNAN, ISINF, ISFINITE, FPCLASSIFY };
static void classify(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  (void)reals;
  const SumacNode x = real_argument(t, call, 0, 0), magnitude = trace_unary(t, SUMAC_OP_FABS, x);
  const SumacNode infinity = trace_constant(t, INFINITY);
  const Condition is_nan = trace_compare(t, magnitude, infinity, IS_UNORDERED);
  const Condition is_infinite = trace_compare(t, magnitude, infinity, IS_EQUAL);
  const Word one = trace_known(1), zero = trace_known(0);
  Word word;
  switch (call->function->variant) {
  case ISNAN: word = trace_select(t, is_nan, one, zero); break;
  case ISINF:
    word = trace_select(t, is_infinite, trace_select(t, trace_is_negative(t, x), trace_known(UINT32_MAX), one), zero);
    break;
  case ISFINITE: word = trace_select(t, trace_or(t, is_nan, is_infinite), zero, one); break;
  default: {
    const Condition is_small =
        trace_compare(t, magnitude, trace_constant(t, call->size == 8 ? 0x1p-1022 : 0x1p-126), IS_LESS);
    word = trace_select(t, is_small, trace_known(FP_SUBNORMAL), trace_known(FP_NORMAL));
    word = trace_select(t, trace_compare(t, x, SUMAC_ZERO, IS_EQUAL), trace_known(FP_ZERO), word);
    word = trace_select(t, is_nan, trace_known(FP_NAN), trace_select(t, is_infinite, trace_known(FP_INFINITE), word));
  }
  }
  trace_copy(integer->at, word.at, 4);
}

enum { SETS = 1, CHECKS = 2 };
static void fill_memory(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  (void)reals;
  const bool sets = call->function->variant & SETS;
  const uint64_t to = integer_argument(t, 0), from = sets ? to : integer_argument(t, 1), size = integer_argument(t, 2);
  if (call->function->variant & CHECKS && size > integer_argument(t, 3)) trace_escape(t, "it overflows a buffer");
  Vector piece;
  for (int i = 0; i < TRACE_COUNT(piece.at); i++) piece.at[i] = integer_word(t, 1).at[0];
  for (uint64_t done = 0, count; done < size; done += count) {
    count = SUMAC_MIN(size - done, (uint64_t)TRACE_COUNT(piece.at));
    const uint64_t offset = to > from ? size - done - count : done;
    trace_spend(t, 1);
    if (!sets) trace_load(t, from + offset, (int)count, piece.at);
    trace_store(t, to + offset, (int)count, piece.at);
  }
  *integer = trace_known(to);
}

static int byte_at(Tracer *t, uint64_t address) {
  trace_spend(t, 1);
  return (int)trace_fix(t, trace_load_word(t, address, 1));
}

enum { HAS_LIMIT = 1, ENDS_AT_ZERO = 2 };
static void compare_memory(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  (void)reals;
  const uint64_t a = integer_argument(t, 0), b = integer_argument(t, 1);
  const uint64_t limit = call->function->variant & HAS_LIMIT ? integer_argument(t, 2) : UINT64_MAX;
  int difference = 0;
  for (uint64_t i = 0; i < limit && !difference; i++) {
    const int byte = byte_at(t, a + i);
    difference = byte - byte_at(t, b + i);
    if (!byte && call->function->variant & ENDS_AT_ZERO) break;
  }
  trace_copy(integer->at, trace_known((uint64_t)difference).at, 4);
}

static void measure_string(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  (void)call, (void)reals;
  const uint64_t start = integer_argument(t, 0);
  uint64_t length = 0;
  while (byte_at(t, start + length)) length++;
  *integer = trace_known(length);
}

static void take_magnitude(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  (void)reals;
  const int size = call->function->variant;
  trace_copy(integer->at, trace_magnitude(t, size, integer_word(t, 0)).at, size);
}

static void find_thread_local(Tracer *t, const Call *call, Vector *reals, Word *integer) {
  (void)call, (void)reals;
  const uint64_t index = integer_argument(t, 0), module = trace_fix(t, trace_load_word(t, index, 8));
  const uint64_t address = trace_find_thread_local(module, trace_fix(t, trace_load_word(t, index + 8, 8)));
  if (!address) trace_escape(t, "it reads a thread-local variable of no library");
  trace_thread_pointer(t);
  *integer = trace_known(address);
}

#define OPERATION(operation, name) {#name, apply_operation, SUMAC_OP_##operation},
/* Each of these also has a form for floats, whose name ends in f. */
static const Function real_functions[] = {SUMAC_UNARY_FUNCTIONS(OPERATION) SUMAC_BINARY_FUNCTIONS(OPERATION)
                                              OPERATION(FMA, fma)
                                                  OPERATION(RINT, nearbyint){"sincos", apply_composite, SINCOS},
                                          {"modf", apply_composite, MODF},
                                          {"fdim", apply_composite, FDIM},
                                          {"ldexp", apply_composite, LDEXP},
                                          {"scalbn", apply_composite, LDEXP},
                                          {"lround", apply_composite, LROUND},
                                          {"llround", apply_composite, LROUND},
                                          {"lrint", apply_composite, LRINT},
                                          {"llrint", apply_composite, LRINT},
                                          {"isnan", classify, ISNAN},
                                          {"__isnan", classify, ISNAN},
                                          {"isinf", classify, ISINF},
                                          {"__isinf", classify, ISINF},
                                          {"finite", classify, ISFINITE},
                                          {"__finite", classify, ISFINITE},
                                          {"__fpclassify", classify, FPCLASSIFY}};

/* glibc's memcpy() may be its memmove(). */
static const Function other_functions[] = {{"memmove", fill_memory, 0},
                                           {"memcpy", fill_memory, 0},
                                           {"memset", fill_memory, SETS},
                                           {"__memmove_chk", fill_memory, CHECKS},
                                           {"__memcpy_chk", fill_memory, CHECKS},
                                           {"__memset_chk", fill_memory, SETS | CHECKS},
                                           {"memcmp", compare_memory, HAS_LIMIT},
                                           {"bcmp", compare_memory, HAS_LIMIT},
                                           {"strcmp", compare_memory, ENDS_AT_ZERO},
                                           {"strncmp", compare_memory, HAS_LIMIT | ENDS_AT_ZERO},
                                           {"strlen", measure_string, 0},
                                           {"abs", take_magnitude, 4},
                                           {"labs", take_magnitude, 8},
                                           {"llabs", take_magnitude, 8},
                                           {"__tls_get_addr", find_thread_local, 0}};

/* The starts of names of functions outside the C library that throw, report or print. Following them would only find
 * their first side effect, after guarding much that is of no concern. */
static const char *const stops[] = {"PetscError",
                                    "PetscPrintf",
                                    "PetscFPrintf",
                                    "PetscSynchronized",
                                    "PetscInfo_",
                                    "PetscAbort",
                                    "MPI_",
                                    "PMPI_",
                                    "__cxa_",
                                    "_Unwind_",
                                    "_ZSt9terminate",
                                    "_ZNSo",
                                    "_ZStls",
                                    "_ZSt16__ostream_insert",
                                    "_Znw",
                                    "_Zna",
                                    "_gfortran_st",
                                    "_gfortran_error_stop",
                                    "_gfortran_runtime_error",
                                    "_gfortran_os_error",
                                    "_gfortran_abort"};

static void execute_call(Tracer *t, const Instruction *instruction) {
  const Call *call = (const Call *)instruction;
  const FrontEnd *abi = t->front_end;
  Registers *registers = trace_registers(t);
  const bool pops = abi->link_register < 0;
  const uint64_t pointer = trace_fix(t, registers->integers[abi->stack_pointer]);
  const uint64_t caller = trace_fix(t, pops ? trace_load_word(t, pointer, 8) : registers->integers[abi->link_register]);
  const Word undefined = trace_undefined(UNINITIALIZED, 8);
  Word integer = undefined;
  Vector reals;
  for (int i = 0; i < 8; i++) reals.words[i] = undefined;
  call->function->apply(t, call, &reals, &integer);

  trace_spend(t, 4);
  for (int r = 0; r < 32; r++) {
    if (!(abi->saved_integers >> r & 1)) registers->integers[r] = undefined;
    /* clang counts on __tls_get_addr() to keep the vectors of AVX-512. */
    if (call->function->apply == find_thread_local && r >= 16) continue;
    for (int i = (int)(abi->saved_doubles >> r & 1); i < 8; i++) registers->vectors[r].words[i] = undefined;
  }
  registers->flags = undefined;
  registers->vectors[0] = reals;
  registers->integers[abi->result] = integer;
  registers->integers[abi->stack_pointer] = trace_known(pointer + (pops ? 8 : 0));
  trace_return(t, caller);
}

static Instruction *make_call(Tracer *t, const Function *function, int size, int num_lanes) {
  Call *call = trace_allocate(t, sizeof *call);
  *call = (Call){{.flow = FLOW_RETURN, .execute = execute_call}, function, size, num_lanes};
  return &call->common;
}

/* libmvec's names are such as _ZGVdN4v_sin, for four lanes. Their lanes fill one register, or half of one. */
static Instruction *find_by_name(Tracer *t, const char *name) {
  const bool is_vector = strncmp(name, "_ZGV", 4) == 0 && name[4] && name[5] == 'N' && strchr(name + 5, '_');
  const long num_lanes = is_vector ? strtol(name + 6, NULL, 10) : 1;
  if (is_vector) name = strchr(name + 5, '_') + 1;
  for (const Function *function = real_functions; function < real_functions + TRACE_COUNT(real_functions); function++) {
    const size_t length = strlen(function->name);
    if (strncmp(name, function->name, length) != 0 || (name[length] && strcmp(name + length, "f") != 0)) continue;
    const int size = name[length] ? 4 : 8;
    if (!is_vector || (function->apply == apply_operation && num_lanes * size <= 64))
      return make_call(t, function, size, (int)num_lanes);
  }
  for (int i = 0; i < TRACE_COUNT(other_functions); i++)
    if (strcmp(name, other_functions[i].name) == 0) return make_call(t, &other_functions[i], 0, 0);
  return NULL;
}

static bool is_at(void *library, const char *name, const char *suffix, uint64_t address, char found[32]) {
  snprintf(found, 32, "%s%s", name, suffix);
  return (uintptr_t)dlsym(library, found) == address;
}

/* An indirect function has no symbol at the address that it resolved to, so dladdr() alone would not do. */
static Instruction *find_by_address(Tracer *t, const Segment *segment, uint64_t address) {
  void *library = dlopen(segment->file, RTLD_LAZY | RTLD_NOLOAD);
  char name[32];
  bool is_found = false;
  for (int i = 0; library && !is_found && i < TRACE_COUNT(other_functions); i++)
    is_found = is_at(library, other_functions[i].name, "", address, name);
  for (int i = 0; library && !is_found && i < 2 * TRACE_COUNT(real_functions); i++)
    is_found = is_at(library, real_functions[i / 2].name, i % 2 ? "f" : "", address, name);
  if (library) dlclose(library);
  Dl_info info;
  if (is_found) return find_by_name(t, name);
  const bool has_name = dladdr(trace_pointer(address), &info) && info.dli_sname;
  return trace_stop(t, "it calls %s", has_name ? info.dli_sname : "a function of the C library");
}

Instruction *trace_find_library_function(Tracer *t, uint64_t address, const char *name) {
  const Segment *segment = trace_find_segment(&t->segments, address);
  /* The loader's other ways to a thread-local variable are short, and are interpreted. */
  if (!name && segment && segment->is_loader)
    return address == (uintptr_t)dlsym(RTLD_DEFAULT, "__tls_get_addr") ? find_by_name(t, "__tls_get_addr") : NULL;
  if (!name) return trace_is_system(segment) ? find_by_address(t, segment, address) : NULL;

  if (strstr(name, "__throw_") || strcmp(name, "__cxa_allocate_exception") == 0)
    return trace_stop(t, "it throws an exception");
  if (strcmp(name, "__cxa_guard_acquire") == 0) return trace_stop(t, "it initializes a static variable");
  if (strcmp(name, "__assert_fail") == 0) return trace_stop(t, "it fails an assertion");
  for (int i = 0; i < TRACE_COUNT(stops); i++)
    if (strncmp(name, stops[i], strlen(stops[i])) == 0) return trace_stop(t, "it calls %s", name);
  if (!trace_is_system(segment)) return NULL;
  Instruction *call = find_by_name(t, name);
  return call ? call : trace_stop(t, "it calls %s", name);
}
