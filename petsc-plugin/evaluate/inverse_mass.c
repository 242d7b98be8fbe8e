/* The inverse of a discontinuous mass matrix, cell by cell and matrix-free.
 *
 * With the basis that is dual to the element's on the reference cell, it is itself a mass matrix, whose weight is 1 /
 * det J. That is exact on affine cells, and with as many points as nodes. Otherwise it is a close preconditioner. A
 * coefficient that is constant in each cell only scales the rows, by the ratio of two diagonals. */
#include "evaluate/evaluate.h"

static const char source[] = "SUMAC_QFUNCTION(inverse_mass)(const SumacReal det[1], const SumacReal u[SUMAC_SIZE(1)], "
                             "SumacReal v[SUMAC_SIZE(1)]) {\n"
                             "  for (int c = 0; c < SUMAC_SIZE(1); c++) v[c] = u[c] / (det[0] * det[0]);\n"
                             "}\n";

static bool HasDualBases(const Space *space) {
  bool has = !space->constraint;

  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++)
    has &= !PlexFieldExists(field) ||
           (field->element.is_discontinuous && field->element.mapping == SUMAC_MAPPING_IDENTITY);
  return has;
}

/* Sum factorization takes a dual basis only with as many points as nodes. */
static PetscErrorCode FitRuleToNodes(const PlexElement *element, PlexRule *rule) {
  PetscFunctionBegin;
  if (element->line_size == 0 || rule->size == 0 || rule->size == element->line_size)
    PetscFunctionReturn(PETSC_SUCCESS);
  *rule = PlexRuleOnNodes(element);
  PetscCall(PetscDTGaussQuadrature(rule->size, -1, 1, rule->points, rule->weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each field takes the rule of the first term that has its mass. */
static PetscErrorCode AddTerms(const Operator *mass, bool is_inverse, FrozenForm *form) {
  const FrozenForm *parent = mass->form;
  const Space *space = mass->x.space;
  SumacQFunction *qfunction;
  Term *term;

  PetscFunctionBegin;
  PetscCall(FrozenFormAddQFunction(form, NULL, &qfunction));
  PluginCallCore(form->device,
                 is_inverse ? SumacQFunctionCreateFromString(form->device->core, source, "inverse_mass", qfunction)
                            : SumacQFunctionCreateFromGallery(form->device->core, "mass", qfunction));
  SumacQFunctionTrustLinearity(*qfunction);
  for (int f = 0; f < space->num_fields; f++) {
    const PetscInt field = f / space->num_shapes;
    const Term *model = parent->terms, *end = model + parent->num_terms;

    while (model < end && (model->domain.shape != f % space->num_shapes || !TermWritesField(model, field))) model++;
    if (model == end) continue;
    PetscCall(FrozenFormAddTerm(form, &term));
    *term = (Term){.qfunction = *qfunction,
                   .linearity = SUMAC_SYMMETRIC,
                   .rule = model->rule,
                   .has_dual_bases = is_inverse,
                   .domain = {.shape = model->domain.shape}};
    if (is_inverse) PetscCall(FitRuleToNodes(&space->fields[f].element, &term->rule));
    if (is_inverse)
      term->arguments[term->num_arguments++] = (Argument){.kind = ARGUMENT_BUILTIN, .builtin = SUMAC_DETERMINANT};
    term->arguments[term->num_arguments++] = (Argument){.kind = ARGUMENT_INPUT, .field = field};
    term->arguments[term->num_arguments++] = (Argument){.kind = ARGUMENT_OUTPUT, .field = field};
    PetscCall(PetscMalloc1(space->fields[f].num_cells + 1, &term->domain.cells));
    for (SumacIndex cell = 0; cell < space->fields[f].num_cells; cell++)
      if (PlexFieldCoversCell(&space->fields[f], cell)) term->domain.cells[term->domain.count++] = cell;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBeside(const Operator *mass, bool is_inverse, Operator **op) {
  PLUGIN_SCOPED_BY(FrozenFormDestroy) FrozenForm *form = NULL;

  PetscFunctionBegin;
  PetscCall(FrozenFormCreateChild(mass->form, true, &form));
  PluginCallAgreed(mass->comm, AddTerms(mass, is_inverse, form));
  PetscCall(OperatorCreate(form, mass->x.space, mass->x.space, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindScaling(Mat M, InverseMass *inverse) {
  PetscFunctionBegin;
  PetscCall(OperatorApply(inverse->plain, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL, inverse->scaling));
  PetscCall(MatGetDiagonal(M, inverse->work));
  PetscCall(VecPointwiseDivide(inverse->scaling, inverse->scaling, inverse->work));
  PetscCall(VecSqrtAbs(inverse->scaling));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryInverse(Mat M, InverseMass *inverse) {
  PLUGIN_SCOPED_OBJECT Vec x = NULL;
  PLUGIN_SCOPED_OBJECT Vec b = NULL;
  PetscReal error;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(M, &x, &b));
  PetscCall(AccessSetNoise(x, 0));
  PetscCall(MatMult(M, x, b));
  PetscCall(InverseMassApply(inverse, b, b));
  PetscCall(VecAXPY(b, -1, x));
  PetscCall(VecNorm(b, NORM_INFINITY, &error));
  inverse->is_exact = error < 1e-10;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InverseMassUpdate(Mat M, InverseMass *inverse) {
  const Operator *mass = MatSumacGetData(M)->summands->op;

  PetscFunctionBegin;
  if (inverse->mass != mass->id) PetscCall(InverseMassReset(inverse));
  if (!HasDualBases(mass->x.space)) PetscFunctionReturn(PETSC_SUCCESS);
  if (!inverse->mass) {
    PetscCall(CreateBeside(mass, false, &inverse->plain));
    PetscCall(CreateBeside(mass, true, &inverse->op));
    PetscCall(MatCreateVecs(M, &inverse->scaling, &inverse->work));
    inverse->mass = mass->id;
  }
  PetscCall(FindScaling(M, inverse));
  PetscCall(TryInverse(M, inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InverseMassApply(const InverseMass *inverse, Vec b, Vec x) {
  PetscFunctionBegin;
  PetscCall(VecPointwiseMult(inverse->work, inverse->scaling, b));
  PetscCall(OperatorApply(inverse->op, SUMAC_PRODUCT, SUMAC_OVERWRITE, inverse->work, x));
  PetscCall(VecPointwiseMult(x, x, inverse->scaling));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InverseMassReset(InverseMass *inverse) {
  PetscFunctionBegin;
  PetscCall(OperatorDestroy(&inverse->plain));
  PetscCall(OperatorDestroy(&inverse->op));
  PetscCall(VecDestroy(&inverse->scaling));
  PetscCall(VecDestroy(&inverse->work));
  *inverse = (InverseMass){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
