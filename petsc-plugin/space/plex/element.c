/* Finds the structure of a PetscFE: whether its components are copies of one scalar element, and whether that is a
 * tensor product. */
#include "space/plex/grid.h"
#include "space/plex/plex.h"

static const char element_key[] = "SumacElement";

/* Points of no pattern, inside every reference cell. */
enum { NUM_SAMPLES = 3 };
static const PetscReal samples[] = {-0.137, -0.562, -0.781, -0.913, -0.349, -0.274, -0.658, -0.926, -0.105};

/* What an element's PetscFE keeps for it. */
typedef struct {
  PlexElement element;
  int *slots;
  PetscReal *nodes;
} Analysis;

PetscErrorCode PlexGetFE(DM dm, PetscInt field, PetscFE *fe) {
  PetscObject discretization;
  PetscInt num_fields;
  PetscClassId class_id;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(dm, &num_fields));
  PluginCheck(field >= 0 && field < num_fields, PETSC_ERR_ARG_OUTOFRANGE,
              "there is no field %d: the DM has %d. Add it by DMAddField().", (int)field, (int)num_fields);
  PetscCall(DMGetField(dm, field, NULL, &discretization));
  PetscCall(PetscObjectGetClassId(discretization, &class_id));
  PluginCheck(class_id == PETSCFE_CLASSID, PETSC_ERR_SUP,
              "field %d is no PetscFE. Finite volumes and bare sections are not supported.", (int)field);
  *fe = (PetscFE)discretization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetCellTypeOfFE(PetscFE fe, DMPolytopeType *type) {
  PetscDualSpace space;
  DM reference;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &space));
  PetscCall(PetscDualSpaceGetDM(space, &reference));
  PetscCall(DMPlexGetCellType(reference, 0, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns the one component in which function i is not zero, or -1. */
static int FindComponent(PetscTabulation table, int i) {
  double sizes[2] = {0, 0}; /* The largest, and the next. */
  int found = -1;

  for (int c = 0; c < table->Nc; c++) {
    double size = 0;

    for (int s = 0; s < NUM_SAMPLES; s++) size += fabs(table->T[0][(s * table->Nb + i) * table->Nc + c]);
    if (size > sizes[0]) found = c;
    sizes[1] = fmax(sizes[1], fmin(size, sizes[0]));
    sizes[0] = fmax(sizes[0], size);
  }
  return sizes[1] <= 1e-8 * sizes[0] ? found : -1;
}

static bool IsClose(double a, double b) { return fabs(a - b) <= 1e-8 * (1 + fabs(b)); }

/* The k-th function of each component must be the same scalar one. */
static PetscErrorCode SeparateComponents(PetscTabulation table, int slots[], bool *separates) {
  const PetscInt size = table->Nb, num_components = table->Nc, num_nodes = size / num_components;
  int *counts, *functions;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(num_components, &counts, size, &functions));
  *separates = true;
  for (int i = 0; *separates && i < size; i++) {
    const int c = num_components == 1 ? 0 : FindComponent(table, i);

    *separates = c >= 0 && counts[c] < num_nodes;
    if (*separates) functions[slots[i] = c * (int)num_nodes + counts[c]++] = i;
  }
  for (PetscInt slot = 0; *separates && slot < size; slot++)
    for (const PetscReal *at = table->T[0]; at < table->T[0] + NUM_SAMPLES * size * num_components;
         at += size * num_components)
      *separates &= IsClose(at[functions[slot] * num_components + slot / num_nodes],
                            at[functions[slot % num_nodes] * num_components]);
  PetscCall(PetscFree2(counts, functions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the nodes, if each functional of the first component is the value at a point. */
static PetscErrorCode FindNodes(PetscDualSpace space, Analysis *analysis) {
  const int dim = analysis->element.shape->dim, num_nodes = analysis->element.num_nodes;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(num_nodes * dim, &analysis->nodes));
  for (int i = 0; analysis->nodes && i < num_nodes * analysis->element.num_components; i++) {
    PetscQuadrature functional;
    const PetscReal *point;
    PetscInt count;

    if (analysis->slots[i] >= num_nodes) continue;
    PetscCall(PetscDualSpaceGetFunctional(space, i, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, &count, &point, NULL));
    PetscCall(count == 1 ? PetscArraycpy(&analysis->nodes[analysis->slots[i] * dim], point, dim)
                         : PetscFree(analysis->nodes));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Nodes on a grid do not make the space a tensor product, so the functions are compared at points off the grid. */
static void FactorIfTensor(PetscTabulation table, Analysis *analysis) {
  PlexElement tensor = analysis->element;
  const int dim = tensor.shape->dim, num_nodes = tensor.num_nodes;

  for (int n = 0; n < num_nodes; n++)
    if (!GridAddToLine(PLEX_MAX_NODES, &tensor.line_size, tensor.line, analysis->nodes[n * dim])) return;
  if (num_nodes != PetscPowInt(tensor.line_size, dim)) return;
  for (int i = 0; i < table->Nb; i++) {
    const int slot = analysis->slots[i];
    const int node = GridFind(dim, tensor.line_size, tensor.line, &analysis->nodes[slot % num_nodes * dim]);

    for (int s = 0; s < NUM_SAMPLES; s++)
      if (node < 0 || !IsClose(table->T[0][(s * table->Nb + i) * table->Nc + slot / num_nodes],
                               PlexElementEvaluate(&tensor, node, &samples[s * dim], -1)))
        return;
  }
  for (int *slot = analysis->slots; slot < analysis->slots + table->Nb; slot++)
    *slot +=
        GridFind(dim, tensor.line_size, tensor.line, &analysis->nodes[*slot % num_nodes * dim]) - *slot % num_nodes;
  tensor.degree = tensor.line_size - 1;
  analysis->element = tensor;
}

static PetscErrorCode FindMapping(PetscDualSpace space, const char name[], PetscInt num_components,
                                  PlexElement *element) {
  const int dim = element->shape->dim;
  PetscInt form_degree;

  PetscFunctionBegin;
  PetscCall(PetscDualSpaceGetFormDegree(space, &form_degree));
  if (form_degree == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCheck(
      dim > 1 && num_components == dim && (form_degree == 1 || form_degree == 1 - dim), PETSC_ERR_SUP,
      "the element of %s is a %d-form with %d components, which is not supported. Use H(curl) or H(div), with one "
      "field for each vector.",
      name, (int)form_degree, (int)num_components);
  element->mapping = form_degree == 1 ? SUMAC_MAPPING_COVARIANT : SUMAC_MAPPING_CONTRAVARIANT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnalyseElement(PetscFE fe, const char name[], Analysis *analysis) {
  PlexElement *element = &analysis->element;
  PetscInt num_components, size, own_size, degree;
  PLUGIN_SCOPED_BY(PetscTabulationDestroy) PetscTabulation table = NULL;
  PetscDualSpace dual;
  bool separates = false;
  PetscSpace space;

  PetscFunctionBegin;
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscFEGetBasisSpace(fe, &space));
  PetscCall(PetscSpaceGetDegree(space, &degree, NULL));
  PetscCall(PetscFEGetNumComponents(fe, &num_components));
  PetscCall(PetscDualSpaceGetDimension(dual, &size));
  PetscCall(FindMapping(dual, name, num_components, element));
  PetscCall(PetscMalloc1(size, &analysis->slots));
  PetscCall(PetscFECreateTabulation(fe, 1, NUM_SAMPLES, samples, 0, &table));
  if (element->mapping == SUMAC_MAPPING_IDENTITY) PetscCall(SeparateComponents(table, analysis->slots, &separates));
  for (int i = 0; !separates && i < size; i++) analysis->slots[i] = i;
  PetscCall(PetscDualSpaceGetInteriorDimension(dual, &own_size));
  element->is_discontinuous = own_size == size;
  element->degree = (int)degree;
  element->num_components = separates ? (int)num_components : 1;
  element->width = (int)num_components / element->num_components;
  element->num_nodes = (int)size / element->num_components;
  if (separates) PetscCall(FindNodes(dual, analysis));
  if (analysis->nodes && element->shape->is_box) FactorIfTensor(table, analysis);
  element->slots = analysis->slots;
  element->nodes = element->line_size > 0 ? NULL : analysis->nodes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyAnalysis(CompatContents contents) {
  Analysis *analysis = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(PetscFree(analysis->slots));
  PetscCall(PetscFree(analysis->nodes));
  PetscCall(PetscFree(analysis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCreate(PetscFE fe, const char name[], PlexElement *element) {
  DMPolytopeType type;
  Analysis *analysis;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)fe, element_key, (void **)&analysis));
  if (!analysis || !analysis->element.slots) {
    PetscCall(PlexGetCellTypeOfFE(fe, &type));
    PluginCheck(PlexGetShape(type), PETSC_ERR_SUP, "the element of %s is for a %s, which is not supported.", name,
                DMPolytopeTypes[type]);
    PetscCall(PetscNew(&analysis));
    analysis->element = (PlexElement){.shape = PlexGetShape(type), .fe = fe};
    PetscCall(PluginAttach((PetscObject)fe, element_key, analysis, DestroyAnalysis));
    PetscCall(AnalyseElement(fe, name, analysis));
  }
  PetscCall(PlexElementCopy(&analysis->element, element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCreateLagrange(const PlexShape *shape, int num_components, int degree, PlexElement *element) {
  PLUGIN_SCOPED_OBJECT PetscFE fe = NULL;
  PetscReal weights[PLEX_MAX_NODES];

  PetscFunctionBegin;
  if (shape->is_box) {
    *element = (PlexElement){.shape = shape,
                             .degree = degree,
                             .width = 1,
                             .num_nodes = PlexShapeCountNodes(shape, degree),
                             .line_size = degree + 1};
    PetscCall(PetscDTGaussLobattoLegendreQuadrature(degree + 1, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, element->line,
                                                    weights));
  } else {
    PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, shape->dim, 1, shape->type, degree, 0, &fe));
    PetscCall(PlexElementCreate(fe, "a Lagrange space", element));
  }
  element->num_components = num_components;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCopy(const PlexElement *from, PlexElement *to) {
  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)from->fe));
  *to = *from;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementDestroy(PlexElement *element) {
  PetscFunctionBegin;
  PetscCall(PetscFEDestroy(&element->fe));
  *element = (PlexElement){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
