/* The operators of the additive Schwarz smoother, whose patches are the cells with all their nodes.
 *
 * On a cell, each component's matrix is taken for m M⊗M⊗M + c₀ K⊗M⊗M + c₁ M⊗K⊗M + c₂ M⊗M⊗K, with the mass M and the
 * stiffness K of a line. The line's modes make that diagonal, so its inverse is a term like a mass matrix. m and c come
 * from the energies that the form gives the functions 1 and ξ of the reference cell, and so hold for any physics. */
#include "pc/pc.h"

/* On the nodes 0 and this, the two Lagrange functions of a line are all but 1 and ξ / far_node. So the energies are a
 * diagonal. */
static const SumacReal far_node = 1e6;

/* `line` has for each direction the eigenvalue of the point's mode, and the mass and K / M on the diagonal at its node.
 * `sum` is what the diagonals of the cells' inverses would be if their matrices were diagonal. */
// clang-format off
static const char prepare_source[] = TEXT(
  SUMAC_QFUNCTION(prepare_schwarz)(const SumacReal *far, const SumacReal energies[SUMAC_SIZE(0)],
                                   const SumacReal line[SUMAC_DIM][3], SumacReal inverse[SUMAC_SIZE(2)],
                                   SumacReal sum[SUMAC_SIZE(3)]) {
    for (int c = 0; c < SUMAC_SIZE(2); c++) {
      const SumacReal *energy = energies + (c << SUMAC_DIM);
      SumacReal value = fabs(energy[0]), diagonal = value, mass = 1;
      for (int d = 0; d < SUMAC_DIM; d++) {
        const SumacReal stiffness = fabs(energy[1 << d] * far[0] * far[0] - energy[0] / 3);
        value += stiffness * line[d][0];
        mass *= line[d][1];
        diagonal += stiffness * line[d][2];
      }
      inverse[c] = value > 0 ? 1 / value : 0;
      sum[c] = value > 0 ? 1 / (diagonal * mass) : 0;
    }
  }
);

static const char solve_source[] = TEXT(
  SUMAC_QFUNCTION(schwarz)(const SumacReal inverse[SUMAC_SIZE(0)], const SumacReal r[SUMAC_SIZE(1)],
                           SumacReal z[SUMAC_SIZE(2)]) {
    for (int c = 0; c < SUMAC_SIZE(0); c++) z[c] = inverse[c] * r[c];
  }
);
// clang-format on

static SumacSize CountEnergies(const PlexField *field) {
  return PlexFieldExists(field)
             ? (SumacSize)field->num_cells * field->element.num_components << field->element.shape->dim
             : 0;
}

