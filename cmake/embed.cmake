# Run as a script: writes OUTPUT, a C file that holds the name and the text of each of FILES (separated by "|").
string(REPLACE "|" ";" files "${FILES}")
set(index 0)
foreach(file IN LISTS files)
  get_filename_component(name "${file}" NAME)
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "static const unsigned char text${index}[] = {${bytes}0};\n")
  string(APPEND names "\"${name}\", ")
  string(APPEND texts "(const char *)text${index}, ")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}" "${arrays}
const int embedded_count = ${index};
const char *const embedded_names[] = {${names}};
const char *const embedded_texts[] = {${texts}};
")
