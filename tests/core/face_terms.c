#include "reference.h"

#define V SUMAC_VALUE
#define G SUMAC_GRADIENT

// clang-format off
static const TermCase cases[] = {
  {"ends_of_segments", 1, 5, 3, CURVED, 2, {{2, 1}}, {{'i', 0, G}, {'o', 0, V}, {'o', 0, G}}, .faces = true},
  {"sides_of_affine_quadrilaterals", 2, 3, 3, SHEARED, .spaces = {{2, 2}}, .fields = {{'i', 0, V}, {'o', 0, G}},
   .faces = true, .essential = true},
  {"sides_with_lopsided_nodes", 2, 2, 3, CURVED, 3, {{2, 1}}, {{'i', 0, G}, {'o', 0, V}}, .faces = true, .lopsided = true},
  {"sides_with_reference_derivatives", 2, 1, 2, DISTORTED, .spaces = {{1, 1, SUMAC_MAPPING_NONE}},
   .fields = {{'i', 0, G}, {'o', 0, V}}, .faces = true},
  {"nitsche_on_hexahedra", 3, 2, 4, DISTORTED, .spaces = {{2, 1}}, .faces = true, .subset = true, .ghosts = true,
   .fields = {{'i', 0, V}, {'i', 0, G}, {'o', 0, V}, {'o', 0, G}}, .symmetric = true},
  {"quadratic_faces", 3, 2, 3, CURVED, 2, {{1, 3}}, {{'i', 0, V}, {'o', 0, V}}, .faces = true, .subset = true},
  {"stored_faces_with_values_at_the_points", 3, 2, 3, CURVED, 3, {{2, 1}, {AT_POINTS, 1}},
   {{'i', 0, G}, {'o', 1, V}, {'o', 0, V}}, .faces = true, .subset = true},
  {"edges_of_a_surface", 2, 2, 3, CURVED, 2, {{2, 1}}, {{'i', 0, G}, {'o', 0, V}}, .faces = true, .codim = 1},
};
// clang-format on

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++) run_case(cases[i].name, term_matches_dense_matrix, &cases[i]);
  return harness_finish();
}
