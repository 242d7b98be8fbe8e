#include "runtime/rtc.h"

#include "runtime/log.h"

static SumacStatus check(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target, int error) {
  SUMAC_CHECK(!error, device, SUMAC_ERROR_COMPILE, "%s failed on a kernel for %s: %s", rtc->name, target->name,
              rtc->describe_error(error));
  return SUMAC_SUCCESS;
}

static SumacStatus create_program(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target,
                                  const SumacSource *source, void **program) {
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
  return check(device, rtc, target, rtc->create(program, source->main.bytes, SUMAC_MAIN_FILE, count, texts, names));
}

static SumacStatus take_text(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target, void *program,
                             bool is_log, SumacText *text) {
  SUMAC_TRY(check(device, rtc, target, (is_log ? rtc->get_log_size : rtc->get_code_size)(program, &text->size)));
  SUMAC_NEW(device, (SumacSize)text->size + 1, text->bytes);
  if (text->size == 0) return SUMAC_SUCCESS; /* hipRTC refuses to give an empty log. */
  return check(device, rtc, target, (is_log ? rtc->get_log : rtc->get_code)(program, text->bytes));
}

static SumacStatus compile_program(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target,
                                   const SumacSource *source, void *program, SumacCompilation *result) {
  SUMAC_SCOPED const char **options = NULL;
  int count = 0;
  while (rtc->options[count]) count++;
  SUMAC_NEW(device, count + 1, options);
  memcpy(options, rtc->options, (size_t)count * sizeof *options);
  options[count] = rtc->architecture;
  const bool rejected = rtc->compile(program, count + 1, options) != 0;

  SUMAC_TRY(take_text(device, rtc, target, program, true, &result->log));
  if (!rejected) return take_text(device, rtc, target, program, false, &result->code);
  (void)sumac_source_write(device, source, result->folder);
  return sumac_log_report_errors(device, rtc->name, target, result);
}

SumacStatus sumac_rtc_compile(SumacDevice device, const SumacRtc *rtc, const SumacTarget *target,
                              const SumacSource *source, SumacCompilation *result) {
  void *program = NULL;
  SUMAC_TRY(create_program(device, rtc, target, source, &program));
  const SumacStatus status = compile_program(device, rtc, target, source, program, result);
  rtc->destroy(&program);
  return status;
}
