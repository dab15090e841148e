#include "timing/search.h"

#include "interrupt.h"
#include "report/result.h"

enum { MAX_PASSES = 2 };

static json_t *sweep_entry(const search *search, const json_t *settings) {
  FOR_EACH_ITEM(entry, search->sweep) {
    if (json_equal(json_object_get(entry, "tunables"), settings)) return entry;
  }
  return NULL;
}

// Checks a candidate, and enters it in the sweep.
static wgops_status vet(const search *search, json_t *settings) {
  wgops_status status = search->timed.configure(search->timed.self, settings);
  if (status == WGOPS_OK) status = trial_check(search->trial, search->checked);
  json_t *entry = json_pack("{sO}", "tunables", settings);
  result_set_status(entry, status);
  json_array_append_new(search->sweep, entry);
  return status;
}

// The first contender is the one to beat.
static wgops_status hold_race(const search *search, contender *contenders, int count,
                              json_t **out_winner) {
  TRY(race(search->watch, EFFORT_FULL, contenders, count));
  for (int i = 0; i < count; i++) {
    result_set_time(sweep_entry(search, contenders[i].settings), &contenders[i]);
  }
  rank_contenders(contenders + 1, count - 1);
  *out_winner = contenders[is_clearly_faster(&contenders[1], &contenders[0])].settings;
  return WGOPS_OK;
}

// `best` is NULL while no settings have passed.
static wgops_status vary(const search *search, const char *tunable, const json_t *values,
                         json_t *start, json_t **best) {
  owner *owner = search->trial->work->owner;
  contender *contenders = OWN(owner, contender, json_array_size(values) + 1);
  int count = 0;
  if (*best) contenders[count++] = (contender){.runner = search->timed, .settings = *best};
  for (size_t i = 0; i < json_array_size(values) && !interrupted; i++) {
    json_t *settings = own_json(owner, json_copy(*best ? *best : start));
    json_object_set(settings, tunable, json_array_get(values, i));
    if (sweep_entry(search, settings)) continue;
    wgops_status status = vet(search, settings);
    if (status == WGOPS_DEVICE_FAILED) return status;
    if (status == WGOPS_OK)
      contenders[count++] = (contender){.runner = search->timed, .settings = settings};
  }
  if (count) *best = contenders[0].settings;
  return count > 1 ? hold_race(search, contenders, count, best) : WGOPS_OK;
}

wgops_status search_run(const search *search, json_t *start, json_t **out_best) {
  wgops_status start_status = vet(search, start);
  if (start_status == WGOPS_DEVICE_FAILED) return start_status;
  const char *complaint = own_text(search->trial->work->owner, "%s", wgops_last_error());
  json_t *best = start_status == WGOPS_OK ? start : NULL;
  for (int pass = 0; pass < MAX_PASSES; pass++) {
    FOR_EACH_MEMBER(tunable, values, search->space) {
      TRY(vary(search, tunable, values, start, &best));
    }
  }
  if (!best) return fail(start_status, "%s", complaint);
  // The best of many may only have been lucky, so it must win once more.
  if (start_status == WGOPS_OK && best != start) {
    contender final[] = {{.runner = search->timed, .settings = start},
                         {.runner = search->timed, .settings = best}};
    TRY(hold_race(search, final, COUNT_OF(final), &best));
  }
  *out_best = best;
  return search->timed.configure(search->timed.self, best);
}

wgops_status sweep_check(owner *owner, const json_t *sweep) {
  FOR_EACH_ITEM(entry, sweep) {
    if (!result_is(entry, "wrong")) continue;
    return fail(WRONG_RESULT, "with %s, %s",
                tunables_text(owner, json_object_get(entry, "tunables")),
                text_at(entry, "message"));
  }
  return WGOPS_OK;
}
