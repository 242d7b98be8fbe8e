/** @file
 *  An expression graph holds pointwise functions as operations on doubles. Equal expressions are one node.
 *
 *  The headers in this folder are the core's interface for the plugin alone. They are not installed.
 *
 *  A node is a number that rises from its operands to itself. A condition is a node whose value is 0 or 1. A node is
 *  uniform if it depends on no variable, and so is the same at all points.
 *
 *  No function that builds nodes reports a failure. Once the graph has run out of memory or past its limit they all
 * give SUMAC_ZERO, and SumacGraphGetStatus() says so. */
#ifndef SUMAC_PRIVATE_GRAPH_H
#define SUMAC_PRIVATE_GRAPH_H

#include <sumac/types.h>

#include <stdio.h>

typedef struct SumacGraphData *SumacGraph;
typedef int32_t SumacNode;

/** Every graph starts with these two constants, which are also false and true. */
enum { SUMAC_NO_NODE = -1, SUMAC_ZERO = 0, SUMAC_ONE = 1, SUMAC_GRAPH_MAX_NODES = 1 << 20 };

/** The functions of math.h that are operations, as X(operation, name). */
// clang-format off
#define SUMAC_UNARY_FUNCTIONS(X)                                                                                       \
  X(FABS, fabs) X(SQRT, sqrt) X(CBRT, cbrt) X(FLOOR, floor) X(CEIL, ceil) X(TRUNC, trunc) X(RINT, rint)                \
  X(ROUND, round) X(EXP, exp) X(EXP2, exp2) X(EXPM1, expm1) X(LOG, log) X(LOG2, log2) X(LOG10, log10) X(LOG1P, log1p)  \
  X(SIN, sin) X(COS, cos) X(TAN, tan) X(ASIN, asin) X(ACOS, acos) X(ATAN, atan) X(SINH, sinh) X(COSH, cosh)            \
  X(TANH, tanh) X(ASINH, asinh) X(ACOSH, acosh) X(ATANH, atanh) X(ERF, erf) X(ERFC, erfc) X(TGAMMA, tgamma)
#define SUMAC_BINARY_FUNCTIONS(X)                                                                                      \
  X(POW, pow) X(ATAN2, atan2) X(HYPOT, hypot) X(FMOD, fmod) X(FMIN, fmin) X(FMAX, fmax) X(COPYSIGN, copysign)
// clang-format on

#define SUMAC_DECLARE_OPERATION(operation, name) SUMAC_OP_##operation,
typedef enum {
  /* With no operand. */
  SUMAC_OP_CONSTANT,
  SUMAC_OP_PARAMETER,
  SUMAC_OP_VARIABLE,
  /* With one. */
  SUMAC_OP_NEGATE,
  SUMAC_OP_TO_SINGLE, /**< Rounds to the nearest float. */
  SUMAC_OP_ZERO_IF_INFINITE,
  SUMAC_OP_SIGN_BIT, /**< A condition. */
  SUMAC_OP_NOT,
  SUMAC_UNARY_FUNCTIONS(SUMAC_DECLARE_OPERATION)
  /* With two. */
  SUMAC_OP_ADD,
  SUMAC_OP_SUBTRACT,
  SUMAC_OP_MULTIPLY,
  SUMAC_OP_DIVIDE,
  SUMAC_OP_LESS, /**< These three conditions are false if an operand is NaN, and the fourth only then is true. */
  SUMAC_OP_LESS_EQUAL,
  SUMAC_OP_EQUAL,
  SUMAC_OP_UNORDERED,
  SUMAC_OP_AND,
  SUMAC_OP_OR,
  SUMAC_BINARY_FUNCTIONS(SUMAC_DECLARE_OPERATION)
  /* With three. */
  SUMAC_OP_FMA,    /**< a b + c, rounded once. */
  SUMAC_OP_SELECT, /**< b if the condition a holds, and otherwise c. The other one may be NaN. */
  SUMAC_NUM_OPERATIONS
} SumacOperation;

typedef struct {
  SumacOperation operation;
  SumacNode operands[3]; /**< SUMAC_NO_NODE behind the last. */
  bool is_uniform;
  double value; /**< Of a constant. Of another node, what it was last given or evaluated to. */
} SumacNodeData;

/* graph.c */

/** Returns NULL if there is no memory. */
SUMAC_API SumacGraph SumacGraphCreate(void);
SUMAC_API void SumacGraphDestroy(SumacGraph *graph);

/** Returns SUMAC_ERROR_MEMORY or SUMAC_ERROR_UNSUPPORTED from the first failure on. */
SUMAC_API SumacStatus SumacGraphGetStatus(SumacGraph graph);
SUMAC_API SumacNode SumacGraphCountNodes(SumacGraph graph);
SUMAC_API SumacNodeData SumacGraphGetNode(SumacGraph graph, SumacNode node);

SUMAC_API SumacNode SumacGraphConstant(SumacGraph graph, double value);

