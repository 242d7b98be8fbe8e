/* Turns what Zydis decodes into the front end's own instructions. */
#include "trace/x86/x86.h"

#include <Zydis/Zydis.h>
#include <stdatomic.h>

/* Returns the place of `word` among those of a list, or -1. */
static int find_word(const char *list, const char *word) {
  for (int i = 0; *list; i++) {
    const size_t length = strcspn(list, " ");
    if (strncmp(list, word, length) == 0 && !word[length]) return i;
    list += length + (list[length] == ' ');
  }
  return -1;
}

static bool match_pattern(const char *pattern, const char *name, X86 *x) {
  for (; *pattern && *pattern != ' '; pattern++, name++) {
    const char *letter = *name ? strchr("bwdq", *name) : NULL;
    if (*pattern == '?') return (x->variant = find_word("o no b nb z nz be nbe s ns p np l nl le nle", name)) >= 0;
    if (*pattern == '%') {
      const int form = find_word("ps pd ss sd", name);
      x->element = form % 2 ? 8 : 4;
      x->is_scalar = form >= 2;
      return form >= 0;
    }
    if (*pattern == '#' && letter)
      x->element = *letter == 'b' ? 1 : *letter == 'w' ? 2 : *letter == 'd' ? 4 : 8;
    else if (*pattern != *name)
      return false;
  }
  return !*name;
}

static bool match(const Meaning *meaning, const char *name, X86 *x) {
  for (const char *pattern = meaning->mnemonics; pattern; pattern = strchr(pattern, ' ')) {
    pattern += *pattern == ' ';
    x->variant = meaning->variant;
    x->element = meaning->element;
    x->is_scalar = false;
    if (match_pattern(pattern, name, x)) return true;
  }
  return false;
}

/* movsd and cmpsd name instructions on strings too, so those on vectors have tables of their own. */
static const Meaning *find_meaning(ZydisMnemonic mnemonic, bool is_vector, X86 *x) {
  static const Meaning *const tables[2][6] = {
      {x86_integer_meanings},
      {x86_move_meanings, x86_real_meanings, x86_shuffle_meanings, x86_packed_meanings, x86_mask_meanings}};
  static const Meaning *_Atomic found[2][ZYDIS_MNEMONIC_MAX_VALUE + 1];
  const char *name = x->mnemonic + (*x->mnemonic == 'v');
  const Meaning *meaning = found[is_vector][mnemonic];
  if (meaning) return match(meaning, name, x) ? meaning : NULL;
  for (const Meaning *const *table = tables[is_vector]; *table; table++)
    for (meaning = *table; meaning->mnemonics; meaning++) {
      if (!match(meaning, name, x)) continue;
      found[is_vector][mnemonic] = meaning;
      return meaning;
    }
  return NULL;
}

static bool convert_register(ZydisRegister name, Operand *operand) {
  const ZydisRegisterClass class = ZydisRegisterGetClass(name);
  operand->size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8;
  operand->number = (uint8_t)ZydisRegisterGetId(name);
  if (class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM || class == ZYDIS_REGCLASS_ZMM)
    operand->place = IN_VECTOR;
  else if (class == ZYDIS_REGCLASS_MASK)
    operand->place = IN_MASK;
  else if (class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64) {
    operand->place = IN_INTEGER;
    operand->number = (int)ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) - ZYDIS_REGISTER_RAX;
    operand->offset = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
  } else
    return false;
  return true;
}

static bool convert_operand(const ZydisDecodedOperand *given, uint64_t next, Operand *operand) {
  if (given->type == ZYDIS_OPERAND_TYPE_REGISTER) return convert_register(given->reg.value, operand);
  if (given->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    *operand =
        (Operand){.place = IMMEDIATE, .size = 8, .value = given->imm.value.u + (given->imm.is_relative ? next : 0)};
    return true;
  }
  if (given->type != ZYDIS_OPERAND_TYPE_MEMORY || given->mem.segment == ZYDIS_REGISTER_GS) return false;
  const bool is_relative = given->mem.base == ZYDIS_REGISTER_RIP;
  Operand base = {.number = NO_REGISTER}, index = base;
  if (given->mem.base && !is_relative && !convert_register(given->mem.base, &base)) return false;
  if (given->mem.index && !convert_register(given->mem.index, &index)) return false;
  *operand = (Operand){.place = IN_MEMORY,
                       .size = given->size / 8,
                       .base = base.number,
                       .index = index.number,
                       .scale = given->mem.scale,
                       .is_thread_local = given->mem.segment == ZYDIS_REGISTER_FS,
                       .value = (uint64_t)given->mem.disp.value + (is_relative ? next : 0)};
  return operand->size <= 64;
}

