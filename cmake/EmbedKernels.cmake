# Writes OUTPUT, a C file that holds the text of every header under FOLDER.
file(GLOB_RECURSE names RELATIVE "${FOLDER}" "${FOLDER}/*.h")
set(texts "")
set(entries "")
foreach(name IN LISTS names)
  string(MAKE_C_IDENTIFIER "${name}" identifier)
  file(READ "${FOLDER}/${name}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(APPEND texts "static const unsigned char ${identifier}[] = {${bytes}0};\n")
  string(APPEND entries "  {\"${name}\", (const char *)${identifier}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"runtime/source.h\"\n${texts}"
                       "const SumacEmbeddedFile sumac_embedded_files[] = {\n${entries}  {0, 0}};\n")
