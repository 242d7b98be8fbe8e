/* The bake-off problems for libCEED, which stores the geometry at each point: one number for mass, six for diffusion.
 * An array is [value][point], and a gradient's values are [reference coordinate][component]. */
#include <ceed/types.h>

/* Gives the Jacobian's cofactors, as [reference coordinate][coordinate], and returns its determinant. */
CEED_QFUNCTION_HELPER CeedScalar Cofactors(const CeedScalar *jacobian, CeedInt stride, CeedScalar cofactors[3][3]) {
  for (int d = 0; d < 3; d++) {
    const CeedScalar *e = jacobian + (d + 1) % 3 * 3 * stride, *f = jacobian + (d + 2) % 3 * 3 * stride;
    for (int i = 0; i < 3; i++)
      cofactors[d][i] =
          e[(i + 1) % 3 * stride] * f[(i + 2) % 3 * stride] - e[(i + 2) % 3 * stride] * f[(i + 1) % 3 * stride];
  }
  return jacobian[0] * cofactors[0][0] + jacobian[stride] * cofactors[0][1] + jacobian[2 * stride] * cofactors[0][2];
}

CEED_QFUNCTION(Measure)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  for (CeedInt q = 0; q < count; q++) {
    CeedScalar cofactors[3][3];
    out[0][q] = in[1][q] * Cofactors(in[0] + q, count, cofactors);
  }
  return 0;
}

CEED_QFUNCTION(Metric)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  for (CeedInt q = 0; q < count; q++) {
    CeedScalar c[3][3];
    const CeedScalar scale = in[1][q] / Cofactors(in[0] + q, count, c);
    for (int k = 0; k < 6; k++) {
      const int d = (k > 2) + (k > 4), e = k - 2 * d + (k > 4); /* The upper triangle, by rows. */
      out[0][k * count + q] = scale * (c[d][0] * c[e][0] + c[d][1] * c[e][1] + c[d][2] * c[e][2]);
    }
  }
  return 0;
}

CEED_QFUNCTION_HELPER int Mass(int components, CeedInt count, const CeedScalar *u, const CeedScalar *measure,
                               CeedScalar *v) {
  for (int c = 0; c < components; c++) {
    CeedPragmaSIMD for (CeedInt q = 0; q < count; q++) v[c * count + q] = measure[q] * u[c * count + q];
  }
  return 0;
}

CEED_QFUNCTION_HELPER int Diffusion(int components, CeedInt count, const CeedScalar *u, const CeedScalar *g,
                                    CeedScalar *v) {
  const CeedInt step = components * count;
  for (int c = 0; c < components; c++) {
    CeedPragmaSIMD for (CeedInt q = 0; q < count; q++) {
      const CeedInt at = c * count + q;
      const CeedScalar x = u[at], y = u[at + step], z = u[at + 2 * step];
      const CeedScalar xy = g[count + q], xz = g[2 * count + q], yz = g[4 * count + q];
      v[at] = g[q] * x + xy * y + xz * z;
      v[at + step] = xy * x + g[3 * count + q] * y + yz * z;
      v[at + 2 * step] = xz * x + yz * y + g[5 * count + q] * z;
    }
  }
  return 0;
}

CEED_QFUNCTION(Mass1)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Mass(1, count, in[0], in[1], out[0]);
}

CEED_QFUNCTION(Mass3)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Mass(3, count, in[0], in[1], out[0]);
}

CEED_QFUNCTION(Diffusion1)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Diffusion(1, count, in[0], in[1], out[0]);
}

CEED_QFUNCTION(Diffusion3)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Diffusion(3, count, in[0], in[1], out[0]);
}

/* The solid of application.c. A point keeps its weight, dξ/dx, G = F⁻ᵀ and log det F. */
#define SOLID_STORED 20
#define SOLID_LAMBDA 0.6
#define SOLID_MU 0.4

CEED_QFUNCTION(Deform)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  for (CeedInt q = 0; q < count; q++) {
    CeedScalar c[3][3], f[9], g[3][3];
    const CeedScalar det = Cofactors(in[0] + q, count, c);
    for (int k = 0; k < 9; k++) {
      f[k] = k % 4 == 0;
      for (int d = 0; d < 3; d++) f[k] += in[2][(d * 3 + k / 3) * count + q] * c[d][k % 3] / det;
    }
    const CeedScalar volume = Cofactors(f, 1, g);
    out[0][q] = in[1][q] * det;
    for (int k = 0; k < 9; k++) {
      out[0][(1 + k) * count + q] = c[k / 3][k % 3] / det;
      out[0][(10 + k) * count + q] = g[k / 3][k % 3] / volume;
    }
    out[0][19 * count + q] = log(volume);
  }
  return 0;
}

CEED_QFUNCTION(SolidTangent)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  CeedPragmaSIMD for (CeedInt q = 0; q < count; q++) {
    CeedScalar inverse[3][3], g[3][3], df[3][3] = {{0}}, turn[3][3] = {{0}}, dp[3][3];
    for (int k = 0; k < 9; k++) {
      inverse[k / 3][k % 3] = in[1][(1 + k) * count + q];
      g[k / 3][k % 3] = in[1][(10 + k) * count + q];
    }
    for (int k = 0; k < 27; k++)
      df[k / 9][k % 3] += in[0][(k / 3 % 3 * 3 + k / 9) * count + q] * inverse[k / 3 % 3][k % 3];
    for (int k = 0; k < 27; k++) turn[k / 9][k / 3 % 3] += g[k / 9][k % 3] * df[k / 3 % 3][k % 3];
    const CeedScalar swelling = SOLID_LAMBDA * (turn[0][0] + turn[1][1] + turn[2][2]);
    const CeedScalar softened = SOLID_MU - SOLID_LAMBDA * in[1][19 * count + q];
    for (int k = 0; k < 9; k++) {
      const int i = k / 3, j = k % 3;
      dp[i][j] = SOLID_MU * df[i][j] + swelling * g[i][j] +
                 softened * (turn[i][0] * g[0][j] + turn[i][1] * g[1][j] + turn[i][2] * g[2][j]);
    }
    for (int k = 0; k < 9; k++) {
      const CeedScalar *row = dp[k % 3], *gradient = inverse[k / 3];
      out[0][k * count + q] = in[1][q] * (row[0] * gradient[0] + row[1] * gradient[1] + row[2] * gradient[2]);
    }
  }
  return 0;
}
