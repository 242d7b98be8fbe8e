/* A field has one PetscFE, for one type of cell. On the mesh's other types Sumac continues it by the Lagrange element
 * of the same degree. */
#include "space/plex/plex.h"

/* Another element would not meet its continuations on shared edges and faces. */
static PetscErrorCode CheckIsLagrange(PetscFE fe, PetscFE model, const char name[]) {
  PlexElement elements[2] = {{0}, {0}};
  PetscInt own_values[2];
  PetscReal *nodes[2];

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) {
    PetscDualSpace space;

    PetscCall(PlexElementCreate(i == 0 ? fe : model, name, &elements[i]));
    PetscCall(PlexElementGetNodes(&elements[i], &nodes[i]));
    PetscCall(PetscFEGetDualSpace(elements[i].fe, &space));
    PetscCall(PetscDualSpaceGetInteriorDimension(space, &own_values[i]));
  }
  bool is_same = PlexElementIsNodal(&elements[0]) && elements[0].num_nodes == elements[1].num_nodes &&
                 own_values[0] == own_values[1];
  for (int i = 0; is_same && i < elements[0].num_nodes * elements[0].shape->dim; i++)
    is_same = elements[0].degree == 0 || fabs(nodes[0][i] - nodes[1][i]) < 1e-10;
  for (int i = 0; i < 2; i++) {
    PetscCall(PetscFree(nodes[i]));
    PetscCall(PlexElementDestroy(&elements[i]));
  }
  PluginCheck(is_same, PETSC_ERR_SUP,
              "the element of %s is not that of PetscFECreateLagrangeByCell(), so it does not serve several types of "
              "cell or face. Keep the field and its terms to one type.",
              name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexContinueFE(PetscFE fe, const char name[], DMPolytopeType type, PetscFE *continued) {
  PetscInt degree, num_components, order = 0;
  PetscQuadrature quadrature;
  DMPolytopeType own_type;
  PetscSpace space;
  char key[64];
  PetscFE made;

  PetscFunctionBegin;
  PetscCall(PetscFEGetQuadrature(fe, &quadrature));
  if (quadrature) PetscCall(PetscQuadratureGetOrder(quadrature, &order));
  PetscCall(PetscSNPrintf(key, sizeof key, "SumacOn%s%d", DMPolytopeTypes[type], (int)order));
  PetscCall(PetscObjectQuery((PetscObject)fe, key, (PetscObject *)continued));
  if (*continued) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexGetCellTypeOfFE(fe, &own_type));
  PetscCall(PetscFEGetBasisSpace(fe, &space));
  PetscCall(PetscSpaceGetDegree(space, &degree, NULL));
  PetscCall(PetscFEGetNumComponents(fe, &num_components));
  for (int is_model = 1; is_model >= 0; is_model--) {
    const DMPolytopeType made_type = is_model ? own_type : type;

    PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(made_type), num_components, made_type,
                                          degree, order > 0 ? order / 2 : degree, &made));
    const PetscErrorCode code =
        is_model ? CheckIsLagrange(fe, made, name) : PetscObjectCompose((PetscObject)fe, key, (PetscObject)made);
    *continued = made;
    PetscCall(PetscFEDestroy(&made));
    PetscCall(code);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshGetFE(const PlexMesh *mesh, DM dm, PetscInt field, int shape, PetscFE *fe) {
  const DMPolytopeType wanted = mesh->shapes[shape]->type;
  DMPolytopeType type;
  char name[32];

  PetscFunctionBegin;
  PetscCall(PlexGetFE(dm, field, fe));
  PetscCall(PlexGetCellTypeOfFE(*fe, &type));
  if (type == wanted) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCheck(mesh->num_shapes > 1 && DMPolytopeTypeGetDim(type) == mesh->dim, PETSC_ERR_SUP,
              "the element of field %d is for a %s, but the mesh's cells are of the type %s.", (int)field,
              DMPolytopeTypes[type], DMPolytopeTypes[wanted]);
  PetscCall(PetscSNPrintf(name, sizeof name, "field %d", (int)field));
  PetscCall(PlexContinueFE(*fe, name, wanted, fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}
