/* The machine that all instruction sets share: its paths, its memory, and what it asks of a front end. */
#ifndef SUMAC_TRACE_MACHINE_H
#define SUMAC_TRACE_MACHINE_H

#include "trace/process.h"
#include "trace/values.h"

#include <setjmp.h>

/* docs/tracing.md states these. They count and never time, so that all ranks give up alike. */
enum {
  MAX_STEPS = 1000000,
  MAX_PATHS = 256,
  MAX_LOOP_TESTS = 500,
  MAX_TESTS = 4000,
  MAX_NODES = 100000,
  MAX_TERMS = 400000,

  MAX_CALL_DEPTH = 100,
  MAX_STACK = 1 << 20,
  MAX_PAGES = 4096,
  MAX_ARGUMENTS = 64,
  MAX_SELECTION_DEPTH = 1000
};

typedef enum {
  FLOW_NEXT,
  FLOW_JUMP,   /* To `target`, or to a computed address if that is 0. So is a call. */
  FLOW_BRANCH, /* To `target` or the next instruction. */
  FLOW_CALL,
  FLOW_RETURN,
  FLOW_STOP /* The path escapes. */
} Flow;

typedef struct Instruction Instruction;
typedef struct Edge Edge;
struct Edge {
  Instruction *to;
  Edge *next;
};

/* The start of a front end's own struct. A whole function of the C library also counts as one instruction. */
struct Instruction {
  uint64_t address, target;
  int length;
  Flow flow;
  void (*execute)(Tracer *t, const Instruction *instruction);
  Instruction *following; /* The one that last came next, to save a search. */
  Instruction *older;     /* All instructions form a list. */

  /* Of order.c. */
  Edge *edges;
  int num_predecessors;
  bool is_explored, can_return;
  int rank;          /* 0 until it is ordered. */
  int loop_end;      /* For the head of a loop, a rank behind those of its body. */
  Instruction *loop; /* The head of the innermost loop around it. */
  struct {
    int number, lowest, inner_edges;
    Edge *edge;
    Instruction *parent, *below;
  } search;
  Instruction *next_to_visit;
  int64_t last_visit;
};

typedef struct {
  Word integers[32];
  Word flags;
  Vector vectors[32];
  Vector masks[8]; /* One cell for each bit. */
} Registers;

typedef struct {
  Instruction *entry; /* Of the function. */
  Instruction *at;    /* The next instruction, or in a caller its call. */
  Instruction *from;  /* The one before. */
} Frame;

/* The state of the machine for all inputs that meet a condition. */
typedef struct Path Path;
struct Path {
  Path *next;
  Condition condition;
  Registers registers;
  Cell *outputs;
  Cell *stack; /* `stack_room` cells, which end at the top of the stack. The last `stack_size` are in use. */
  int stack_size, stack_room;
  int depth, num_loop_tests;
  bool is_restarting; /* It has forked within its instruction, and must get past that before it merges. */
  Frame frames[MAX_CALL_DEPTH];
};

typedef struct {
  /* Returns NULL if the bytes are no instruction. It does not escape, since not all that is decoded is run. */
  Instruction *(*decode)(Tracer *t, uint64_t address, const uint8_t *bytes, int size);

  /* If the code is a stub of a procedure linkage table, returns the slot that it jumps through, and otherwise 0. */
  uint64_t (*find_slot)(Tracer *t, uint64_t address, const uint8_t *bytes, int size);
  void (*release)(Tracer *t);

  /* The calling convention. Both pass reals in the first 8 vector registers, and return them in the first. */
  int num_arguments, arguments[8], result, stack_pointer;
  int link_register;       /* Or -1 if a call pushes the address to return to. */
  uint32_t saved_integers; /* A bit for each register that a call keeps. */
  uint32_t saved_doubles;  /* The same for the first 8 bytes of the vector registers. */
} FrontEnd;

extern const FrontEnd trace_x86, trace_aarch64;

/* A uniform node of a graph, and the value that a trace relies on. */
typedef struct {
  SumacNode node;
  double value;
} NodeGuard;

typedef struct Block Block;

/* All that belongs to the tracing of one call. */
struct Tracer {
  const FrontEnd *front_end;
  void *decoder;
  int nesting;

  /* The tracer has a graph of its own, of which only what the results need is copied to the caller's. */
  SumacGraph graph, callers_graph;
  int num_arguments, num_output_cells, output_starts[MAX_ARGUMENTS];
  const SumacTraceArgument *arguments;

  Term *terms;
  uint32_t num_terms, num_buckets, *buckets;
  int num_tests, num_pages, num_instructions, lowest_rank;
  int64_t steps;
  Instruction *newest;
  Block *blocks;
  Segments segments;

  Path *path, *waiting, *finished;
  int num_paths;
  uint64_t next_address; /* Where the present path goes after its instruction, unless that `has_moved` it. */
  bool has_moved;
  Condition fork, escape;
  bool returns_error;

