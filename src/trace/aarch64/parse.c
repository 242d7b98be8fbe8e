/* Reads the operands of AArch64 from Capstone's text. That follows Arm's manual in every version, whereas the structs
 * of details change between versions and omit parts of some instructions. */
#include "trace/aarch64/aarch64.h"

#include <ctype.h>

static bool accept(const char **text, const char *word) {
  while (**text == ' ') ++*text;
  const size_t length = strlen(word);
  if (strncmp(*text, word, length) != 0 || (isalpha(*word) && isalnum((*text)[length]))) return false;
  *text += length;
  return true;
}

static uint64_t read_integer(const char **text) {
  char *end;
  const uint64_t value = strtoull(*text, &end, 0);
  *text = end;
  return value;
}

/* strtod() would look for the locale's decimal point. These numbers have few bits, and so the quotient is exact. */
static void read_immediate(const char **text, Operand *operand) {
  const bool is_negative = **text == '-';
  *operand = (Operand){.place = IMMEDIATE, .element = 8, .num_lanes = 1, .value = read_integer(text)};
  if (**text != '.') return;
  double digits = (double)(is_negative ? -operand->value : operand->value), scale = 1;
  for (++*text; isdigit(**text); ++*text) {
    digits = 10 * digits + (**text - '0');
    scale *= 10;
  }
  const double value = (is_negative ? -digits : digits) / scale;
  memcpy(&operand->value, &value, sizeof value);
  operand->is_real = true;
}

static int size_of_letter(char letter) {
  const char *letters = "bhsdq", *found = letter ? strchr(letters, letter) : NULL;
  return found ? 1 << (found - letters) : 0;
}

static bool read_lane(const char **text, Operand *operand) {
  if (**text != '[') return operand->num_lanes > 0;
  ++*text;
  operand->lane = (int)read_integer(text);
  operand->num_lanes = 1;
  return accept(text, "]") && operand->lane * operand->element < 16;
}

static bool read_register(const char **text, Operand *operand) {
  static const struct {
    const char *name;
    int number, size;
  } special[] = {{"sp", SP, 8}, {"wsp", SP, 4}, {"xzr", ZERO_REGISTER, 8}, {"wzr", ZERO_REGISTER, 4},
                 {"fp", 29, 8}, {"lr", LINK, 8}};
  *operand = (Operand){.place = IN_INTEGER, .num_registers = 1, .num_lanes = 1, .lane = ALL_LANES};
  for (int i = 0; i < TRACE_COUNT(special); i++) {
    operand->number = special[i].number;
    operand->element = special[i].size;
    if (accept(text, special[i].name)) return true;
  }
  const char letter = **text;
  if (!letter || !isdigit((*text)[1])) return false;
  ++*text;
  operand->number = (int)read_integer(text);
  if (letter != 'x' && letter != 'w') operand->place = IN_VECTOR;
  operand->element = letter == 'x' ? 8 : letter == 'w' ? 4 : size_of_letter(letter);
  if (letter == 'v' && accept(text, ".")) {
    operand->num_lanes = (int)read_integer(text);
    operand->element = size_of_letter(**text);
    *text += operand->element != 0;
  }
  if (operand->element == 16) {
    operand->element = 8;
    operand->num_lanes = 2;
  }
  return operand->element && operand->number < 32;
}

static bool read_list(const char **text, Operand *operand) {
  if (!read_register(text, operand)) return false;
  for (Operand next; accept(text, ","); operand->num_registers++)
    if (!read_register(text, &next)) return false;
  return accept(text, "}") && read_lane(text, operand);
}

static bool read_modifier(const char **text, Operand *operand) {
  static const struct {
    const char *name;
    IntegerOperation shift;
    int extended_size;
  } modifiers[] = {{"lsl", INT_SHIFT_LEFT},      {"msl", INT_SHIFT_LEFT},      {"lsr", INT_SHIFT_RIGHT},
                   {"asr", INT_SHIFT_SIGNED},    {"ror", INT_ROTATE_RIGHT},    {"uxtb", INT_SHIFT_LEFT, 1},
                   {"uxth", INT_SHIFT_LEFT, 2},  {"uxtw", INT_SHIFT_LEFT, 4},  {"uxtx", INT_SHIFT_LEFT, 8},
                   {"sxtb", INT_SHIFT_LEFT, -1}, {"sxth", INT_SHIFT_LEFT, -2}, {"sxtw", INT_SHIFT_LEFT, -4},
                   {"sxtx", INT_SHIFT_LEFT, -8}};
  for (int i = 0; i < TRACE_COUNT(modifiers); i++) {
    if (!accept(text, modifiers[i].name)) continue;
    operand->shift = modifiers[i].shift;
    operand->extended_size = modifiers[i].extended_size;
    operand->amount = accept(text, "#") ? (int)read_integer(text) % 64 : 0;
    if (*modifiers[i].name == 'm') { /* It shifts ones in. */
      operand->value = ((operand->value + 1) << operand->amount) - 1;
      operand->amount = 0;
    }
    return true;
  }
  return false;
}

int arm_parse_condition(const char *name) {
  static const char *const names[] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc",
                                      "hi", "ls", "ge", "lt", "gt", "le", "al"};
  for (int i = 0; i < TRACE_COUNT(names); i++)
    if (strcmp(name, names[i]) == 0) return i;
  return -1;
}

static bool read_operand(const char **text, Operand *operand) {
  if (accept(text, "#")) {
    read_immediate(text, operand);
    return true;
  }
  if (accept(text, "{")) return read_list(text, operand);
  const int code = arm_parse_condition(*text);
  *operand = (Operand){.place = code >= 0 ? CONDITION_CODE : THREAD_POINTER, .value = (uint64_t)code};
  if (code >= 0) *text += 2;
  return code >= 0 || accept(text, "tpidr_el0") || accept(text, "TPIDR_EL0") ||
         (read_register(text, operand) && read_lane(text, operand));
}

bool arm_parse(const char *text, Arm *a) {
  while (*text) {
    if (a->count == 0 || !read_modifier(&text, &a->operands[a->count - 1])) {
      if (accept(&text, "[")) a->first_in_address = a->count;
      if (a->count == TRACE_COUNT(a->operands) || !read_operand(&text, &a->operands[a->count++])) return false;
    }
    if (accept(&text, "]")) a->num_in_address = a->count - a->first_in_address;
    a->writes_back |= accept(&text, "!");
    if (!accept(&text, ",")) break;
  }
  return !*text;
}
