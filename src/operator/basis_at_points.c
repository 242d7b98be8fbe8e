/* A basis applied alone at points, as an operator from the cells' nodes to the slots that the basis keeps. */
#include "basis/basis.h"
#include "operator/operator.h"
#include "points/points.h"

typedef struct {
  SumacRestriction nodes, slots;
  SumacQFunction qfunction;
  SumacTerm term;
} Pieces;

static void free_pieces(Pieces *pieces) {
  SumacRestrictionDestroy(&pieces->nodes);
  SumacRestrictionDestroy(&pieces->slots);
  SumacQFunctionDestroy(&pieces->qfunction);
  SumacTermDestroy(&pieces->term);
}

/* A gradient in an embedded cell has zeros behind the derivatives by the reference coordinates. */
static const char source[] =
    "SUMAC_QFUNCTION(evaluate)(const SumacReal in[SUMAC_SIZE(0)], SumacReal out[SUMAC_SIZE(1)]) {\n"
    "  for (int k = 0; k < SUMAC_SIZE(1); k++) out[k] = in[k / %d * %d + k %% %d];\n"
    "}\n";

static SumacStatus create_operator(SumacBasis basis, SumacPoints points, SumacEvaluation evaluation, int components,
                                   SumacOperator *op) {
  SumacDevice device = basis->device;
  const int nodes = sumac_basis_count_nodes(basis), each = evaluation == SUMAC_GRADIENT ? basis->dim : 1;
  const SumacSize size = (SumacSize)components * nodes, cells = points->geometry->restriction->num_elements;
  __attribute__((cleanup(free_pieces))) Pieces p = {0};
  struct SumacBasisData unmapped = *basis;
  char text[sizeof source];
  unmapped.mapping = SUMAC_MAPPING_NONE;
  (void)snprintf(text, sizeof text, source, each, evaluation == SUMAC_GRADIENT ? points->geometry->dim : 1, each);
  SUMAC_TRY(SumacQFunctionCreateFromString(device, text, "evaluate", &p.qfunction));
  SUMAC_TRY(SumacRestrictionCreateStrided(device, (SumacIndex)cells, nodes, components, 1, nodes, size, cells * size,
                                          &p.nodes));
  SUMAC_TRY(sumac_restriction_create_at_slots(points, components * sumac_basis_width(basis) * each, &p.slots));
  SUMAC_TRY(SumacTermCreateAtPoints(points, p.qfunction, SUMAC_LINEAR, &p.term));
  SUMAC_TRY(SumacTermAddInput(p.term, evaluation, p.nodes, &unmapped));
  SUMAC_TRY(SumacTermAddOutput(p.term, SUMAC_VALUE, p.slots, NULL));
  SUMAC_TRY(SumacOperatorCreate(device, p.nodes->length, p.slots->length, op));
  (*op)->is_checked = true;
  return SumacOperatorAddTerm(*op, p.term);
}

static bool is_up_to_date(SumacOperator op, SumacPoints points, int components) {
  const struct SumacTermData *term = op ? op->terms[0] : NULL;
  return term && term->points == points && term->revision == points->revision &&
         term->description.fields[0].components == components;
}

static SumacStatus get_operator(SumacBasis basis, SumacPoints points, SumacEvaluation evaluation, int components,
                                SumacOperator *op) {
  SUMAC_CHECK_ARGUMENT(evaluation == SUMAC_VALUE || evaluation == SUMAC_GRADIENT, basis->device,
                       "a basis alone gives only values and gradients");
  SUMAC_CHECK_ARGUMENT(points && points->device == basis->device, basis->device,
                       "a basis needs points of its own device");
  SUMAC_CHECK_ARGUMENT(components > 0 && components <= SUMAC_MAX_VALUES, basis->device,
                       "a basis cannot be applied to %d components", components);
  SumacOperator *kept = &basis->at_points[evaluation];
  SumacStatus status = SUMAC_SUCCESS;
  if (!is_up_to_date(*kept, points, components)) {
    SumacOperatorDestroy(kept);
    status = create_operator(basis, points, evaluation, components, kept);
  }
  if (status != SUMAC_SUCCESS) SumacOperatorDestroy(kept);
  *op = *kept;
  return status;
}

SumacStatus SumacBasisApplyAtPoints(SumacBasis basis, SumacPoints points, SumacEvaluation evaluation, SumacMode mode,
                                    int num_components, const SumacReal *at_nodes, SumacReal *at_slots) {
  SumacOperator op;
  SUMAC_TRY(get_operator(basis, points, evaluation, num_components, &op));
  return SumacOperatorApply(op, mode, at_nodes, at_slots);
}

SumacStatus SumacBasisApplyTransposeAtPoints(SumacBasis basis, SumacPoints points, SumacEvaluation evaluation,
                                             SumacMode mode, int num_components, const SumacReal *at_slots,
                                             SumacReal *at_nodes) {
  SumacOperator op;
  SUMAC_TRY(get_operator(basis, points, evaluation, num_components, &op));
  return SumacOperatorApplyTranspose(op, mode, at_slots, at_nodes);
}
