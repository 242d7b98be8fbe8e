#include "reference.h"

#define V SUMAC_VALUE
#define G SUMAC_GRADIENT

// clang-format off
static const TermCase cases[] = {
  {"segments", 1, 13, 5, DISTORTED, .spaces = {{3, 2}}, .fields = {{'i', 0, V}, {'i', 0, G}, {'o', 0, G}, {'o', 0, V}},
   .essential = true, .ghosts = true, .described = "affine"},
  {"curved_segments_of_degree_16", 1, 3, 18, CURVED, 4, {{16, 1}}, {{'i', 0, G}, {'o', 0, G}}, .symmetric = true},
  {"affine_quadrilaterals", 2, 5, 3, SHEARED, 3, {{2, 1}}, {{'i', 0, G}, {'o', 0, V}}, .described = "affine"},
  {"divergence_and_curl_in_2d", 2, 3, 4, DISTORTED, .spaces = {{2, 2}}, .described = "multilinear",
   .fields = {{'i', 0, SUMAC_CURL}, {'i', 0, SUMAC_DIVERGENCE}, {'o', 0, SUMAC_CURL}, {'o', 0, V}}},
  {"quadratic_quadrilaterals_with_lopsided_nodes", 2, 3, 4, CURVED, 2, {{3, 1}}, {{'i', 0, G}, {'o', 0, G}, {'o', 0, V}},
   .lopsided = true, .subset = true, .described = "quadratic"},
  {"stokes_with_constant_pressures", 2, 4, 3, CURVED, 3, {{2, 2}, {0, 1}},
   {{'i', 0, G}, {'i', 1, V}, {'o', 0, G}, {'o', 1, V}}, .symmetric = true, .essential = true, .described = "stored"},
  {"quadrilaterals_of_degree_16", 2, 2, 17, DISTORTED, .spaces = {{16, 1}}, .fields = {{'i', 0, G}, {'o', 0, G}},
   .symmetric = true},
  {"linear_hexahedra_with_ghosts", 3, 7, 2, DISTORTED, .spaces = {{1, 1}}, .fields = {{'i', 0, G}, {'o', 0, G}},
   .symmetric = true, .essential = true, .ghosts = true, .described = "multilinear"},
  {"affine_hexahedra", 3, 3, 4, SHEARED, .spaces = {{2, 1}}, .fields = {{'i', 0, V}, {'i', 0, G}, {'o', 0, V}, {'o', 0, G}},
   .described = "affine"},
  {"hexahedra_of_degree_4", 3, 2, 6, DISTORTED, .spaces = {{4, 1}}, .fields = {{'i', 0, G}, {'o', 0, G}}, .ghosts = true},
  {"nodes_at_the_points", 3, 2, 4, CURVED, 2, {{3, 1}}, {{'i', 0, G}, {'i', 0, V}, {'o', 0, G}, {'o', 0, V}},
   .collocated = true, .described = "quadratic"},
  {"fewer_points_than_nodes", 3, 2, 2, CURVED, 3, {{3, 1}}, {{'i', 0, G}, {'o', 0, G}}, .described = "stored"},
  {"one_point", 3, 3, 1, DISTORTED, .spaces = {{1, 1}}, .fields = {{'i', 0, G}, {'o', 0, V}}},
  {"curved_mass", 3, 2, 4, CURVED, 3, {{2, 2}}, {{'i', 0, V}, {'o', 0, V}}, .symmetric = true, .subset = true},
  {"curl_in_3d_with_essential_components", 3, 2, 3, DISTORTED, .spaces = {{2, 3}},
   .fields = {{'i', 0, SUMAC_CURL}, {'o', 0, SUMAC_CURL}}, .essential = true, .ghosts = true},
  {"q2_to_q1_block", 3, 2, 3, DISTORTED, .spaces = {{2, 3}, {1, 1}}, .fields = {{'i', 0, SUMAC_DIVERGENCE}, {'o', 1, V}}},
  {"symmetric_qfunction_between_two_spaces", 3, 2, 3, DISTORTED, .spaces = {{1, 1}, {2, 3}},
   .fields = {{'i', 0, G}, {'o', 1, V}}, .symmetric = true, .lopsided = true},
  {"reference_derivatives", 3, 2, 3, DISTORTED, .spaces = {{2, 1, SUMAC_MAPPING_NONE}, {1, 1}},
   .fields = {{'i', 0, G}, {'o', 0, G}, {'o', 1, G}}},
  {"values_at_the_points", 3, 2, 3, DISTORTED, .spaces = {{1, 1}, {AT_POINTS, 2}}, .subset = true,
   .fields = {{'i', 0, G}, {'i', 1, V}, {'o', 1, V}, {'o', 0, V}}},
  {"curve_in_space", 1, 5, 4, CURVED, 3, {{2, 1}}, {{'i', 0, G}, {'i', 0, V}, {'o', 0, G}}, .codim = 2, .described = "stored"},
  {"surface_divergence", 2, 3, 3, DISTORTED, .spaces = {{2, 3}}, .fields = {{'i', 0, SUMAC_DIVERGENCE}, {'o', 0, G}}, .codim = 1,
   .described = "multilinear"},
  {"mass_on_a_curved_surface", 2, 3, 3, CURVED, 3, {{2, 1}}, {{'i', 0, V}, {'o', 0, V}}, .codim = 1, .described = "stored"},
  {"many_points", 3, 1, 24, DISTORTED, .spaces = {{1, 3}}, .fields = {{'i', 0, G}, {'i', 0, V}, {'o', 0, V}}},
};
// clang-format on

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++) run_case(cases[i].name, term_matches_dense_matrix, &cases[i]);
  return harness_finish();
}
