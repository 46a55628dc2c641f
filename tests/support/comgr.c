// usage: comgr ISA OUT INPUT...
// Makes a code object as ROCm's runtime does: from OpenCL C with ROCm's libraries, or from bitcode.
#include <amd_comgr/amd_comgr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_all(amd_comgr_data_set_t set, amd_comgr_data_kind_t kind, FILE *file) {
  amd_comgr_data_t data;
  size_t size;
  if (amd_comgr_action_data_get_data(set, kind, 0, &data)) return;
  amd_comgr_get_data(data, &size, NULL);
  char *bytes = malloc(size);
  amd_comgr_get_data(data, &size, bytes);
  fwrite(bytes, 1, size, file);
}

static amd_comgr_data_set_t after(amd_comgr_action_kind_t action, amd_comgr_action_info_t info,
                                  amd_comgr_data_set_t given) {
  amd_comgr_data_set_t made;
  amd_comgr_create_data_set(&made);
  int failed = amd_comgr_do_action(action, info, given, made);
  if (failed) write_all(made, AMD_COMGR_DATA_KIND_LOG, stderr), exit(1);
  return made;
}

int main(int count, char **words) {
  int is_source = strstr(words[3], ".cl") == words[3] + strlen(words[3]) - 3;
  amd_comgr_data_set_t set;
  amd_comgr_create_data_set(&set);
  for (int n = 3; n < count; n++) {
    static char bytes[1 << 24];
    amd_comgr_data_t data;
    amd_comgr_create_data(is_source ? AMD_COMGR_DATA_KIND_SOURCE : AMD_COMGR_DATA_KIND_BC, &data);
    amd_comgr_set_data(data, fread(bytes, 1, sizeof bytes, fopen(words[n], "rb")), bytes);
    amd_comgr_set_data_name(data, strrchr(words[n], '/') + 1);
    amd_comgr_data_set_add(set, data);
  }
  amd_comgr_action_info_t info;
  const char *options[] = {"-O3", "-mcode-object-version=5"};
  amd_comgr_create_action_info(&info);
  amd_comgr_action_info_set_isa_name(info, words[1]);
  amd_comgr_action_info_set_language(info, AMD_COMGR_LANGUAGE_OPENCL_2_0);
  amd_comgr_action_info_set_logging(info, 1);
  amd_comgr_action_info_set_option_list(info, options, is_source ? 2 : 0);
  set = after(is_source ? AMD_COMGR_ACTION_COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC
                        : AMD_COMGR_ACTION_LINK_BC_TO_BC, info, set);
  amd_comgr_action_info_set_option_list(info, options, 2);
  set = after(AMD_COMGR_ACTION_CODEGEN_BC_TO_RELOCATABLE, info, set);
  amd_comgr_action_info_set_option_list(info, options, 0);
  set = after(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, info, set);
  write_all(set, AMD_COMGR_DATA_KIND_EXECUTABLE, fopen(words[2], "wb"));
}
