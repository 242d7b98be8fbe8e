/* A section that gives each point the values of its own type. PETSc's gives all points of one dimension as many. */
#include "space/plex/plex.h"

static const char types_key[] = "SumacCellTypes";

typedef struct {
  DM dm;
  PlexMesh mesh;
  PetscSection section;
  PetscInt num_fields, start, end;
  uint64_t *essential; /* [point][field]: a bit for each component. */
} Layout;

/* Gives the values inside a point of one type, and tells `sym` how they turn with it. */
static PetscErrorCode DescribeType(PetscFE fe, const char name[], DMPolytopeType type, PetscSectionSym sym,
                                   PetscInt *size) {
  const PetscInt turns = CompatCountArrangements(type) / 2, ***permutations = NULL;
  const PetscScalar ***signs = NULL;
  PetscDualSpace space;
  PetscFE own;

  PetscFunctionBegin;
  PetscCall(PlexContinueFE(fe, name, type, &own));
  PetscCall(PetscFEGetDualSpace(own, &space));
  PetscCall(PetscDualSpaceGetInteriorDimension(space, size));
  if (*size > 0 && DMPolytopeTypeGetDim(type) < 3) PetscCall(PetscDualSpaceGetSymmetries(space, &permutations, &signs));
  if (permutations && permutations[0])
    PetscCall(PetscSectionSymLabelSetStratum(sym, type, *size, -turns, turns, PETSC_COPY_VALUES,
                                             &permutations[0][-turns], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `sizes` is by type, and negative for those not met yet. */
static PetscErrorCode CountPointValues(const Layout *layout, PetscInt f, PetscSectionSym sym) {
  PetscInt num_components, degree, sizes[DM_NUM_POLYTOPES];
  PetscSpace space;
  char name[32];
  DMLabel label;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "field %d", (int)f));
  PetscCall(PlexGetFE(layout->dm, f, &fe));
  PetscCall(DMGetField(layout->dm, f, &label, &(PetscObject){NULL}));
  PetscCall(PetscFEGetNumComponents(fe, &num_components));
  PluginCheck(num_components <= 64, PETSC_ERR_SUP, "field %d is past the limit of 64 components.", (int)f);
  PetscCall(PetscFEGetBasisSpace(fe, &space));
  PetscCall(PetscSpaceGetDegree(space, &degree, NULL));
  PetscCall(PetscSectionSetFieldComponents(layout->section, f, num_components));
  for (int type = 0; type < DM_NUM_POLYTOPES; type++) sizes[type] = -1;
  sizes[DM_POLYTOPE_POINT] = degree > 0 ? num_components : 0;
  for (PetscInt point = layout->start; point < layout->end; point++) {
    PetscBool has_field = PETSC_TRUE;
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(layout->dm, point, &type));
    if (label) PetscCall(DMLabelStratumHasPoint(label, 1, point, &has_field));
    if (!has_field || (degree == 0 && DMPolytopeTypeGetDim(type) < layout->mesh.dim)) continue;
    if (sizes[type] < 0) PetscCall(DescribeType(fe, name, type, sym, &sizes[type]));
    PetscCall(PetscSectionSetFieldDof(layout->section, point, f, sizes[type]));
    PetscCall(PetscSectionAddDof(layout->section, point, sizes[type]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddField(const Layout *layout, PetscInt f) {
  PetscSectionSym sym;
  const char *name;
  PetscObject fe;
  DMLabel types;

  PetscFunctionBegin;
  PetscCall(DMGetField(layout->dm, f, NULL, &fe));
  PetscCall(PetscObjectGetName(fe, &name));
  PetscCall(PetscSectionSetFieldName(layout->section, f, name));
  PetscCall(DMPlexGetCellTypeLabel(layout->dm, &types));
  PetscCall(PetscSectionSymCreateLabel(PetscObjectComm((PetscObject)layout->dm), types, &sym));
  PetscCall(PetscSectionSetFieldSym(layout->section, f, sym));
  PetscCall(PetscObjectDereference((PetscObject)sym));
  PluginCallAgreed(PetscObjectComm((PetscObject)layout->dm), CountPointValues(layout, f, sym));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MarkEssential(const Layout *layout) {
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(PlexCountBoundaries(layout->dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PlexBoundary boundary;

    PetscCall(PlexGetBoundary(layout->dm, b, &boundary));
    if (!(boundary.type & DM_BC_ESSENTIAL)) continue;
    PetscCheck(boundary.type == DM_BC_ESSENTIAL, PetscObjectComm((PetscObject)layout->dm), PETSC_ERR_SUP,
               "sumac: DMSumacSetUpSection() takes essential conditions of the type DM_BC_ESSENTIAL only.");
    PetscCall(DMPlexLabelComplete(layout->dm, boundary.label));
    for (PetscInt point = layout->mesh.num_cells; point < layout->end; point++) {
      bool is_on;

      PetscCall(PlexBoundaryHasPoint(&boundary, point, &is_on));
      if (is_on) layout->essential[point * layout->num_fields + boundary.field] |= PlexBoundaryGetComponents(&boundary);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc needs the numbers of the essential values before the section is set up, and their places afterwards. */
static PetscErrorCode ConstrainPoint(const Layout *layout, PetscInt point, bool with_places) {
  PetscSection section = layout->section;
  PetscInt size, total = 0, first = 0, *places;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetDof(section, point, &size));
  PetscCall(PetscMalloc1(size, &places));
  for (PetscInt f = 0; f < layout->num_fields; f++, first += size) {
    PetscInt num_components, count = 0, *own = places + total;

    PetscCall(PetscSectionGetFieldDof(section, point, f, &size));
    PetscCall(PetscSectionGetFieldComponents(section, f, &num_components));
    for (PetscInt i = 0; i < size; i++)
      if (layout->essential[point * layout->num_fields + f] >> i % num_components & 1) own[count++] = i;
    if (count == 0) continue;
    PetscCall(with_places ? PetscSectionSetFieldConstraintIndices(section, point, f, own)
                          : PetscSectionSetFieldConstraintDof(section, point, f, count));
    for (PetscInt i = 0; i < count; i++) own[i] += first;
    total += count;
  }
  if (total > 0)
    PetscCall(with_places ? PetscSectionSetConstraintIndices(section, point, places)
                          : PetscSectionSetConstraintDof(section, point, total));
  PetscCall(PetscFree(places));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoteTypes(const Layout *layout) {
  unsigned *types;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, &types));
  for (int shape = 0; shape < layout->mesh.num_shapes; shape++) *types |= 1U << layout->mesh.shapes[shape]->type;
  PetscCall(PluginAttach((PetscObject)layout->section, types_key, types, PluginFreeContents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetSectionTypes(DM dm, unsigned *types) {
  PetscSection section;
  unsigned *noted = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  if (section) PetscCall(PluginGetAttached((PetscObject)section, types_key, (void **)&noted));
  *types = noted ? *noted : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LayOut(Layout *layout) {
  DM dm = layout->dm;
  PetscSection anchors;

  PetscFunctionBegin;
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  PetscCheck(!anchors, PetscObjectComm((PetscObject)dm), PETSC_ERR_SUP,
             "sumac: DMSumacSetUpSection() takes no mesh with hanging nodes, which gets its section from PETSc.");
  PetscCall(PlexMeshCreate(dm, &layout->mesh));
  PetscCall(DMGetNumFields(dm, &layout->num_fields));
  PetscCheck(layout->num_fields > 0, PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_WRONGSTATE,
             "sumac: the DM has no field. Add it by DMAddField().");
  PetscCall(DMPlexGetChart(dm, &layout->start, &layout->end));
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)dm), &layout->section));
  PetscCall(PetscSectionSetNumFields(layout->section, layout->num_fields));
  PetscCall(PetscSectionSetChart(layout->section, layout->start, layout->end));
  for (PetscInt f = 0; f < layout->num_fields; f++) PetscCall(AddField(layout, f));
  PetscCall(PetscCalloc1((size_t)layout->end * (size_t)layout->num_fields, &layout->essential));
  PetscCall(MarkEssential(layout));
  for (PetscInt point = layout->start; point < layout->end; point++) PetscCall(ConstrainPoint(layout, point, false));
  PetscCall(PetscSectionSetUp(layout->section));
  for (PetscInt point = layout->start; point < layout->end; point++) PetscCall(ConstrainPoint(layout, point, true));
  PetscCall(NoteTypes(layout));
  PetscCall(DMSetLocalSection(dm, layout->section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexSetUpSection(DM dm) {
  Layout layout = {.dm = dm};

  PetscFunctionBegin;
  const PetscErrorCode code = LayOut(&layout);
  PetscCall(PetscSectionDestroy(&layout.section));
  PetscCall(PetscFree(layout.essential));
  PetscCall(PlexMeshDestroy(&layout.mesh));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