/** Each adds a new input: one that is the same at all points, with its present value, or one that is not. */
SUMAC_API SumacNode SumacGraphParameter(SumacGraph graph, double value);
SUMAC_API SumacNode SumacGraphVariable(SumacGraph graph);

/** Gives a parameter or a variable a value. Other nodes follow at the next evaluation. */
SUMAC_API void SumacGraphSetValue(SumacGraph graph, SumacNode input, double value);

/** Brings the values of all nodes, or of the uniform ones, up to date. A new uniform one starts so. */
SUMAC_API void SumacGraphEvaluate(SumacGraph graph, bool only_uniform);

/* simplify.c */

/** Gives the node of an operation, simplified only in ways that keep every result: 0 x is not 0, since x may be NaN.
 *  Operands that the operation lacks are SUMAC_NO_NODE. */
SUMAC_API SumacNode SumacGraphApply(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c);

/** The same by the algebra of real numbers, in which 0 x and x - x are 0, an FMA is a product and a sum, and quotients
 * share the inverse of their divisor. */
SUMAC_API SumacNode SumacGraphApplyAlgebra(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b,
                                           SumacNode c);

/** Some nodes of a graph. */
typedef struct {
  int count;
  const SumacNode *at;
} SumacNodes;

/** Rebuilds `roots` by that algebra or `exactly`, with `to[i]` in the place of the input `from.at[i]`. `results` may be
 * the roots.
 */
SUMAC_API void SumacGraphSubstitute(SumacGraph graph, bool exactly, SumacNodes from, const SumacNode *to,
                                    SumacNodes roots, SumacNode *results);

/* derive.c: where a root has a corner its derivative is that of one side, and that of a root or a power is zero where
 * it would be infinite. tgamma has none, which is a failure of the graph. */

/** Forward mode: gives the derivative of each root where the variables change by `directions`. */
SUMAC_API void SumacGraphDeriveForward(SumacGraph graph, SumacNodes variables, const SumacNode *directions,
                                       SumacNodes roots, SumacNode *derivatives);

/** Reverse mode: gives the derivative by each variable of the sum of the roots times `weights`. */
SUMAC_API void SumacGraphDeriveReverse(SumacGraph graph, SumacNodes variables, SumacNodes roots,
                                       const SumacNode *weights, SumacNode *derivatives);

/* identities.c: these decide by exact arithmetic, for all inputs and on all branches, with no tolerance. They know the
 * rules of sums, products and quotients, and nothing of other functions: sin² + cos² is not found to be 1. */

/** Gives each root a number that is the same for roots that are the same function, 0 for the function 0, and of the
 *  other sign for its negative. Only the numbers of one call can be compared. */
SUMAC_API void SumacGraphFingerprint(SumacGraph graph, SumacNodes roots, int64_t *fingerprints);

/** Tells whether any root changes with any of the variables. */
SUMAC_API bool SumacGraphDepends(SumacGraph graph, SumacNodes roots, SumacNodes variables);

/** Tells whether the roots are a matrix times the variables. The matrix may depend on other inputs in any way. */
SUMAC_API bool SumacGraphIsLinear(SumacGraph graph, SumacNodes roots, SumacNodes variables);

/** Tells whether all that `roots` divide by is something that `others` divide by or take the logarithm of. */
SUMAC_API bool SumacGraphSharesDivisors(SumacGraph graph, SumacNodes roots, SumacNodes others);

/* cut.c: the caller releases each list with free(). */

/** Lists what `roots` are computed from, where the nodes `given` are known: those of them that are needed, and any
 *  other variables and parameters. With `hoists` the largest uniform parts stand in the place of their parameters. */
SUMAC_API SumacNode *SumacGraphListInputs(SumacGraph graph, SumacNodes roots, SumacNodes given, bool hoists,
                                          int *count);

/** Splits the work on `roots` into a part that is done once and stored, and a part that is done for each value of the
 *  variables `active`. The variables `free_of_cost` are at hand in both. Lists the nodes to store, such that `cost` is
 *  least: the operations of the second part, with each stored value counted as what its loading takes. */
SUMAC_API SumacNode *SumacGraphChooseStored(SumacGraph graph, SumacNodes roots, SumacNodes active,
                                            SumacNodes free_of_cost, int *count, int64_t *cost);

/* print.c */

/** An array argument of a QFunction. The nodes of an input are read from it rather than computed, and may be
 *  SUMAC_NO_NODE. */
typedef struct {
  SumacNodes nodes;
  bool is_output;
} SumacGraphArray;

/** Prints a QFunction whose struct of parameters has the values of `parameters` as SumacReal, if there are any. All
 *  that SumacGraphListInputs() gives must be among those or in an input. With `in_single` it computes in float. */
SUMAC_API void SumacGraphPrint(SumacGraph graph, const char *name, bool in_single, SumacNodes parameters,
                               int num_arrays, const SumacGraphArray *arrays, FILE *source);

#endif
