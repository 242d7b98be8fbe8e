#ifndef SUMAC_OPERATOR_OPERATOR_H
#define SUMAC_OPERATOR_OPERATOR_H

#include "codegen/term.h"
#include "operator/part.h"

#include <sumac/private/products.h>

enum { SUMAC_NUM_ACTIONS = SUMAC_SINGLE_PRODUCT + 1 };

struct SumacOperatorData {
  SumacDevice device;
  SumacExtent extents[2]; /* Of SUMAC_X and SUMAC_Y. */
  bool deterministic;
  SumacReal time;
  int diagonal_component;
  int num_terms;
  SumacTerm *terms;

  bool is_fixed, is_checked, is_ready[SUMAC_NUM_ACTIONS];
  bool is_compiled[SUMAC_NUM_ACTIONS]; /* A set-up need not list its kernels again. */
  bool lacks_parts;                    /* The last try to make them failed. */
  bool is_symmetric;                   /* Its transpose can run the product's kernels. */
  SumacPart *parts;
  SumacSum sums[2]; /* Into SUMAC_X and SUMAC_Y. */
  SumacBuffer workspace, findings;
};

static inline bool sumac_operator_has_scatter_maps(SumacOperator op) {
  return sumac_stores_results(sumac_device_target(op->device), op->deterministic);
}

/* Splits the terms into parts: once, and again if it is stale, as it is when points have changed their cells. */
SumacStatus sumac_operator_fix(SumacOperator op);
bool sumac_operator_is_stale(SumacOperator op);

/* Plans the deterministic sum into SUMAC_X or SUMAC_Y, for an operator with scatter maps, unless that is done. */
SumacStatus sumac_operator_plan_sum(SumacOperator op, SumacRole written);

/* The device's memory that the operator holds. What it shares counts once, and in full. */
SumacSize sumac_operator_count_bytes(SumacOperator op);

/* Of a part of a term at points. */
SumacSize sumac_part_count_points(const SumacPart *part);

SumacKernelKind sumac_operator_kernel_kind(SumacOperator op, SumacAction action);

/* Compiles or fetches one kernel of a part, and makes room for its work. */
SumacStatus sumac_kernel_load(SumacOperator op, SumacPart *part, SumacKernelKind kind);

/* Fails unless every passive input of every term has an array, and with `stored` every stored output too. */
SumacStatus sumac_operator_check_arrays(SumacOperator op, bool stored);

/* Runs a loaded kernel on the items of `launch`, in which the caller sets only the arrays and what to do. */
SumacStatus sumac_kernel_launch(SumacOperator op, const SumacPart *part, SumacKernelKind kind, SumacLaunch launch);

/* Whether the kernel that checks linearity could find fault with a term. */
bool sumac_term_needs_check(SumacTerm term);

/* Fails where the diagonal has contributions that its kernel would miss. */
SumacStatus sumac_operator_check_diagonal(SumacOperator op);

#endif
