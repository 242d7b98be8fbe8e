/* The instructions of AArch64 that branch, or that set or read flags. */
#include "trace/aarch64/aarch64.h"

static void do_nothing(Tracer *t, const Arm *a) { (void)t, (void)a; }
static void jump(Tracer *t, const Arm *a) { trace_jump(t, trace_fix(t, arm_get(t, a, 0, 0))); }
static void branch(Tracer *t, const Arm *a) { trace_branch(t, arm_condition(t, a->variant)); }

static void call(Tracer *t, const Arm *a) {
  const uint64_t target = trace_fix(t, arm_get(t, a, 0, 0));
  trace_registers(t)->integers[LINK] = trace_known(a->common.address + 4);
  trace_call(t, target);
}

static void leave_function(Tracer *t, const Arm *a) {
  trace_return(t, trace_fix(t, a->count ? arm_get(t, a, 0, 0) : trace_registers(t)->integers[LINK]));
}

/* The variant is 1 if it branches where the register, or the one bit of it that is named, is zero. */
static void branch_on_bits(Tracer *t, const Arm *a) {
  const int size = arm_size(a);
  const uint64_t bits = a->count == 3 ? UINT64_C(1) << a->operands[1].value % 64 : UINT64_MAX;
  const Word word = arm_get(t, a, 0, 0), zero = trace_known(0);
  const Condition is_set =
      bits == trace_sign_bit(size)
          ? trace_holds(t, INT_LESS, size, word, zero)
          : trace_not(t,
                      trace_holds(t, INT_EQUAL, size, trace_integer(t, INT_AND, size, word, trace_known(bits)), zero));
  trace_branch(t, a->variant ? trace_not(t, is_set) : is_set);
}

static Word flags_of(Tracer *t, IntegerOperation operation, int size, Word first, Word second) {
  if (operation == INT_ADD && trace_is_known(second) && trace_bits(second) % trace_sign_bit(size) != 0)
    return trace_flags(t, INT_SUBTRACT, size, first, trace_known(-trace_bits(second)));
  Word flags = trace_flags(t, operation, size, first, second);
  if (operation != INT_SUBTRACT)
    flags.at[FLAG_CARRY] = trace_cell_of_condition(t, trace_not(t, trace_condition(t, flags.at[FLAG_CARRY])));
  return flags;
}

enum { INVERTS = 64, NEGATES = 128 };
static void operate(Tracer *t, const Arm *a) {
  const IntegerOperation operation = a->variant % INVERTS;
  const Word first = a->variant & NEGATES ? trace_known(0) : arm_get(t, a, 1, 0);
  Word second = arm_get(t, a, a->count - 1, 0);
  if (a->variant & INVERTS) second = trace_invert(t, arm_size(a), second);
  trace_registers(t)->flags = flags_of(t, operation, arm_size(a), first, second);
  arm_put(t, &a->operands[0], trace_integer(t, operation, arm_size(a), first, second));
}

static void compare(Tracer *t, const Arm *a) {
  const Word first = arm_get(t, a, 0, 0), flags = flags_of(t, a->variant, arm_size(a), first, arm_get(t, a, 1, 0));
  if (a->count == 4)
    arm_put_flags_if(t, a, flags);
  else
    trace_registers(t)->flags = flags;
}

/* A subtraction adds the inverse. */
static void operate_with_carry(Tracer *t, const Arm *a) {
  const int size = arm_size(a);
  const Word first = a->count == 3 ? arm_get(t, a, 1, 0) : trace_known(0), last = arm_get(t, a, a->count - 1, 0);
  const Word sum = trace_integer(t, INT_ADD, size, first, a->variant ? trace_invert(t, size, last) : last);
  const Word carry = {{trace_cell_of_condition(t, trace_not(t, trace_flag(t, FLAG_CARRY)))}};
  arm_put(t, &a->operands[0], trace_integer(t, INT_ADD, size, sum, carry));
}

/* The second source is inverted or incremented, or both to negate it. The forms with fewer sources, such as cinc and
 * cset, change their one source or zero where the condition does hold. */
enum { INCREMENTS = 1 };
static void choose(Tracer *t, const Arm *a) {
  const int size = arm_size(a);
  const Condition holds = trace_decide(t, arm_condition(t, a->operands[a->count - 1].value));
  const Word kept = a->count > 2 ? arm_get(t, a, 1, 0) : trace_known(0);
  Word changed = a->count == 4 ? arm_get(t, a, 2, 0) : kept;
  if (a->variant & INVERTS) changed = trace_invert(t, size, changed);
  if (a->variant & INCREMENTS) changed = trace_integer(t, INT_ADD, size, changed, trace_known(1));
  arm_put(t, &a->operands[0],
          a->count == 4 ? trace_select(t, holds, kept, changed) : trace_select(t, holds, changed, kept));
}

static void read_system_register(Tracer *t, const Arm *a) {
  arm_put(t, &a->operands[0], trace_known(trace_thread_pointer(t)));
}

const Meaning arm_control_meanings[] = {
    {"b br", jump},
    {"b.", branch},
    {"bl blr", call},
    {"ret", leave_function},
    {"cbz tbz", branch_on_bits, 1},
    {"cbnz tbnz", branch_on_bits, 0},
    {"adds", operate, INT_ADD},
    {"subs", operate, INT_SUBTRACT},
    {"negs", operate, INT_SUBTRACT + NEGATES},
    {"ands", operate, INT_AND},
    {"bics", operate, INT_AND + INVERTS},
    {"cmp ccmp", compare, INT_SUBTRACT},
    {"cmn ccmn", compare, INT_ADD},
    {"tst", compare, INT_AND},
    {"adc", operate_with_carry},
    {"sbc ngc", operate_with_carry, INVERTS},
    {"csel fcsel", choose},
    {"csinc cinc cset", choose, INCREMENTS},
    {"csinv cinv csetm", choose, INVERTS},
    {"csneg cneg", choose, INVERTS + INCREMENTS},
    {"mrs", read_system_register},
    /* The signing of a return address and its check cancel. */
    {"nop hint bti paciasp autiasp pacibsp autibsp xpaclri prfm prfum dmb", do_nothing, IGNORES_OPERANDS},
    {0}};
