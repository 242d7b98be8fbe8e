// The unit square as two surfaces, of which the left is clockwise, and a point in neither.
// gmsh -2 -format msh22 regions.geo
Point(1) = {0, 0, 0, 0.6};
Point(2) = {0.7, 0, 0, 0.6};
Point(3) = {1, 0, 0, 0.6};
Point(4) = {1, 1, 0, 0.6};
Point(5) = {0.7, 1, 0, 0.6};
Point(6) = {0, 1, 0, 0.6};
Point(7) = {2, 2, 0, 0.6};
For i In {1:6}
  Line(i) = {i, i % 6 + 1};
EndFor
Line(7) = {2, 5};
Curve Loop(1) = {-6, -5, -7, -1};
Curve Loop(2) = {2, 3, 4, -7};
Plane Surface(1) = {1};
Plane Surface(2) = {2};
Physical Surface(1) = {1};
Physical Surface(2) = {2};
Physical Point(3) = {7};
