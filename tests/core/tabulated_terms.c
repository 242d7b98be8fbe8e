#include "reference.h"

#define V SUMAC_VALUE
#define G SUMAC_GRADIENT
#define COVARIANT SUMAC_MAPPING_COVARIANT, true
#define CONTRAVARIANT SUMAC_MAPPING_CONTRAVARIANT, true

// clang-format off
static const TermCase cases[] = {
  {"curve_in_a_plane", 1, 37, 3, CURVED, 2, {{3, 2}}, {{'i', 0, V}, {'i', 0, G}, {'o', 0, G}, {'o', 0, V}}, .codim = 1,
   .essential = true, .ghosts = true, .described = "recomputed"},
  {"affine_cells_with_a_position", 3, 5, 2, SHEARED, .spaces = {{1, 1}}, .fields = {{'i', 0, G}, {'o', 0, V}}, .ghosts = true,
   .described = "affine, 8 points;"},
  {"uniform_terms_are_condensed", 2, 9, 5, SHEARED, 2, {{2, 2}}, {{'i', 0, G}, {'o', 0, G}}, .uniform = true,
   .essential = true, .described = "25 points condensed to 8"},
  {"two_spaces_are_condensed_together", 3, 2, 4, SHEARED, .spaces = {{2, 3}, {1, 1}}, .uniform = true,
   .fields = {{'i', 0, G}, {'i', 1, V}, {'o', 0, SUMAC_DIVERGENCE}, {'o', 1, V}}, .described = "condensed to 26"},
  {"curved_cells_are_not_condensed", 2, 3, 5, CURVED, 2, {{2, 1}}, {{'i', 0, V}, {'o', 0, V}}, .uniform = true,
   .symmetric = true, .subset = true, .described = "25 points;"},
  {"tables_larger_than_shared_memory", 3, 1, 7, DISTORTED, .spaces = {{4, 1}}, .fields = {{'i', 0, G}, {'o', 0, G}}},
  {"covariant_map_and_signs", 3, 2, 3, DISTORTED, .spaces = {{1, 3, COVARIANT}}, .essential = true, .ghosts = true,
   .fields = {{'i', 0, V}, {'i', 0, SUMAC_CURL}, {'o', 0, V}, {'o', 0, SUMAC_CURL}}},
  {"contravariant_map_in_a_mixed_system", 2, 3, 3, CURVED, 2, {{2, 2, CONTRAVARIANT}, {0, 1}},
   {{'i', 0, V}, {'i', 0, G}, {'i', 1, V}, {'o', 0, V}, {'o', 0, SUMAC_DIVERGENCE}, {'o', 1, V}}},
  {"vector_functions_with_no_map", 2, 3, 3, SHEARED, .spaces = {{1, 3, SUMAC_MAPPING_IDENTITY, true}}, .uniform = true,
   .fields = {{'i', 0, G}, {'o', 0, V}}, .described = "condensed to 4"},
  {"values_at_the_points", 3, 2, 5, DISTORTED, .spaces = {{1, 1, SUMAC_MAPPING_NONE}, {AT_POINTS, 2}}, .subset = true,
   .fields = {{'i', 0, G}, {'i', 1, V}, {'o', 1, V}, {'o', 0, V}}},
  {"several_patches", 2, 13, 3, DISTORTED, .spaces = {{2, 1}}, .fields = {{'i', 0, G}, {'o', 0, G}}, .essential = true,
   .ghosts = true},
  {"several_patches_of_two_spaces", 2, 12, 2, SHEARED, .spaces = {{1, 3}, {1, 1}}, .essential = true, .subset = true,
   .fields = {{'i', 0, G}, {'i', 1, V}, {'o', 0, G}, {'o', 1, V}}},
  {"normal_traces", 2, 2, 3, CURVED, 2, {{1, 2, CONTRAVARIANT}}, {{'i', 0, V}, {'o', 0, V}}, .faces = true},
  {"edges_of_an_affine_surface", 2, 2, 4, SHEARED, .spaces = {{2, 1}}, .fields = {{'i', 0, G}, {'o', 0, V}}, .faces = true,
   .codim = 1, .uniform = true, .described = "condensed to 3"},
};
// clang-format on

/* A table of the tensor functions gives what the tensor basis does, which bases.c compares with closed forms. */
static void basis_alone_matches_the_tensor_one(void) {
  enum { MANY = 5, NODES = 9, POINTS = 16 };
  const Rule nodes = chebyshev_nodes(3), points = gauss_rule(4);
  SumacBasis bases[] = {make_tabulated_basis(2, &nodes, &points, 1), make_basis(2, &nodes, &points)};
  const double *u = to_device(MANY * NODES, randoms(MANY * NODES));
  for (int size = 1; size <= 2; size++) {
    const SumacEvaluation evaluation = size == 1 ? SUMAC_VALUE : SUMAC_GRADIENT;
    const SumacSize length = MANY * POINTS * size;
    double *there[2], *back[2];
    for (int i = 0; i < 2; i++) {
      OK(SumacBasisApply(bases[i], evaluation, SUMAC_OVERWRITE, MANY, u, there[i] = poisoned(length)));
      OK(SumacBasisApplyWeights(bases[i], SUMAC_ADD, MANY, there[i]));
      OK(SumacBasisApplyTranspose(bases[i], evaluation, SUMAC_OVERWRITE, MANY, there[i],
                                  back[i] = poisoned(MANY * NODES)));
    }
    CLOSE(length, to_host(length, there[0]), to_host(length, there[1]));
    CLOSE(MANY * NODES, to_host(MANY * NODES, back[0]), to_host(MANY * NODES, back[1]));
  }
  for (int i = 0; i < 2; i++) SumacBasisDestroy(&bases[i]);
}

static void signed_restriction_alone(void) {
  double *elements = poisoned(4), *local = poisoned(3);
  SumacRestriction r;
  OK(SumacRestrictionCreateSigned(device, 2, 2, 3, (SumacIndex[]){0, 1, 1, 2}, (bool[]){false, false, true, true}, &r));
  OK(SumacRestrictionApply(r, to_device(3, (double[]){1, 2, 3}), elements));
  CLOSE(4, to_host(4, elements), ((double[]){1, 2, -2, -3}));
  OK(SumacRestrictionApplyTranspose(r, SUMAC_OVERWRITE, to_device(4, (double[]){1, 2, 5, 7}), local));
  CLOSE(3, to_host(3, local), ((double[]){1, -3, -7}));
  SumacRestrictionDestroy(&r);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++) {
    TermCase tabulated = cases[i];
    tabulated.tabulated = true;
    run_case(tabulated.name, term_matches_dense_matrix, &tabulated);
  }
  RUN(basis_alone_matches_the_tensor_one);
  RUN(signed_restriction_alone);
  return harness_finish();
}
