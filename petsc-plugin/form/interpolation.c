/* The matrix from a field to its values at the particles. */
#include "form/form.h"
#include "mat/mat.h"

static const char source[] =
    TEXT(SUMAC_QFUNCTION(interpolation)(const SumacReal in[SUMAC_SIZE(0)], SumacReal out[SUMAC_SIZE(1)]) {
      for (int k = 0; k < SUMAC_SIZE(1); k++) out[k] = in[k];
    });

typedef struct {
  const SwarmOrigin *origin;
  Swarm *swarm;
  PlexMesh mesh;
  PlexDomains domains;
  bool *wanted;
  Recipe *recipe;
  Space *x, *y;
  int size; /* At a particle. */
  PetscLayout layouts[2];
  ParallelOperator *op;
} Builder;

static PetscErrorCode DescribeTerm(Builder *builder, SumacQFunction qfunction, PlexDomain *domain) {
  const SwarmOrigin *origin = builder->origin;
  const int number = SpaceNumberField(builder->mesh.num_shapes, origin->field, domain->shape);
  const PlexField *field = &builder->x->fields[number];
  RecipeTerm *term;

  PetscFunctionBegin;
  for (SumacIndex i = 0; i < domain->count; i++)
    PluginCheck(PlexFieldCoversCell(field, domain->cells[i]), PETSC_ERR_ARG_INCOMP,
                "an interpolation needs field %d in all cells, but cell %d lacks some of its values.",
                (int)origin->field, (int)domain->cells[i]);
  builder->size = PlexElementCountValues(&field->element, origin->evaluation, builder->mesh.space_dim);
  PetscCall(RecipeAddTerm(builder->recipe, &term));
  *term = (RecipeTerm){.qfunction = qfunction,
                       .linearity = SUMAC_LINEAR,
                       .rule.shape = builder->mesh.shapes[domain->shape],
                       .domain = *domain,
                       .num_ingredients = 2,
                       .ingredients = {{INGREDIENT_INPUT, builder->size, origin->evaluation, .field = number},
                                       {.kind = INGREDIENT_OUTPUT, .size = builder->size}}};
  *domain = (PlexDomain){0};
  PetscCall(SwarmCreatePoints(builder->swarm, &builder->mesh, builder->recipe, NULL, term));
  PetscCall(SwarmLayOut(builder->swarm, builder->recipe, term, &term->ingredients[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Describe(Builder *builder) {
  const SwarmOrigin *origin = builder->origin;
  const int num_shapes = builder->mesh.num_shapes;
  Recipe *recipe = builder->recipe;
  SumacQFunction *qfunction;
  PetscInt num_fields;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(SwarmGet(origin->swarm, origin->dm, &builder->swarm));
  PetscCall(PlexGetFE(origin->dm, origin->field, &fe));
  PetscCall(DMGetNumFields(origin->dm, &num_fields));
  PetscCall(PetscCalloc1(SpaceNumberField(num_shapes, num_fields, 0), &builder->wanted));
  for (int shape = 0; shape < num_shapes; shape++)
    builder->wanted[SpaceNumberField(num_shapes, origin->field, shape)] = true;
  PetscCall(SpaceCreate(&builder->mesh, builder->wanted, &builder->x));
  PetscCall(RecipeAddQFunction(recipe, &qfunction));
  PluginCallCore(recipe->device,
                 SumacQFunctionCreateFromString(recipe->device->core, source, "interpolation", qfunction));
  for (int d = 0; d < builder->domains.count; d++)
    PetscCall(DescribeTerm(builder, *qfunction, &builder->domains.at[d]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateRows(Builder *builder, MPI_Comm comm) {
  const PetscInt length = (PetscInt)builder->swarm->places.count * builder->size;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(comm, length, PETSC_DECIDE, builder->size, &builder->layouts[SIDE_Y]));
  PetscCall(SpaceCreateEmpty(1, 1, &builder->y));
  builder->y->length = length;
  builder->y->is_of_particles = true;
  PetscCall(PetscCommDuplicate(comm, &builder->y->comm, NULL));
  PetscCall(ExchangeCreate(builder->recipe->device, builder->layouts[SIDE_Y], 0, NULL, &builder->y->exchange));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Build(Builder *builder, Mat B) {
  DM dm = builder->origin->dm;
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  Mat_Sumac *sumac = MatSumacGetData(B);
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatSumacBeginFill(B));
  PetscCall(MatDestroy(&sumac->assembled));
  PetscCall(PlexPrepare(dm));
  PetscCall(DMGetVecType(dm, &type));
  PetscCall(RecipeCreate(comm, &sumac->options, type, &builder->recipe));
  PetscCall(PlexMeshCreate(dm, &builder->mesh));
  PetscCall(PlexDomainsCreate(&builder->mesh, &(PlexSelection){0}, &builder->domains));
  PetscCall(PlexCoordinatesCreateOriented(&builder->mesh, false, &builder->recipe->coordinates));
  PluginCallAgreed(comm, Describe(builder));
  PetscCall(SpaceMakeGlobal(dm, builder->recipe->device, builder->x));
  PetscCall(CreateRows(builder, comm));
  PetscCall(ParallelOperatorCreate(builder->recipe, builder->x, builder->y, &builder->op));
  PetscCall(SpaceForgetFields(builder->x));
  PetscCall(RecipeForgetMesh(builder->recipe));

  PetscCall(PetscLayoutCreateFromSizes(comm, builder->x->length, PETSC_DECIDE, 1, &builder->layouts[SIDE_X]));
  PetscCall(MatSetLayouts(B, builder->layouts[SIDE_Y], builder->layouts[SIDE_X]));
  for (int i = 0; i < 4; i++) PetscCall(VecDestroy(&sumac->work[i / 2][i % 2]));
  if (!PluginIsPlainVecType(type)) PetscCall(MatSetVecType(B, type));
  PetscCall(MatSumacEndFill(B, builder->op, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmFillInterpolation(const SwarmOrigin *origin, Mat B) {
  Builder builder = {.origin = origin, .mesh.with_overlap = true};
  PetscBool is_sumac;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)B, MATSUMAC, &is_sumac));
  PetscCheck(is_sumac, PetscObjectComm((PetscObject)B), PETSC_ERR_ARG_WRONGSTATE,
             "sumac: an interpolation has changed its type, so it cannot follow its swarm. Convert a copy instead.");
  const PetscErrorCode code = Build(&builder, B);
  PetscCall(ParallelOperatorDestroy(&builder.op));
  for (Side side = SIDE_X; side <= SIDE_Y; side++) PetscCall(PetscLayoutDestroy(&builder.layouts[side]));
  PetscCall(SpaceDestroy(&builder.x));
  PetscCall(SpaceDestroy(&builder.y));
  PetscCall(RecipeDestroy(&builder.recipe));
  PetscCall(PetscFree(builder.wanted));
  PetscCall(PlexDomainsDestroy(&builder.domains));
  PetscCall(PlexMeshDestroy(&builder.mesh));
  PetscCall(SwarmRelease(&builder.swarm));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(const SwarmOrigin *origin, Mat B) {
  const char *prefix;

  PetscFunctionBegin;
  PetscCall(MatSetSizes(B, 0, 0, 0, 0));
  PetscCall(MatSetType(B, MATSUMAC));
  PetscCall(DMGetOptionsPrefix(origin->dm, &prefix));
  PetscOptionsBegin(PetscObjectComm((PetscObject)B), prefix, "Sumac options for interpolation to particles", "DM");
  PetscCall(PluginOptionsRead(PetscOptionsObject, &MatSumacGetData(B)->options));
  PetscOptionsEnd();
  PluginCallLogged(SUMAC_Fill, SwarmFillInterpolation(origin, B));
  PetscCall(SwarmFollow(B, origin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacCreateSwarmInterpolation(DM dm, PetscInt field, SumacEvaluation evaluation, DM swarm, Mat *B) {
  PetscBool is_plex;

  PetscFunctionBegin;
  PluginCheck(dm && B, PETSC_ERR_ARG_NULL, "the DM and the result must not be NULL.");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "an interpolation needs its field on a DM of the type plex.");
  PetscCall(SumacInitializePackage());
  PetscCall(MatCreate(PetscObjectComm((PetscObject)dm), B));
  const PetscErrorCode code =
      Create(&(SwarmOrigin){.dm = dm, .swarm = swarm, .field = field, .evaluation = evaluation}, *B);
  if (code) PetscCall(MatDestroy(B));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
