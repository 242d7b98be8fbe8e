/* The loads and stores of AArch64. */
#include "trace/aarch64/aarch64.h"

/* Where an instruction accesses memory, and what becomes of its base register afterwards. */
typedef struct {
  uint64_t address, new_base;
  bool changes_base;
} Access;

static Access find_access(Tracer *t, const Arm *a) {
  if (!a->num_in_address) return (Access){.address = a->operands[a->count - 1].value};
  const int first = a->first_in_address;
  uint64_t address = trace_fix(t, arm_get(t, a, first, 0));
  if (a->num_in_address == 2) address += trace_fix(t, arm_get(t, a, first + 1, 0));
  if (first + a->num_in_address == a->count) return (Access){address, address, a->writes_back};
  return (Access){address, address + trace_fix(t, arm_get(t, a, a->count - 1, 0)), true};
}

static void finish_access(Tracer *t, const Arm *a, Access access) {
  if (access.changes_base) arm_put(t, &a->operands[a->first_in_address], trace_known(access.new_base));
}

/* For the next two the variant is the size in memory, if that is not the register's. It is negative to extend a sign.
 */
static int size_in_memory(const Arm *a) {
  return a->variant ? abs(a->variant) : arm_size(a) * a->operands[0].num_lanes;
}

static void load(Tracer *t, const Arm *a) {
  const Access access = find_access(t, a);
  const int size = size_in_memory(a);
  for (int i = 0; i < SUMAC_MAX(a->first_in_address, 1); i++) {
    Vector vector = {{0}};
    trace_load(t, access.address + i * size, size, vector.at);
    if (a->variant < 0) vector.words[0] = trace_extend(t, vector.words[0], size);
    arm_put_vector(t, &a->operands[i], &vector);
  }
  finish_access(t, a, access);
}

static void store(Tracer *t, const Arm *a) {
  const Access access = find_access(t, a);
  const int size = size_in_memory(a);
  for (int i = 0; i < a->first_in_address; i++) {
    const Vector vector = arm_get_vector(t, &a->operands[i]);
    trace_store(t, access.address + i * size, size, vector.at);
  }
  finish_access(t, a, access);
}

/* ld2 to ld4 and their stores interleave the elements of their registers, and ld1 has one register behind the other. */
enum { STORES = 1, INTERLEAVES = 2, REPLICATES = 4 };
static void transfer_list(Tracer *t, const Arm *a) {
  const Access access = find_access(t, a);
  Operand one = a->operands[0];
  const int size = one.element;
  for (int r = 0; r < one.num_registers; r++, one.number = (one.number + 1) % 32) {
    Vector vector = arm_get_vector(t, &one);
    for (int lane = 0; lane < one.num_lanes; lane++) {
      const int place = a->variant & REPLICATES    ? r
                        : a->variant & INTERLEAVES ? lane * one.num_registers + r
                                                   : r * one.num_lanes + lane;
      if (a->variant & STORES)
        trace_store(t, access.address + place * size, size, vector.at + (lane + SUMAC_MAX(one.lane, 0)) * size);
      else
        trace_load(t, access.address + place * size, size, vector.at + lane * size);
    }
    if (!(a->variant & STORES)) arm_put_vector(t, &one, &vector);
  }
  finish_access(t, a, access);
}

const Meaning arm_memory_meanings[] = {{"ldr ldur ldp ldnp ldar", load},
                                       {"ldrb ldurb ldarb", load, 1},
                                       {"ldrh ldurh ldarh", load, 2},
                                       {"ldrsb ldursb", load, -1},
                                       {"ldrsh ldursh", load, -2},
                                       {"ldrsw ldursw ldpsw", load, -4},
                                       {"str stur stp stnp", store},
                                       {"strb sturb", store, 1},
                                       {"strh sturh", store, 2},
                                       {"ld1", transfer_list},
                                       {"ld2 ld3 ld4", transfer_list, INTERLEAVES},
                                       {"ld1r ld2r ld3r ld4r", transfer_list, REPLICATES},
                                       {"st1", transfer_list, STORES},
                                       {"st2 st3 st4", transfer_list, STORES | INTERLEAVES},
                                       {0}};
