#include "runtime/rtc.h"

#include "runtime/complaint.h"

SumacStatus sumac_rtc_check(SumacDevice device, const SumacRtc *rtc, int result) {
  SUMAC_CHECK(!result, device, SUMAC_ERROR_COMPILE, "%s failed: %s", rtc->name, rtc->describe_error(result));
  return SUMAC_SUCCESS;
}

static SumacStatus create_program(SumacDevice device, const SumacRtc *rtc, const SumacSource *source, void **program) {
  const int count = sumac_source_count_headers(source);
  SUMAC_SCOPED SumacHeader *headers = NULL;
  SUMAC_SCOPED const char **texts = NULL;
  SUMAC_SCOPED const char **names = NULL;
  SUMAC_NEW(device, count, headers);
  SUMAC_NEW(device, count, texts);
  SUMAC_NEW(device, count, names);
  for (int i = 0; i < count; i++) {
    headers[i] = sumac_source_header(source, i);
    texts[i] = headers[i].text;
    names[i] = headers[i].name;
  }
  return sumac_rtc_check(device, rtc, rtc->create(program, source->main.bytes, SUMAC_MAIN_FILE, count, texts, names));
}

static SumacStatus compile_program(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target,
                                   const SumacSource *source, void *program, SumacText *code) {
  char architecture[32 + sizeof target->name], folder[SUMAC_PATH_SIZE];
  SUMAC_SCOPED const char **options = NULL;
  int count = 0;
  while (rtc->options[count]) count++;
  SUMAC_NEW(device, count + 1, options);
  memcpy(options, rtc->options, (size_t)count * sizeof *options);
  snprintf(architecture, sizeof architecture, "%s%s", rtc->architecture_option, target->name);
  options[count] = architecture;
  const bool rejected = rtc->compile(program, count + 1, options) != 0;

  SUMAC_TRY(sumac_rtc_check(device, rtc, (rejected ? rtc->get_log_size : rtc->get_code_size)(program, &code->size)));
  SUMAC_NEW(device, (SumacSize)code->size + 1, code->bytes);
  SUMAC_TRY(sumac_rtc_check(device, rtc, (rejected ? rtc->get_log : rtc->get_code)(program, code->bytes)));
  if (!rejected) return SUMAC_SUCCESS;
  const bool kept = sumac_source_write(device, source, folder) == SUMAC_SUCCESS;
  return sumac_complain(device, code->bytes, kept ? folder : NULL);
}

SumacStatus sumac_rtc_compile(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target,
                              const SumacSource *source, SumacText *code) {
  void *program = NULL;
  SUMAC_TRY(create_program(device, rtc, source, &program));
  const SumacStatus status = compile_program(device, rtc, target, source, program, code);
  rtc->destroy(&program);
  return status;
}
