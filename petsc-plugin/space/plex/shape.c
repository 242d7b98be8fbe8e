/* PETSc's reference cells. */
#include "space/plex/plex.h"

#include <math.h>

const PlexShape *PlexGetShape(DMPolytopeType type) {
  // clang-format off
  static const PlexShape shapes[] = {
    {DM_POLYTOPE_SEGMENT, 1, 2, 0, 2, true, .cone = {0, 1}, {{-1}, {1}}},
    {DM_POLYTOPE_QUADRILATERAL, 2, 4, 4, 4, true, .cone = {2, 1, 3, 0}, {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}}},
    {DM_POLYTOPE_HEXAHEDRON, 3, 8, 12, 6, true, .cone = {4, 5, 2, 3, 1, 0},
     {{-1, -1, -1}, {-1, 1, -1}, {1, 1, -1}, {1, -1, -1}, {-1, -1, 1}, {1, -1, 1}, {1, 1, 1}, {-1, 1, 1}}},
    {DM_POLYTOPE_TRIANGLE, 2, 3, 3, 3, false, {0, 1, 2}, {{-1, -1}, {1, -1}, {-1, 1}}, {{0, 1}, {1, 2}, {2, 0}}},
    {DM_POLYTOPE_TETRAHEDRON, 3, 4, 6, 4, false, {0, 1, 2, 3}, {{-1, -1, -1}, {-1, 1, -1}, {1, -1, -1}, {-1, -1, 1}},
     {{0, 1, 2}, {0, 3, 1}, {0, 2, 3}, {2, 1, 3}}},
    {DM_POLYTOPE_TRI_PRISM, 3, 6, 9, 5, false, {0, 1, 2, 3, 4},
     {{-1, -1, -1}, {-1, 1, -1}, {1, -1, -1}, {-1, -1, 1}, {1, -1, 1}, {-1, 1, 1}},
     {{0, 1, 2}, {3, 4, 5}, {0, 2, 3}, {2, 1, 4}, {1, 0, 5}}},
  };
  // clang-format on

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(shapes); i++)
    if (shapes[i].type == type) return &shapes[i];
  return NULL;
}

const PlexShape *PlexGetBox(int dim) {
  return PlexGetShape(dim == 1 ? DM_POLYTOPE_SEGMENT : dim == 2 ? DM_POLYTOPE_QUADRILATERAL : DM_POLYTOPE_HEXAHEDRON);
}

DMPolytopeType PlexShapeGetFaceType(const PlexShape *shape, int face) {
  if (shape->dim < 3) return shape->dim == 1 ? DM_POLYTOPE_POINT : DM_POLYTOPE_SEGMENT;
  const bool is_side = shape->type == DM_POLYTOPE_TRI_PRISM && face >= 2;
  return shape->is_box || is_side ? DM_POLYTOPE_QUADRILATERAL : DM_POLYTOPE_TRIANGLE;
}

/* A face's vertices turn about its outward normal. */
PlexFace PlexShapeGetFace(const PlexShape *shape, int face) {
  PlexFace f = {.scale = 1};

  if (shape->is_box) {
    f.centre[face / 2] = f.normal[face / 2] = face % 2 * 2 - 1;
    for (int k = 0; k < shape->dim - 1; k++) f.axes[k][k + (k >= face / 2)] = 1;
    return f;
  }
  const int *corners = shape->faces[face];
  for (int d = 0; d < 3; d++) {
    f.centre[d] = shape->vertices[corners[0]][d];
    for (int k = 0; k < shape->dim - 1; k++) {
      f.axes[k][d] = (shape->vertices[corners[1 + k]][d] - shape->vertices[corners[0]][d]) / 2;
      f.centre[d] += f.axes[k][d];
    }
  }
  const PetscReal up[3] = {0, 0, 1}, *a = f.axes[0], *b = shape->dim == 3 ? f.axes[1] : up;
  for (int d = 0; d < 3; d++) f.normal[d] = a[(d + 1) % 3] * b[(d + 2) % 3] - a[(d + 2) % 3] * b[(d + 1) % 3];
  f.scale = sqrt(f.normal[0] * f.normal[0] + f.normal[1] * f.normal[1] + f.normal[2] * f.normal[2]);
  for (int d = 0; d < 3; d++) f.normal[d] /= f.scale;
  return f;
}

int PlexShapeCountNodes(const PlexShape *shape, int degree) {
  const int in_plane = (degree + 1) * (degree + 2) / 2;

  if (shape->is_box) return (int)PetscPowInt(degree + 1, shape->dim);
  if (shape->dim == 2) return in_plane;
  return shape->type == DM_POLYTOPE_TRI_PRISM ? in_plane * (degree + 1) : in_plane * (degree + 3) / 3;
}

PetscReal PlexDeterminant(int dim, PetscReal matrix[3][3]) {
  const PetscReal *a = matrix[1], *b = matrix[2];
  PetscReal determinant = 0;

  for (int d = dim; d < 3; d++) matrix[d][d] = 1;
  for (int d = 0; d < 3; d++)
    determinant += matrix[0][d] * (a[(d + 1) % 3] * b[(d + 2) % 3] - a[(d + 2) % 3] * b[(d + 1) % 3]);
  return determinant;
}
