// A processor's cooler, in metres: a copper core in an aluminium sleeve with swept fins.
//   gmsh -3 -order 2 heat_sink.geo
SetFactory("OpenCASCADE");
DefineConstant[fins = 18, size = 0.003];
core = 0.012; sleeve = 0.016; tip = 0.042; thickness = 0.0014; height = 0.024; foot = 0.004;

Cylinder(1) = {0, 0, -foot, 0, 0, height + foot, core};
Cylinder(2) = {0, 0, 0, 0, 0, height, sleeve};
For i In {1:fins}
  Box(2 + i) = {sleeve - 0.002, -thickness / 2, 0, tip - sleeve, thickness, height};
  Rotate {{0, 0, 1}, {sleeve - 0.002, 0, 0}, 0.35} { Volume{2 + i}; }
  Rotate {{0, 0, 1}, {0, 0, 0}, 2 * Pi * i / fins} { Volume{2 + i}; }
EndFor
whole() = BooleanUnion{ Volume{2}; Delete; }{ Volume{3:2 + fins}; Delete; };
finned() = BooleanDifference{ Volume{whole()}; Delete; }{ Volume{1}; };
BooleanFragments{ Volume{1, finned()}; Delete; }{}

e = 1e-5;
copper() = Volume In BoundingBox{-core - e, -core - e, -1, core + e, core + e, 1};
aluminium() = Volume{:};
aluminium() -= copper();
chip() = Surface In BoundingBox{-1, -1, -foot - e, 1, 1, -foot + e};
air() = Abs(CombinedBoundary{ Volume{:}; });
air() -= chip();

Physical Volume("copper", 1) = copper();
Physical Volume("aluminium", 2) = aluminium();
Physical Surface("chip", 3) = chip();
Physical Surface("air", 4) = air();
Mesh.MeshSizeMax = size;
