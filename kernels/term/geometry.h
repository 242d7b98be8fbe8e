/* The map from the reference cell of a tensor term, at the points of one line along axis 2.
 *
 * A cell's numbers are, by SUMAC_GEOMETRY,
 *   affine                   [coordinate][the centre, then the derivative in each direction]
 *   multilinear, quadratic   [coordinate][power on axis 2][power on axis 1][power on axis 0], of a polynomial
 *   stored                   [number][point], as sumac_load_geometry() reads them. */
#ifndef SUMAC_KERNELS_TERM_GEOMETRY_H
#define SUMAC_KERNELS_TERM_GEOMETRY_H

/* A line along axis 2 is known by its place on the other two axes. */
enum { SUMAC_POINT_LINES = SUMAC_POINTS_0 * SUMAC_POINTS_1 };

enum {
  SUMAC_POWERS = SUMAC_GEOMETRY == SUMAC_GEOMETRY_QUADRATIC ? 3 : 2,
  SUMAC_POWERS_0 = SUMAC_CELL_DIM > 1 ? SUMAC_POWERS : 1,
  SUMAC_POWERS_1 = SUMAC_CELL_DIM > 2 ? SUMAC_POWERS : 1,
  /* Along a line of a trilinear cell the determinant is a polynomial of degree 2. */
  SUMAC_EXPANDS_DET = SUMAC_GEOMETRY == SUMAC_GEOMETRY_MULTILINEAR && SUMAC_CELL_DIM == 3 && !SUMAC_NEEDS_JACOBIAN
};

/* Polynomials in the coordinate along the line: the position, and its derivatives on the two other axes. */
typedef struct {
  SumacLane position[3][SUMAC_POWERS], across[2][3][SUMAC_POWERS];
  SumacLane det[3]; /* Where SUMAC_EXPANDS_DET. */
  SumacReal weight;
  int line;
} SumacLineGeometry;

SUMAC_INLINE SumacLane sumac_polynomial(int powers, const SumacLane *c, SumacReal x) {
  return powers == 1 ? c[0] : powers == 2 ? c[0] + x * c[1] : c[0] + x * (c[1] + x * c[2]);
}

SUMAC_INLINE SumacLane sumac_slope(int powers, const SumacLane *c, SumacReal x) {
  return powers == 1 ? sumac_splat(0) : powers == 2 ? c[1] : c[1] + (2 * x) * c[2];
}

SUMAC_INLINE void sumac_expand_det(SumacLineGeometry *g) {
  SUMAC_UNROLLED (power, 3) g->det[power] = SUMAC_EMPTY_SUM;
  SUMAC_UNROLLED (i, 3) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    SUMAC_UNROLLED (b, 2) {
      const SumacLane cofactor = g->across[1][j][b] * g->position[k][1] - g->across[1][k][b] * g->position[j][1];
      SUMAC_UNROLLED (a, 2) g->det[a + b] += g->across[0][i][a] * cofactor;
    }
  }
}

SUMAC_INLINE void sumac_line_geometry(const SumacBatch *batch, int i0, int i1, SumacLineGeometry *g) {
  const SumacReal x0 = sumac_points_0[i0], x1 = sumac_points_1[i1];
  g->weight = sumac_weights_0[i0] * sumac_weights_1[i1];
  g->line = i0 * SUMAC_POINTS_1 + i1;
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    if (SUMAC_GEOMETRY == SUMAC_GEOMETRY_AFFINE) {
      SumacLane c[SUMAC_CELL_DIM + 1];
      SUMAC_UNROLLED (n, SUMAC_CELL_DIM + 1) c[n] = sumac_load_lanes(batch->geometry + i * (SUMAC_CELL_DIM + 1) + n);
      g->position[i][0] = c[0];
      SUMAC_UNROLLED (d, SUMAC_CELL_DIM - 1) {
        g->across[d][i][0] = c[1 + d];
        g->position[i][0] += (d == 0 ? x0 : x1) * c[1 + d];
      }
      g->position[i][1] = c[SUMAC_CELL_DIM];
    } else if (SUMAC_GEOMETRY != SUMAC_GEOMETRY_STORED) {
      SUMAC_UNROLLED (k, SUMAC_POWERS) {
        SumacLane values[3], slopes[3];
        SUMAC_UNROLLED (j, SUMAC_POWERS_1) {
          const SumacGeometryLane *row =
              batch->geometry + ((i * SUMAC_POWERS + k) * SUMAC_POWERS_1 + j) * SUMAC_POWERS_0;
          const SumacLane c[3] = {sumac_load_lanes(row), sumac_load_lanes(row + 1 % SUMAC_POWERS_0),
                                  sumac_load_lanes(row + 2 % SUMAC_POWERS_0)};
          values[j] = sumac_polynomial(SUMAC_POWERS_0, c, x0);
          slopes[j] = sumac_slope(SUMAC_POWERS_0, c, x0);
        }
        g->position[i][k] = sumac_polynomial(SUMAC_POWERS_1, values, x1);
        g->across[0][i][k] = sumac_polynomial(SUMAC_POWERS_1, slopes, x1);
        g->across[1][i][k] = sumac_slope(SUMAC_POWERS_1, values, x1);
      }
    }
  }
  if (SUMAC_EXPANDS_DET) sumac_expand_det(g);
}

SUMAC_INLINE void sumac_point_geometry(const SumacBatch *batch, const SumacLineGeometry *g, int q,
                                       SumacPointGeometry *p) {
  const SumacReal x2 = sumac_numbers[q], normal[3] = {SUMAC_FACE_SIDE};
  const int across_powers = SUMAC_GEOMETRY == SUMAC_GEOMETRY_AFFINE ? 1 : SUMAC_POWERS;
  if (SUMAC_GEOMETRY == SUMAC_GEOMETRY_STORED) {
    sumac_load_geometry(batch->geometry + q * SUMAC_POINT_LINES + g->line, SUMAC_POINT_LINES * SUMAC_POINTS_2, p);
  } else {
    SUMAC_UNROLLED (i, SUMAC_DIM) {
      p->position[i] = sumac_polynomial(SUMAC_POWERS, g->position[i], x2);
      SUMAC_UNROLLED (d, SUMAC_CELL_DIM - 1) p->jacobian[d][i] = sumac_polynomial(across_powers, g->across[d][i], x2);
      p->jacobian[SUMAC_CELL_DIM - 1][i] = sumac_slope(SUMAC_POWERS, g->position[i], x2);
    }
    sumac_invert(p);
    if (SUMAC_EXPANDS_DET) p->det = sumac_polynomial(3, g->det, x2);
  }
  sumac_orient(normal, p);
  sumac_weigh(g->weight * sumac_numbers[SUMAC_POINTS_2 + q], p);
}

#endif
