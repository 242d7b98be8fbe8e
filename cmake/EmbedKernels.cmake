# Writes OUTPUT, a C file that holds the text of every header under FOLDERS.
set(texts "")
set(entries "")
foreach(folder IN LISTS FOLDERS)
  file(GLOB_RECURSE names RELATIVE "${folder}" "${folder}/*.h")
  foreach(name IN LISTS names)
    string(MAKE_C_IDENTIFIER "${name}" identifier)
    file(READ "${folder}/${name}" hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND texts "static const unsigned char ${identifier}[] = {${bytes}0};\n")
    string(APPEND entries "  {\"${name}\", (const char *)${identifier}},\n")
  endforeach()
endforeach()
file(WRITE "${OUTPUT}" "#include \"runtime/source.h\"\n${texts}"
                       "const SumacEmbeddedFile sumac_embedded_files[] = {\n${entries}  {0, 0}};\n"
                       "_Static_assert(sizeof sumac_embedded_files / sizeof *sumac_embedded_files <= "
                       "SUMAC_MAX_EMBEDDED_FILES, \"a source must have room for every embedded file\");\n")