/* Each cell has entries of its own, field after field. */
static PetscErrorCode CreateBrokenSpace(const Space *space, Space **broken) {
  SumacSize length = 0, first = 0;

  PetscFunctionBegin;
  PetscCall(SpaceCreateEmpty(space->device, space->num_shapes, space->num_fields, broken));
  for (int f = 0; f < space->num_fields; f++) length += CountEnergies(&space->fields[f]);
  for (int f = 0; f < space->num_fields; first += CountEnergies(&space->fields[f++])) {
    const PlexField *model = &space->fields[f];
    PlexField *field = &(*broken)->fields[f];

    if (!PlexFieldExists(model)) continue;
    PetscCall(PlexElementCreateLagrange(model->element.shape, model->element.num_components, 1, &field->element));
    field->element.line[0] = 0;
    field->element.line[1] = far_node;
    PetscCall(PlexFieldAllocate(model->num_cells, length, field));
    for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++) field->offsets[i] = (SumacIndex)(first + i);
  }
  (*broken)->length = (PetscInt)length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AllocateEnergies(const Space *space, Space **broken, Schwarz *schwarz) {
  PetscFunctionBegin;
  PetscCall(CreateBrokenSpace(space, broken));
  PetscCall(FrozenFormAddReferenceCells(schwarz->cells, 1));
  PetscCall(FrozenFormAllocate(schwarz->cells, (*broken)->length, &schwarz->energies));
  PetscCall(FrozenFormAllocate(schwarz->cells, (*broken)->length, &schwarz->summand));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SchwarzCreate(Mat pmat, const Space *space, Schwarz *schwarz) {
  Space **spaces = schwarz->broken.spaces;

  PetscFunctionBegin;
  PetscCall(FrozenFormCreateChild(MatSumacGetForm(pmat), false, &schwarz->cells));
  PluginCallAgreed(space->comm, AllocateEnergies(space, &spaces[SIDE_X], schwarz));
  spaces[SIDE_Y] = SpaceRetain(spaces[SIDE_X]);
  PetscCall(DerivationCreateOperators(&schwarz->broken, pmat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Values at the points with these strides, which are 0 where they repeat. */
static PetscErrorCode AddPassive(FrozenForm *form, Term *term, int size, SumacSize point_stride, SumacSize cell_stride,
                                 SumacReal *array) {
  const int num_points = TermCountItemPoints(term);
  SumacRestriction *restriction;

  PetscFunctionBegin;
  PetscCall(FrozenFormAddRestriction(form, &restriction));
  PluginCallCore(form->device,
                 SumacRestrictionCreateStrided(
                     form->device->core, term->domain.count, num_points, size, point_stride, 1, cell_stride,
                     size + num_points * point_stride + term->domain.count * cell_stride, restriction));
  term->arguments[term->num_arguments++] =
      (Argument){.kind = ARGUMENT_PASSIVE, .size = size, .restriction = *restriction, .array = array};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddLineTable(FrozenForm *form, const PlexElement *element, const LineModes *modes, Term *term) {
  const int size = 3 * element->shape->dim, length = size * element->num_nodes;
  PLUGIN_SCOPED SumacReal *table = NULL;
  SumacReal *array;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(length, &table));
  for (int point = 0, k = 0; point < element->num_nodes; point++) {
    for (int d = 0, rest = point; d < element->shape->dim; d++, rest /= element->line_size) {
      table[k++] = modes->values[rest % element->line_size];
      table[k++] = modes->masses[rest % element->line_size];
      table[k++] = modes->ratios[rest % element->line_size];
    }
  }
  PetscCall(FrozenFormAllocate(form, length, &array));
  PluginCallCore(form->device, SumacDeviceCopy(form->device->core, SUMAC_HOST_TO_DEVICE, length, table, array));
  PetscCall(AddPassive(form, term, size, size, 0, array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTermOnNodes(FrozenForm *form, const char source[], const char name[], const PlexField *field,
                                     Term **term) {
  SumacQFunction *qfunction;

  PetscFunctionBegin;
  PetscCall(FrozenFormAddQFunction(form, NULL, &qfunction));
  PluginCallCore(form->device, SumacQFunctionCreateFromString(form->device->core, source, name, qfunction));
  SumacQFunctionTrustLinearity(*qfunction);
  PetscCall(FrozenFormAddTerm(form, term));
  **term = (Term){.qfunction = *qfunction, .rule = PlexRuleOnNodes(&field->element), .domain.count = field->num_cells};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The modes have to last until the operators are made. */
static PetscErrorCode AddSchwarzTerms(const Space *space, SumacReal *energies, LineModes modes[], FrozenForm *preparing,
                                      FrozenForm *solving) {
  PetscFunctionBegin;
  for (int f = 0; f < space->num_fields; energies += CountEnergies(&space->fields[f++])) {
    const PlexField *field = &space->fields[f];
    const int size = field->element.num_components;
    Argument inverse = {.kind = ARGUMENT_STORED_OUTPUT, .size = size};
    Term *term;

    if (!PlexFieldExists(field)) continue;
    PetscCall(LineModesCompute(&field->element, &modes[f]));
    PetscCall(AddTermOnNodes(preparing, prepare_source, "prepare_schwarz", field, &term));
    PluginCallCore(space->device, SumacQFunctionSetParameters(term->qfunction, sizeof far_node, &far_node));
    PetscCall(
        AddPassive(preparing, term, size << field->element.shape->dim, 0, size << field->element.shape->dim, energies));
    PetscCall(AddLineTable(preparing, &field->element, &modes[f], term));
    PetscCall(FrozenFormAllocate(preparing, PlexFieldCountOffsets(field), &inverse.array));
    PetscCall(FrozenFormRestrictToPoints(preparing, term, &inverse));
    term->arguments[term->num_arguments++] = inverse;
    term->arguments[term->num_arguments++] = (Argument){.kind = ARGUMENT_OUTPUT, .field = f, .at_points = true};

    PetscCall(AddTermOnNodes(solving, solve_source, "schwarz", field, &term));
    inverse.kind = ARGUMENT_PASSIVE;
    term->linearity = SUMAC_SYMMETRIC;
    term->modes = modes[f].vectors;
    term->arguments[term->num_arguments++] = inverse;
    term->arguments[term->num_arguments++] = (Argument){.kind = ARGUMENT_INPUT, .field = f};
    term->arguments[term->num_arguments++] = (Argument){.kind = ARGUMENT_OUTPUT, .field = f};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SchwarzCreateLevel(Schwarz *schwarz, Space *space, SchwarzOperators *ops) {
  PLUGIN_SCOPED_BY(FrozenFormDestroy) FrozenForm *preparing = NULL;
  PLUGIN_SCOPED_BY(FrozenFormDestroy) FrozenForm *solving = NULL;
  PLUGIN_SCOPED LineModes *modes = NULL;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(space->num_fields, &modes));
  PetscCall(FrozenFormCreateChild(schwarz->cells, true, &preparing));
  PetscCall(FrozenFormCreateChild(preparing, true, &solving));
  PluginCallAgreed(space->comm, AddSchwarzTerms(space, schwarz->energies, modes, preparing, solving));
  PetscCall(OperatorCreate(preparing, space, space, &ops->prepare));
  PetscCall(OperatorCreate(solving, space, space, &ops->solve));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SchwarzFill(Queue *queue, Mat pmat, Schwarz *schwarz) {
  const Mat_Sumac *sumac = MatSumacGetData(pmat);

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) {
    Operator *op = schwarz->broken.ops[k];

    PetscCall(FormValuesLoad(sumac->summands[k].values));
    PetscCall(OperatorApplyQueued(queue, op, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL, schwarz->summand));
    PetscCall(QueueCombine(queue, op->y.space->length, sumac->summands[k].scale, schwarz->summand, NULL, k > 0,
                           schwarz->energies));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SchwarzReset(Schwarz *schwarz) {
  PetscFunctionBegin;
  PetscCall(DerivationReset(&schwarz->broken));
  PetscCall(FrozenFormDestroy(&schwarz->cells));
  *schwarz = (Schwarz){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
