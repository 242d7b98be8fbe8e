/* Turns what Capstone decodes into the front end's own instructions. */
#include "trace/aarch64/aarch64.h"

#include <capstone/capstone.h>

static const Meaning *find_meaning(const char *name, size_t length) {
  static const Meaning *const tables[] = {arm_memory_meanings, arm_integer_meanings, arm_control_meanings,
                                          arm_real_meanings, arm_shuffle_meanings};
  for (int i = 0; i < TRACE_COUNT(tables); i++)
    for (const Meaning *meaning = tables[i]; meaning->mnemonics; meaning++)
      for (const char *word = meaning->mnemonics; word; word = strchr(word, ' ')) {
        word += *word == ' ';
        if (*word == *name && strncmp(word, name, length) == 0 && (!word[length] || word[length] == ' '))
          return meaning;
      }
  return NULL;
}

static Flow flow_of(const char *name) {
  if (strcmp(name, "b") == 0 || strcmp(name, "br") == 0) return FLOW_JUMP;
  if (strcmp(name, "bl") == 0 || strcmp(name, "blr") == 0) return FLOW_CALL;
  if (strncmp(name, "ret", 3) == 0) return FLOW_RETURN;
  const bool tests = strcmp(name + 1, "bz") == 0 || strcmp(name + 1, "bnz") == 0;
  return tests || strncmp(name, "b.", 2) == 0 ? FLOW_BRANCH : FLOW_NEXT;
}

static void execute(Tracer *t, const Instruction *instruction) {
  const Arm *a = (const Arm *)instruction;
  trace_spend(t, a->operands[0].num_lanes / 2);
  a->meaning->execute(t, a);
}

static bool has_half_floats(const Arm *a) {
  const bool is_real = *a->mnemonic == 'f' || strstr(a->mnemonic, "cvtf");
  for (int i = 0; is_real && i < a->count; i++)
    if (a->operands[i].place == IN_VECTOR && a->operands[i].element < 4) return true;
  return false;
}

static bool translate(const char *operands, Arm *a) {
  const size_t length = strcspn(a->mnemonic, ".");
  const char *condition = a->mnemonic[length] ? a->mnemonic + length + 1 : NULL;
  a->meaning = find_meaning(a->mnemonic, condition ? length + 1 : length);
  if (!a->meaning) return false;
  a->variant = condition ? arm_parse_condition(condition) : a->meaning->variant;
  if (a->meaning->variant == IGNORES_OPERANDS) return true;
  if ((condition && a->variant < 0) || !arm_parse(operands, a) || has_half_floats(a)) return false;
  a->is_upper = a->mnemonic[length - 1] == '2';
  a->common.flow = flow_of(a->mnemonic);
  if (a->common.flow != FLOW_NEXT && a->count > 0 && a->operands[a->count - 1].place == IMMEDIATE)
    a->common.target = a->operands[a->count - 1].value;
  return true;
}

static Instruction *decode(Tracer *t, uint64_t address, const uint8_t *bytes, int size) {
  if (!t->decoder) {
    csh *handle = trace_allocate(t, sizeof *handle);
    if (cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, handle) != CS_ERR_OK)
      trace_refuse(t, "Capstone was built without AArch64");
    t->decoder = handle;
  }
  Arm *a = trace_allocate(t, sizeof *a);
  cs_insn *given;
  if (address % 4 || size < 4 || cs_disasm(*(csh *)t->decoder, bytes, 4, address, 1, &given) != 1) return NULL;
  a->common = (Instruction){.length = 4, .execute = execute};
  snprintf(a->mnemonic, sizeof a->mnemonic, "%.15s", given->mnemonic);
  const bool is_known = translate(given->op_str, a);
  cs_free(given, 1);
  if (strcmp(a->mnemonic, "brk") == 0) return trace_stop(t, "it traps");
  return is_known ? &a->common : trace_stop(t, "it has the unknown instruction %s", a->mnemonic);
}

static void release(Tracer *t) { cs_close(t->decoder); }

/* A stub is adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; br x17, and may follow bti c. */
static uint64_t find_slot(Tracer *t, uint64_t address, const uint8_t *bytes, int size) {
  (void)t;
  uint32_t words[6] = {0};
  memcpy(words, bytes, SUMAC_MIN((size_t)size, sizeof words));
  const uint32_t *stub = words + (words[0] == 0xd503245f);
  if ((stub[0] & 0x9f00001f) != 0x90000010 || (stub[1] & 0xffc003ff) != 0xf9400211 ||
      (stub[2] & 0xffc003ff) != 0x91000210 || (stub[3] != 0xd61f0220 && stub[4] != 0xd61f0220))
    return 0;
  const uint64_t pages = (stub[0] >> 5 & 0x7ffff) << 2 | (stub[0] >> 29 & 3),
                 own_page = (address + 4 * (stub - words)) / 4096;
  return 4096 * (own_page + (pages ^ 0x100000) - 0x100000) + 8 * (uint64_t)(stub[1] >> 10 & 0xfff);
}

const FrontEnd trace_aarch64 = {.decode = decode,
                                .find_slot = find_slot,
                                .release = release,
                                .num_arguments = 8,
                                .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
                                .result = 0,
                                .stack_pointer = SP,
                                .link_register = LINK,
                                .saved_integers = 0x3ff80000,
                                .saved_doubles = 0xff00};
