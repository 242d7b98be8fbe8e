// Schäfer and Turek's channel with a cylinder, in metres.
//   gmsh -2 -order 2 cylinder.geo
DefineConstant[size = 0.02];
near = size / 5;

Point(1) = {0, 0, 0, size};
Point(2) = {2.2, 0, 0, 1.5 * size};
Point(3) = {2.2, 0.41, 0, 1.5 * size};
Point(4) = {0, 0.41, 0, size};
Point(5) = {0.2, 0.2, 0, near};
For i In {0:3}
  Point(6 + i) = {0.2 + 0.05 * Cos(i * Pi / 2), 0.2 + 0.05 * Sin(i * Pi / 2), 0, near};
EndFor
For i In {0:3}
  Line(1 + i) = {1 + i, 1 + (i + 1) % 4};
  Circle(5 + i) = {6 + i, 5, 6 + (i + 1) % 4};
EndFor
Curve Loop(1) = {1:4};
Curve Loop(2) = {5:8};
Plane Surface(1) = {1, 2};

Physical Curve("inflow", 1) = {4};
Physical Curve("outflow", 2) = {2};
Physical Curve("walls", 3) = {1, 3};
Physical Curve("cylinder", 4) = {5:8};
Physical Surface("fluid", 5) = {1};