  NodeGuard *node_guards;
  WordGuard *word_guards;
  int num_node_guards, num_word_guards;
  uint64_t thread_pointer; /* Or 0 if the function has no use for it. */

  jmp_buf on_refusal, on_interruption;
  SumacStatus status;
  char reason[sizeof((SumacTraceResult *)NULL)->reason];
};

static inline Term *trace_term_of(const Tracer *t, Cell cell) { return &t->terms[cell / 8]; }
static inline uint32_t trace_number_of(const Tracer *t, const Term *term) { return (uint32_t)(term - t->terms); }
static inline Registers *trace_registers(const Tracer *t) { return &t->path->registers; }
static inline Condition trace_flag(Tracer *t, Flag flag) {
  return trace_condition(t, t->path->registers.flags.at[flag]);
}

/* tracer.c */

/* Returns NULL if there is no memory. `front_end` is NULL in a build without a decoder. */
Tracer *trace_create(SumacGraph callers_graph);
void trace_destroy(Tracer *t);

/* Gives up on the whole function. */
_Noreturn void trace_refuse(Tracer *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Gives up for lack of memory if `pointer` is NULL, and otherwise returns it. */
void *trace_need(Tracer *t, void *pointer);

/* Returns zeroed memory that lasts as long as the tracer. */
void *trace_allocate(Tracer *t, size_t size);

/* Counts work towards MAX_STEPS. */
void trace_spend(Tracer *t, int64_t steps);
void trace_guard_node(Tracer *t, SumacNode node);
void trace_guard_word(Tracer *t, WordGuard guard);

/* Runs the resolver of an indirect function in a tracer of its own. Returns the address that it chooses, or 0. */
uint64_t trace_resolve_indirect(Tracer *t, uint64_t resolver);

/* paths.c */

/* Follows all paths of a call, and merges those that return into `finished`. */
void trace_run(Tracer *t, uint64_t function);
void trace_free_path(Path *path);

/* Gives up on the present path. */
_Noreturn void trace_escape(Tracer *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Makes two paths, with and without a condition, and starts the present instruction again on each. */
_Noreturn void trace_fork(Tracer *t, Condition condition);

/* One of these is the last thing that an instruction does if it does not just go on to the next. */
void trace_jump(Tracer *t, uint64_t target);
void trace_branch(Tracer *t, Condition condition);
void trace_call(Tracer *t, uint64_t target);
void trace_return(Tracer *t, uint64_t target);

/* order.c */

/* Records where a computed jump has led. */
void trace_add_edge(Tracer *t, Instruction *from, Instruction *to);

/* Negative if `a` should run before `b`, so that it may catch up with it. Zero if they are at the same place. */
int trace_compare_paths(Tracer *t, const Path *a, const Path *b);

/* Tells whether the present branch decides between staying in a loop and going on behind it. */
bool trace_controls_loop(Tracer *t);

/* code.c */

/* Returns the instruction at any address. If there is none, it is one that escapes. */
Instruction *trace_fetch(Tracer *t, uint64_t address);

/* An instruction that escapes with this reason. */
Instruction *trace_stop(Tracer *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* library.c */

/* Returns an instruction that stands for the function at this address, if that is one of the C library or one that is
 * known not to return. `name` is NULL unless the program calls it by name. */
Instruction *trace_find_library_function(Tracer *t, uint64_t address, const char *name);

/* memory.c */

/* The stack and the arrays of the arguments have addresses that no real memory has. As doubles they are NaNs that no
 * program makes, which shows where a function reads a saved pointer for a number, past the end of a local array. */
#define TRACE_REGION(number) ((UINT64_C(0x7ff5a500) + (uint64_t)(number)) << 32 | UINT64_C(0x80000000))
#define TRACE_STACK_TOP TRACE_REGION(MAX_ARGUMENTS)
#define TRACE_CALLER TRACE_REGION(MAX_ARGUMENTS + 1)

/* Gives the present path its arguments, as the calling convention has them. */
void trace_pass_arguments(Tracer *t);
void trace_load(Tracer *t, uint64_t address, int size, Cell *cells);
void trace_store(Tracer *t, uint64_t address, int size, const Cell *cells);
void trace_store_if(Tracer *t, Condition condition, uint64_t address, int size, Word word);
Word trace_load_word(Tracer *t, uint64_t address, int size);

/* Copies as many of the program's bytes as can be read, and returns their number. */
int trace_read(Tracer *t, uint64_t address, int size, uint8_t *bytes);

/* Makes the last `size` bytes of the stack usable, and those that are new undefined. */
void trace_grow_stack(Tracer *t, Path *path, int size);

/* Forgets what lies below the stack pointer, where a call may leave anything. */
void trace_trim_stack(Tracer *t);
uint64_t trace_thread_pointer(Tracer *t);

/* results.c */

/* Copies the outputs, the escape and the guards of a finished call to the trace and its graph. */
void trace_deliver(Tracer *t, SumacTrace trace, SumacNode *escape);

#endif