static bool convert_operands(const ZydisDecodedInstruction *given, const ZydisDecodedOperand *operands, uint64_t next,
                             X86 *x, bool *is_vector) {
  for (int i = 0; i < given->operand_count_visible; i++) {
    Operand operand = {0};
    if (operands[i].encoding == ZYDIS_OPERAND_ENCODING_MASK) continue;
    if (!convert_operand(&operands[i], next, &operand)) return false;
    *is_vector |= operand.place == IN_VECTOR || operand.place == IN_MASK;
    if (*is_vector && operand.place == IMMEDIATE) {
      x->has_immediate = true;
      x->immediate = (int)(operand.value & 255);
    } else if (x->count < TRACE_COUNT(x->operands))
      x->operands[x->count++] = operand;
    else
      return false;
  }
  return true;
}

static Flow flow_of(const ZydisDecodedInstruction *given) {
  switch (given->meta.category) {
  case ZYDIS_CATEGORY_COND_BR: return FLOW_BRANCH;
  case ZYDIS_CATEGORY_UNCOND_BR: return FLOW_JUMP;
  case ZYDIS_CATEGORY_CALL: return FLOW_CALL;
  case ZYDIS_CATEGORY_RET: return FLOW_RETURN;
  default: return FLOW_NEXT;
  }
}

static void execute(Tracer *t, const Instruction *instruction) {
  const X86 *x = (const X86 *)instruction;
  if (x->element) trace_spend(t, *x->mnemonic == 'k' ? 4 * x->element : x86_count_lanes(x) / 2);
  x->meaning->execute(t, x);
}

static bool is_plain(const ZydisDecodedInstruction *given) {
  const ZydisInstructionAttributes odd = ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_REPNE;
  const bool has_own_rounding = given->avx.rounding.mode > ZYDIS_ROUNDING_MODE_RN;
  /* The linker pads a direct call with the prefix for short addresses. */
  const bool has_short_address =
      given->address_width != 64 && !(given->mnemonic == ZYDIS_MNEMONIC_CALL && given->opcode == 0xe8);
  return !(given->attributes & odd) && !has_own_rounding && !has_short_address &&
         given->meta.branch_type != ZYDIS_BRANCH_TYPE_FAR && given->encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX;
}

static Instruction *decode(Tracer *t, uint64_t address, const uint8_t *bytes, int size) {
  ZydisDecoder decoder;
  ZydisDecodedInstruction given;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, (ZyanUSize)size, &given, operands))) return NULL;
  if (given.mnemonic == ZYDIS_MNEMONIC_UD2 || given.mnemonic == ZYDIS_MNEMONIC_INT3) return trace_stop(t, "it traps");

  const bool is_legacy = given.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
  const bool is_masked = given.avx.mask.reg > ZYDIS_REGISTER_K0 && given.avx.mask.reg <= ZYDIS_REGISTER_K7;
  X86 x = {.common = {.length = given.length, .flow = flow_of(&given), .execute = execute},
           .mnemonic = ZydisMnemonicGetString(given.mnemonic),
           .size = given.operand_width / 8,
           .width = is_legacy ? 16 : SUMAC_MAX(given.avx.vector_length / 8, 16),
           .mask = is_masked ? (int)given.avx.mask.reg - ZYDIS_REGISTER_K0 : 0,
           .is_legacy = is_legacy,
           .zeroes =
               given.avx.mask.mode == ZYDIS_MASK_MODE_ZEROING || given.avx.mask.mode == ZYDIS_MASK_MODE_CONTROL_ZEROING,
           .broadcasts = given.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID,
           .repeats = given.attributes & ZYDIS_ATTRIB_HAS_REP};
  bool is_vector = strstr(x.mnemonic, "cvt"); /* One from memory to an integer has no vector among its operands. */
  if (is_plain(&given) && convert_operands(&given, operands, address + given.length, &x, &is_vector))
    x.meaning = find_meaning(given.mnemonic, is_vector, &x);
  if (!x.meaning) return trace_stop(t, "it has the unknown instruction %s", x.mnemonic);
  if (x.common.flow != FLOW_NEXT && x.common.flow != FLOW_RETURN && x.operands[0].place == IMMEDIATE)
    x.common.target = x.operands[0].value;
  X86 *kept = trace_allocate(t, sizeof x);
  *kept = x;
  return &kept->common;
}

/* A stub is jmp *slot(%rip), which may follow endbr64 and the prefix bnd. */
static uint64_t find_slot(Tracer *t, uint64_t address, const uint8_t *bytes, int size) {
  (void)t;
  int at = size >= 4 && memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
  at += at < size && bytes[at] == 0xf2;
  if (at + 6 > size || bytes[at] != 0xff || bytes[at + 1] != 0x25) return 0;
  int32_t displacement;
  memcpy(&displacement, bytes + at + 2, sizeof displacement);
  return address + at + 6 + displacement;
}

const FrontEnd trace_x86 = {.decode = decode,
                            .find_slot = find_slot,
                            .num_arguments = 6,
                            .arguments = {RDI, RSI, RDX, RCX, R8, R9},
                            .result = RAX,
                            .stack_pointer = RSP,
                            .link_register = -1,
                            .saved_integers = 1 << RBX | 1 << RBP | 0xf000};
